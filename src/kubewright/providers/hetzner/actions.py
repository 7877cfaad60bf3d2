"""What steps ask of Hetzner, as data. Each can run twice."""

import asyncio
import contextlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError
from kubewright.providers.hetzner import api as requests
from kubewright.providers.hetzner.api import Api, ApiError, Json
from kubewright.providers.hetzner.waiting import ActionError, Waiter

OUT_OF_STOCK = ("resource_unavailable", "placement_error")
_STOCK_ATTEMPTS = 3


@dataclass(frozen=True)
class Id:
    """Stands for the id, or the address, of something that an earlier step may make."""

    kind: str
    name: str
    as_address: bool = False


@dataclass(frozen=True)
class Call:
    action: str  # Empty to update the resource itself.
    body: Json = field(default_factory=dict)


@dataclass
class Cloud:
    """What all steps of a run share."""

    api: Api
    waiter: Waiter
    claiming: dict[object, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    def resolved(self, value: Any) -> Any:
        if isinstance(value, Id):
            return (self.api.addresses if value.as_address else self.api.ids)[value.kind, value.name]
        if isinstance(value, dict):
            return {key: self.resolved(item) for key, item in value.items()}
        return list(map(self.resolved, value)) if isinstance(value, list) else value

    async def call(self, kind: str, number: int, call: Call, report: Report) -> Json:
        method, path = (
            ("POST", f"/{kind}/{number}/actions/{call.action}") if call.action else ("PUT", f"/{kind}/{number}")
        )
        try:
            answer = await self.api.request(method, path, self.resolved(call.body) or None, report)
        except ApiError as error:
            if "already" not in error.code:  # The first attempt worked after all.
                raise
            return {}
        await self.waiter.finish(answer)
        return answer

    async def delete(self, kind: str, item: Json, report: Report) -> None:
        try:
            for call in _before_deleting(kind, item):
                await self.call(kind, item["id"], call, report)
            await self.waiter.finish(await self.api.request("DELETE", f"/{kind}/{item['id']}", None, report))
        except ApiError as error:
            if error.code != "not_found":
                raise


def protection(kind: str, *, wanted: bool) -> Call:
    return Call("change_protection", {"delete": wanted} | ({"rebuild": wanted} if kind == "servers" else {}))


def _before_deleting(kind: str, item: Json) -> list[Call]:
    calls = [protection(kind, wanted=False)] * bool(item.get("protection", {}).get("delete"))
    if kind == "volumes" and item["server"]:
        calls.append(Call("detach"))
    if kind == "floating_ips" and item["server"]:
        calls.append(Call("unassign"))
    if kind == "firewalls" and item["applied_to"]:
        places = [{"type": x["type"], x["type"]: x[x["type"]]} for x in item["applied_to"]]
        calls.append(Call("remove_from_resources", {"remove_from": places}))
    return calls


@dataclass(frozen=True)
class Ensure:
    """Makes the resource if there is a body, and then brings it in line."""

    cloud: Cloud = field(repr=False, compare=False)
    kind: str
    name: str
    body: Json | None = None
    calls: tuple[Call, ...] = ()
    when_sold_out: KubewrightError | None = field(default=None, compare=False)

    async def run(self, context: object, report: Report) -> None:
        for attempts_left in reversed(range(_STOCK_ATTEMPTS)) if self.body else ():
            try:
                await self._create(report)
                break
            except (ApiError, ActionError) as error:
                if error.code not in OUT_OF_STOCK:
                    raise
                if not attempts_left:
                    raise self.when_sold_out or error from None
            report("Hetzner has none free; trying again")
            await requests.pause(10)
        for call in self.calls:
            await self.cloud.call(self.kind, self.cloud.api.ids[self.kind, self.name], call, report)

    async def _create(self, report: Report) -> None:
        api = self.cloud.api
        answer = await api.create(self.kind, {"name": self.name} | self.cloud.resolved(self.body), report)
        item = answer[self.kind[:-1]]
        if answer.get("is_adopted") and self.kind in ("servers", "volumes", "load_balancers"):
            answer = {"actions": (await api.request("GET", f"/{self.kind}/{item['id']}/actions"))["actions"]}
        try:
            await self.cloud.waiter.finish(answer)
        except ActionError:
            # It has held no data yet, and what a failed action leaves cannot be relied on.
            with contextlib.suppress(KubewrightError):
                await Delete(self.cloud, self.kind, item["id"]).run(None, report)
            raise


@dataclass(frozen=True)
class Delete:
    cloud: Cloud = field(repr=False, compare=False)
    kind: str
    number: int
    known: Json | None = field(default=None, repr=False)  # For a kind whose state other steps do not change.

    async def run(self, context: object, report: Report) -> None:
        if item := self.known or await self.cloud.api.get(self.kind, self.number):
            await self.cloud.delete(self.kind, item, report)
