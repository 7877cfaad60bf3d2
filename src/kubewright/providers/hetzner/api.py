"""Requests to Hetzner's API: within its rate limit, and repeated only where that cannot make two of anything."""

import asyncio
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import metadata
from typing import TYPE_CHECKING, Any

from kubewright.engine.steps import Report
from kubewright.errors import InputError, KubewrightError
from kubewright.notices import notices
from kubewright.providers.base import key_material
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.secrets import SecretReader

if TYPE_CHECKING:
    import hcloud

log = logging.getLogger(__name__)

Json = dict[str, Any]

PAGE = 50
RESERVE = 100  # Of the project's hourly requests, for the cluster's own controllers.
_ATTEMPTS, _PATIENCE, _MOST_PAGES = 5, 40, 400
_BUSY = ("locked", "conflict", "rate_limit_exceeded")
_UNSURE = ("timeout", "bad_gateway", "server_error", "service_error", "unavailable", "unreachable")


async def pause(seconds: float) -> None:
    await asyncio.sleep(seconds)


def _outside_a_step(text: str, fraction: float | None = None) -> None:
    notices.warning("%s.", text[0].upper() + text[1:])


class ApiError(KubewrightError):
    def __init__(self, request: str, code: str, message: str) -> None:
        fix = {
            "token_readonly": "Give it a token that can read and write.",
            "resource_limit_exceeded": "Ask Hetzner for a higher limit, under Limits in its console.",
            "unreachable": "Check this machine's way out, and the provider's endpoint.",
        }.get(code, "Run the command again. It goes on from here.")
        super().__init__(f"Hetzner did not carry out {request}.", cause=f"{code}: {message}", fix=fix)
        self.code = code

    @property
    def may_have_happened(self) -> bool:
        return self.code in _UNSURE or self.code.startswith("5")


