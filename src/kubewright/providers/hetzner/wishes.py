"""The file, the record and the project together: what each part of the provider plans from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from kubewright.engine.steps import Step
from kubewright.providers.base import ID_LABEL, PROVIDER_LABEL, owner_labels
from kubewright.providers.hetzner.actions import Call, Cloud, Ensure, Id, protection
from kubewright.providers.hetzner.api import Json
from kubewright.providers.hetzner.project import Project
from kubewright.providers.wishes import CloudWishes
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.hetzner_checks import default_subnet
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, nodes_of, servers_of

Steps = Iterator[Step[object]]
_PROTECTED_AS = {
    "servers": "machines",
    "volumes": "volumes",
    "floating_ips": "floating_ips",
    "load_balancers": "balancers",
}


def gateway_name(cluster: str) -> str:
    return f"{cluster}-nat"


def subnets_for(settings: Provider, nodes: Iterable[Node]) -> set[str]:
    named = (*(node.server.subnet for node in nodes), settings.nat.subnet if settings.nat else None)
    return set(filter(None, (default_subnet(settings), *named)))


def home_location(spec: ClusterSpec) -> str:
    """A provider's pools may all be empty, while others have the nodes."""
    servers = (*(node.server for node in nodes_of(spec)), *(server for _, server in servers_of(spec)))
    return next(server.location[0] for server in servers if server.location)


@dataclass(frozen=True)
class Wishes(CloudWishes):
    cloud: Cloud
    project: Project

    @cached_property
    def servers(self) -> dict[str, Json]:
        return self.project.own("servers")

    @property
    def network(self) -> Id | None:
        if self.settings.network is False:
            return None
        return Id("networks", self.project.brought.get("network", {"name": self.record.prefix})["name"])

    @property
    def firewall(self) -> Id | None:
        if self.spec.firewall is False:
            return None
        return Id("firewalls", self.project.brought.get("firewall", {"name": self.record.prefix})["name"])

    def selector(self, label: str, value: str) -> str:
        """For what is this provider's, and has that label."""
        scope = f",{PROVIDER_LABEL}={self.record.scope}" * bool(self.record.scope)
        return f"{ID_LABEL}={self.record.id}{scope},{label}={value}"

    def labels(self, node: str | None = None, **more: str) -> dict[str, str]:
        return (self.settings.labels or {}) | owner_labels(self.record, node) | more

    def upkeep(self, kind: str, item: Json | None, labels: dict[str, str]) -> Iterator[Call]:
        """What all kinds have in common. With no item, what is left to do once it is made."""
        if item and item["labels"] != labels:
            yield Call("", {"labels": labels})
        wanted = _PROTECTED_AS.get(kind) in (self.settings.protect or ())
        if kind in _PROTECTED_AS and wanted != bool(item and item["protection"]["delete"]):
            yield protection(kind, wanted=wanted)

    def ensure(
        self,
        step_id: str,
        kind: str,
        name: str,
        what: str,
        body: Json,
        calls: Sequence[Call] = (),
        *,
        cost: Decimal | None = None,
        needs: tuple[str, ...] = (),
    ) -> Steps:
        """Creates it from `body` and then makes the calls, or only makes them if it exists."""
        item = self.project.own(kind).get(name)
        calls = (*calls, *self.upkeep(kind, item, body["labels"]))
        if item is None or calls:
            title, reason = (f"update {what}", describe(calls)) if item else (f"create {what}", "it does not exist")
            action = Ensure(self.cloud, kind, name, None if item else body, calls)
            yield Step(id=step_id, title=title, reason=reason, action=action, cost=cost, needs=needs)


def describe(calls: Sequence[Call]) -> str:
    return f"to {', '.join(dict.fromkeys(call.action.replace('_', ' ') or 'set labels' for call in calls))}"
