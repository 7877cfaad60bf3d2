"""Deletes what the file no longer has, or the whole cluster with all that its controllers made."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from kubewright.engine.steps import Report, Step, in_stages
from kubewright.errors import KubewrightError, RefusedError
from kubewright.providers import base
from kubewright.providers.base import SLOT_LABEL
from kubewright.providers.hetzner import attachments, networks, prices
from kubewright.providers.hetzner import project as projects
from kubewright.providers.hetzner.actions import Call, Cloud, Delete, Ensure
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.inventory import private_address
from kubewright.providers.hetzner.project import (
    BUILDER_LABEL,
    FOUND_LABEL,
    LABELLED,
    NODE_GROUP_LABEL,
    ROLE_LABEL,
    WHOLE,
    Project,
)
from kubewright.providers.hetzner.wishes import Steps, Wishes, gateway_name
from kubewright.spec.catalogue.cloud import CLAIMED_LABEL

_NOUNS = {"load_balancers": "balancer", "floating_ips": "floating address", "ssh_keys": "SSH key", "images": "snapshot"}
_DESTROYED = "the cluster is destroyed"


def _called(kind: str, item: Json) -> str:
    return f"the {_NOUNS.get(kind, kind[:-1].replace('_', ' '))} {item['name'] or item['description']}"


@dataclass(frozen=True)
class HandOver:
    cloud: Cloud = field(repr=False)
    volume: int

    async def run(self, context: object, report: Report) -> None:
        if item := await self.cloud.api.get("volumes", self.volume):
            kept = base.disowned(item["labels"])
            # kubewright may want the name again. The CSI driver finds its own by theirs.
            name = {"name": f"{item['name'][:40]}-kept-{item['id']}"} if SLOT_LABEL in item["labels"] else {}
            for call in (*[Call("detach")] * bool(item["server"]), Call("", {"labels": kept} | name)):
                await self.cloud.call("volumes", self.volume, call, report)


def _deletion(
    cloud: Cloud, project: Project, kind: str, item: Json, reason: str, allow: Collection[str]
) -> Step[object]:
    step = Step(
        id=f"delete:{kind}:{item['id']}",
        node=item["labels"].get(base.NODE_LABEL),
        title=f"delete {_called(kind, item)}",
        reason=reason,
        destroys=_called(kind, item),
        action=Delete(cloud, kind, item["id"], item if kind == "servers" else None),
        cost=-prices.of(project.pricing, kind, item) or None,
    )
    if kind != "volumes":
        return step
    if "keep-volumes" in allow:
        action = HandOver(cloud, item["id"])
        return replace(step, title=f"hand {_called(kind, item)} over to you", destroys=None, action=action)
    return replace(
        step, destroys=f"{_called(kind, item)}, with its data (or keep it: --allow keep-volumes)", allow="delete-data"
    )


def leftovers(before: Wishes, wishes: Wishes, allow: Collection[str]) -> Steps:
    project, record = wishes.project, wishes.record
    balancers = {f"{record.name}-{key}" for key, item in (wishes.spec.balancers or {}).items() if not item.existing}
    doomed = [*attachments.surplus(wishes)]
    doomed += [("servers", item) for item in project.named("servers") if BUILDER_LABEL in item["labels"]]
    doomed += [("load_balancers", x) for name, x in project.own("load_balancers").items() if name not in balancers]
    has_own_firewall = wishes.firewall and "firewall" not in project.brought
    firewalls = {record.prefix, *(name for name, _ in networks.pool_rules(wishes).values())} if has_own_firewall else ()
    doomed += [("firewalls", item) for name, item in project.own("firewalls").items() if name not in firewalls]
    staying = {server["id"] for name, server in wishes.servers.items() if name in record.nodes}
    filling = {node.site.get("group") for node in record.nodes.values()}
    groups = project.own("placement_groups").items()
    doomed += [
        ("placement_groups", x) for name, x in groups if name not in filling and staying.isdisjoint(x["servers"])
    ]
    is_needed = any(node.is_behind_gateway for node in record.nodes.values())
    if not (wishes.settings.nat or is_needed or any(not x["public_net"]["ipv4"] for x in project.scaled().values())):
        doomed += [("servers", item) for name, item in wishes.servers.items() if name == gateway_name(record.name)]
        yield from _unrouting(wishes.cloud, project)
    for kind, item in doomed:
        step = _deletion(wishes.cloud, project, kind, item, "the cluster no longer needs it", allow)
        yield replace(step, needs=("unroute",))
    if has_own_firewall and not networks.same_rules(networks.rules(before), networks.rules(wishes)):
        yield networks.set_rules(wishes, "firewall-close", "close what the firewall no longer needs open")
    yield from networks.closing_pools(wishes)


def _unrouting(cloud: Cloud, project: Project) -> Steps:
    gateway = project.own("servers").get(gateway_name(project.cluster))
    for network in filter(None, (*project.own("networks").values(), project.brought.get("network")) if gateway else ()):
        routes = [x for x in network["routes"] if gateway and x["gateway"] == private_address(project, gateway)]
        action = Ensure(cloud, "networks", network["name"], calls=tuple(Call("delete_route", x) for x in routes))
        step = Step(id="unroute", title="remove the network's way out", reason="its router goes", action=action)
        yield from [step] * bool(routes)


def _labelled(project: Project) -> Iterator[tuple[str, Json]]:
    return ((kind, item) for kind in (*LABELLED, *WHOLE) for item in project.named(kind))


def made_by_controllers(project: Project) -> Iterator[tuple[str, Json]]:
    """A controller's label, and a tie to the cluster, its network or servers. A similar name proves nothing."""
    own_networks = {item["id"] for item in project.named("networks")}

    def is_inside(item: Json) -> bool:
        return any(link["network"] in own_networks for link in item["private_net"])

    def unclaimed(kind: str) -> Iterator[Json]:
        return (item for item in project.items[kind] if base.CLUSTER_LABEL not in item["labels"])

    scaled = [x for x in unclaimed("servers") if NODE_GROUP_LABEL in x["labels"]]
    scaled = [x for x in scaled if is_inside(x) or (project.scaled_pool(x) and not project.scope)]
    yield from (("servers", item) for item in scaled)
    servers = {item["id"] for item in (*project.named("servers"), *scaled)}
    for item in unclaimed("load_balancers"):
        targets = {target["server"]["id"] for target in item["targets"] if target["type"] == "server"}
        if "hcloud-ccm/service-uid" in item["labels"] and (is_inside(item) or (targets and targets <= servers)):
            yield "load_balancers", item
    for item in unclaimed("volumes"):
        is_tied = item["server"] in servers if item["server"] else _is_claimed(project, item)
        if item["labels"].get("managed-by") == "csi-driver" and is_tied:
            yield "volumes", item