@dataclass
class Api:
    settings: Provider
    reader: SecretReader
    ids: dict[tuple[str, str], int] = field(default_factory=dict)  # By kind and name, of what it has seen or made.
    addresses: dict[tuple[str, str], str] = field(default_factory=dict)  # Their public ones, likewise.
    _remaining: int | None = None
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(8))
    _pacing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def request(
        self, method: str, path: str, body: Json | None = None, report: Report = _outside_a_step, **query: Any
    ) -> Json:
        """For what does no harm if it happens twice."""
        for attempt in itertools.count(1):
            try:
                return await self._once_free(method, path, body, query, report)
            except ApiError as error:
                if not error.may_have_happened or attempt == _ATTEMPTS:
                    raise
            await pause(2 ** (attempt - 1))
        raise AssertionError

    async def once(self, method: str, path: str, body: Json, report: Report) -> Json:
        return await self._once_free(method, path, body, {}, report)

    async def listing(self, kind: str, **query: Any) -> list[Json]:
        """Every page, or an error: part of a list would make the rest look absent."""
        items: dict[int, Json] = {}
        for page in range(1, _MOST_PAGES + 1):
            answer = await self.request("GET", f"/{kind}", page=page, per_page=PAGE, **query)
            items |= {item["id"]: item for item in answer[kind.rpartition("/")[2]]}
            if not answer["meta"]["pagination"]["next_page"]:
                return list(items.values())
        raise KubewrightError(f"The project has more than {PAGE * _MOST_PAGES} {kind}.", fix="Use another project.")

    async def get(self, kind: str, number: int) -> Json | None:
        try:
            item: Json = (await self.request("GET", f"/{kind}/{number}"))[kind[:-1]]
        except ApiError as error:
            if error.code != "not_found":
                raise
            return None
        return item

    async def create(self, kind: str, body: Json, report: Report) -> Json:
        """A name is unique, so after an unclear answer it tells whether the first attempt worked."""
        for attempt in itertools.count(1):
            try:
                answer = await self._once_free("POST", f"/{kind}", body, {}, report)
                break
            except ApiError as error:
                if not (error.may_have_happened or error.code == "uniqueness_error") or attempt == _ATTEMPTS:
                    raise
                if kind == "ssh_keys" and (twin := await self._same_key(body["public_key"])):
                    answer = {"ssh_key": twin | {"name": body["name"]}}
                    break
                found = await self.listing(kind, name=body["name"])
                if found and found[0]["labels"] == body["labels"]:
                    answer = {kind[:-1]: found[0], "is_adopted": True}
                    break
                if found or error.code == "uniqueness_error":
                    what = f"The project already has a {kind[:-1].replace('_', ' ')} {body['name']}, of someone else."
                    raise KubewrightError(what, fix="Rename it, or the cluster.") from None
            await pause(2 ** (attempt - 1))
        self.note(kind, [answer[kind[:-1]]])
        return answer

    async def _same_key(self, public_key: str) -> Json | None:
        """A project takes each only once, and another provider of the cluster may just have brought it."""
        keys = await self.listing("ssh_keys")
        return next((item for item in keys if key_material(item["public_key"]) == key_material(public_key)), None)

    def note(self, kind: str, items: Sequence[Json]) -> None:
        self.ids |= {(kind, item["name"]): item["id"] for item in items}
        for item in items if kind in ("floating_ips", "servers") else ():
            self.addresses[kind, item["name"]] = item.get("ip") or (item["public_net"]["ipv4"] or {}).get("ip", "")

    async def _once_free(self, method: str, path: str, body: Json | None, query: Json, report: Report) -> Json:
        """Waits out refusals that say that nothing happened and that it is worth asking again."""
        for attempt in itertools.count(1):
            async with self._slots:
                await self._keep_reserve(report)
                try:
                    return await asyncio.to_thread(self._send, method, path, body, query)
                except ApiError as error:
                    if error.code not in _BUSY or attempt == _PATIENCE:
                        raise
                    is_limited = error.code == "rate_limit_exceeded"
            report("waiting for Hetzner's rate limit" if is_limited else "waiting for an earlier action to end")
            await pause(min(2**attempt, 15))
        raise AssertionError

    async def _keep_reserve(self, report: Report) -> None:
        """The allowance refills by one a second. Below the reserve, kubewright takes only every other one."""
        async with self._pacing:
            if self._remaining is not None and self._remaining < RESERVE:
                report("slowing down for Hetzner's rate limit")
                await pause(2)

    def _send(self, method: str, path: str, body: Json | None, query: Json) -> Json:
        import hcloud
        import requests

        log.debug("%s %s %s", method, path, query or "")
        try:
            return self._client.request(method, path, json=body, params=query)
        except hcloud.APIException as error:
            if error.code == "unauthorized":
                what = f"Hetzner does not know the token in {self.reader.source(self.settings.hetzner_token)}."
                raise InputError(what, fix="Make one under Security in the project's console.") from None
            fields = error.details.get("fields", "") if isinstance(error.details, dict) else ""
            raise ApiError(f"{method} {path}", str(error.code), f"{error.message} {fields}".strip()) from None
        except requests.RequestException as error:
            raise ApiError(f"{method} {path}", "unreachable", self.reader.masker.mask(str(error))) from None

    @cached_property
    def _client(self) -> "hcloud.Client":
        import hcloud

        token = self.reader.read(self.settings.hetzner_token).strip()
        if not (token.isascii() and token.isalnum()):
            what = f"{self.reader.source(self.settings.hetzner_token)} does not hold a Hetzner token."
            raise InputError(what, fix="It is one word of 64 letters and digits.")
        client = hcloud.Client(
            token,
            api_endpoint=self.settings.endpoint or "https://api.hetzner.cloud/v1",
            application_name="kubewright",
            application_version=metadata.version("kubewright"),
            timeout=(10, 60),
        )
        # The SDK has no public way to stop re-sending a POST, nor to see the headers.
        client._client._retry_max_retries = 0
        client._client._session.hooks["response"].append(self._read_limit)
        return client

    def _read_limit(self, response: Any, **_: Any) -> None:
        if (remaining := response.headers.get("RateLimit-Remaining", "")).isdecimal():
            self._remaining = int(remaining)
