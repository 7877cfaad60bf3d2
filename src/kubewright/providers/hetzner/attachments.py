"""Volumes and floating addresses. They belong to a pool, and outlive the node that has them."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from kubewright.engine.steps import Report, Step
from kubewright.errors import InputError, KubewrightError
from kubewright.providers import base
from kubewright.providers.base import SLOT_LABEL, VOLUME_LABEL, machine_step
from kubewright.providers.hetzner import prices
from kubewright.providers.hetzner.actions import Call, Cloud, Id
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.wishes import Steps, Wishes
from kubewright.spec.cloud_keys import FloatingIp
from kubewright.spec.nodes import stem_of


@dataclass(frozen=True, order=True)
class Sort:
    """Any one of a sort serves any of its nodes."""

    kind: str
    stem: str
    key: str = ""
    location: str = ""  # An address can go anywhere in its zone.

    @classmethod
    def of(cls, kind: str, item: Json) -> "Sort":
        labels = item["labels"]
        location = item["location"]["name"] if kind == "volumes" else ""
        return cls(kind, labels.get(SLOT_LABEL, ""), labels.get(VOLUME_LABEL, ""), location)

    @property
    def noun(self) -> str:
        return f"volume {self.key}" if self.key else "floating address"


@dataclass(frozen=True)
class Attach:
    """Which one is free shows only once the node's predecessor has gone."""

    cloud: Cloud = field(repr=False, compare=False)
    sort: Sort
    node: str
    selector: str

    async def run(self, context: object, report: Report) -> None:
        sort = self.sort
        server = self.cloud.resolved(Id("servers", self.node))
        async with self.cloud.claiming[sort]:
            items = [
                x
                for x in await self.cloud.api.listing(sort.kind, label_selector=self.selector)
                if Sort.of(sort.kind, x) == sort
            ]
            if any(item["server"] == server for item in items):
                return
            if (free := next((x for x in sorted(items, key=lambda x: x["id"]) if not x["server"]), None)) is None:
                raise KubewrightError(f"No {sort.noun} is free for {self.node} yet.", fix="Run apply again.")
            call = (
                Call("attach", {"server": server, "automount": False})
                if sort.key
                else Call("assign", {"server": server})
            )
            await self.cloud.call(sort.kind, free["id"], call, report)


def _wanted(wishes: Wishes) -> dict[Sort, list[str]]:
    found = defaultdict(list)
    for name, node in wishes.nodes.items():
        location = wishes.record.nodes[name].site["location"]
        for key in node.server.volumes or ():
            found[Sort("volumes", stem_of(name), key, location)].append(name)
        if node.server.floating_ip:
            found[Sort("floating_ips", stem_of(name))].append(name)
    return found


def _present(wishes: Wishes) -> dict[Sort, list[Json]]:
    """Those that staying nodes have come first, then the oldest."""
    staying = {x["id"] for name, x in wishes.servers.items() if name in wishes.nodes}
    found = defaultdict(list)
    for kind in ("volumes", "floating_ips"):
        for item in sorted(wishes.project.own(kind).values(), key=lambda x: (x["server"] not in staying, x["id"])):
            found[Sort.of(kind, item)].append(item)
    return found


def surplus(wishes: Wishes) -> Iterator[tuple[str, Json]]:
    wanted = _wanted(wishes)
    for sort, items in _present(wishes).items():
        yield from ((sort.kind, item) for item in items[len(wanted.get(sort, ())) :])


def steps(wishes: Wishes, served: Collection[str]) -> Steps:
    present = _present(wishes)
    taken = {x["name"] for kind in ("volumes", "floating_ips") for x in wishes.project.of_any_provider(kind)}
    for sort, nodes in _wanted(wishes).items():
        items = present[sort][: len(nodes)]
        made = list[Step[object]]()
        stem = f"{sort.stem[:40]}-{sort.key[:16] or 'ip'}"
        fresh = (name for number in itertools.count(1) if (name := f"{stem}-{number}") not in taken)
        for name in (*(item["name"] for item in items), *itertools.islice(fresh, len(nodes) - len(items))):
            taken.add(name)
            made += _ensure(wishes, sort, name, nodes[0])
        yield from made
        holders = {item["server"] for item in items}
        for node in (x for x in nodes if x in served and wishes.servers.get(x, {"id": 0})["id"] not in holders):
            yield Step(
                id=f"attach:{sort.key or '@'}:{node}",
                node=node,
                title=f"give it its {sort.noun}",
                reason="it has none",
                action=Attach(wishes.cloud, sort, node, wishes.selector(SLOT_LABEL, sort.stem)),
                needs=(machine_step(node), *(step.id for step in made)),
                after=(f"server:{node}",),
            )


def _ensure(wishes: Wishes, sort: Sort, name: str, node: str) -> Steps:
    server = wishes.nodes[node].server
    pricing = wishes.project.pricing
    item = wishes.project.own(sort.kind).get(name)
    labels = wishes.labels(**{base.POOL_LABEL: wishes.nodes[node].pool, SLOT_LABEL: sort.stem})
    body: dict[str, Any]
    if sort.key:
        size = (server.volumes or {})[sort.key].size
        old = item["size"] if item else 0
        if size < old:
            raise InputError(f"The volume {name} has {old} GB, and cannot shrink to {size}.", fix="Put its size back.")
        body = {"size": size, "location": sort.location, "labels": labels | {VOLUME_LABEL: sort.key}}
        calls = [Call("resize", {"size": size})] * (0 < old < size)
        what = f"the volume {name} ({size} GB)"
        cost = prices.storage(pricing, "volume", size - old)
    else:
        location = wishes.record.nodes[node].site["location"]
        pointer = (server.floating_ip or FloatingIp()).reverse_dns
        body, what = {"type": "ipv4", "home_location": location, "labels": labels}, f"the floating address {name}"
        is_pointed = not pointer or bool(item and pointer in (x["dns_ptr"] for x in item["dns_ptr"]))
        calls = [Call("change_dns_ptr", {"ip": Id("floating_ips", name, as_address=True), "dns_ptr": pointer})] * (
            not is_pointed
        )
        cost = prices.address(pricing, "floating_ips", location) * (item is None)
    yield from wishes.ensure(
        f"{sort.kind[:-1]}:{name}", sort.kind, name, what, body, calls, cost=cost or None, needs=("network", "firewall")
    )