def _is_claimed(project: Project, item: Json) -> bool:
    return bool(item["labels"].get(CLAIMED_LABEL) == project.cluster)


@dataclass(frozen=True)
class Sweep:
    """The controllers ran until their machines went, and may have made more since the plan."""

    cloud: Cloud = field(repr=False)
    project: Project = field(repr=False)

    async def run(self, context: object, report: Report) -> None:
        for kind, item in made_by_controllers(await projects.with_strangers(self.cloud.api, self.project)):
            if kind != "volumes":
                report(f"deleting {_called(kind, item)}")
                await self.cloud.delete(kind, item, report)


@dataclass(frozen=True)
class RequireEmpty:
    cloud: Cloud = field(repr=False)
    cluster: str
    scope: str

    async def run(self, context: object, report: Report) -> None:
        project = await projects.read(self.cloud.api, self.cluster, self.scope, None, strangers=True)
        if left := [_called(*pair) for pair in (*_labelled(project), *made_by_controllers(project))]:
            raise KubewrightError(f"The project still has {', '.join(left)}.", fix="Run destroy again.")


def _require_no_guests(project: Project, found: list[tuple[str, Json]]) -> None:
    """Hetzner deletes a network that is in use, and what is in it cannot be told from this cluster's own."""
    networks = {item["id"] for item in project.named("networks")}
    for kind in ("servers", "load_balancers"):
        known = {item["id"] for item in project.named(kind)} | {item["id"] for its, item in found if its == kind}
        for item in project.items[kind]:
            if item["id"] not in known and any(link["network"] in networks for link in item["private_net"]):
                what = f"The cluster's network also holds {_called(kind, item)}. Nothing was removed."
                raise RefusedError(what, fix="Detach that, or take the kubewright- labels off the network to keep it.")


def destruction(cloud: Cloud, project: Project, allow: Collection[str]) -> tuple[Step[object], ...]:
    found = list(made_by_controllers(project))
    _require_no_guests(project, found)
    doomed = [*_labelled(project), *found]
    if not doomed:
        return ()
    owner = {key: doomed[0][1]["labels"].get(key, "") for key in (base.CLUSTER_LABEL, base.ID_LABEL)}
    owner |= {base.PROVIDER_LABEL: project.scope} if project.scope else {}
    marks = [
        Step(
            id=f"mark:{kind}:{item['id']}",
            title=f"label {_called(kind, item)} as the cluster's",
            reason="a controller made it, and only the servers tell that",
            action=Ensure(
                cloud, kind, item["name"], calls=(Call("", {"labels": item["labels"] | owner | {FOUND_LABEL: "true"}}),)
            ),
        )
        for kind, item in found
        if not _is_claimed(project, item)
    ]

    def stage(*kinds: str, planes: bool = False) -> list[Step[object]]:
        chosen = (
            (kind, x)
            for kind, x in doomed
            if kind in kinds and (x["labels"].get(ROLE_LABEL) == "control-plane") == planes
        )
        return [_deletion(cloud, project, kind, item, _DESTROYED, allow) for kind, item in chosen]

    sweep = Step(
        id="sweep", title="delete what controllers have made meanwhile", reason=_DESTROYED, action=Sweep(cloud, project)
    )
    check = Step(
        id="check",
        title="check that nothing is left",
        reason=_DESTROYED,
        action=RequireEmpty(cloud, project.cluster, project.scope),
    )
    return in_stages(
        [
            [*marks, *(_unrouting(cloud, project) if "network" in project.brought else ())],
            stage("servers", planes=True),  # With the API, the autoscaler and the cloud controller stop.
            stage("servers", "load_balancers"),
            [sweep],
            stage("volumes", "floating_ips", "firewalls", "networks", *WHOLE),
            [check],
        ]
    )
