"""What the rest of kubewright needs from a source of machines."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, Protocol

from kubewright.engine.steps import Action, Step
from kubewright.hosts.traits import Traits
from kubewright.spec.model import ClusterSpec, Ssh
from kubewright.spec.nodes import Node
from kubewright.store.records import ClusterRecord, NodeRecord, ProviderRecord
from kubewright.tools.upstream import Release

CLUSTER_LABEL, ID_LABEL = "kubewright-cluster", "kubewright-cluster-id"
POOL_LABEL, NODE_LABEL = "kubewright-pool", "kubewright-node"
PROVIDER_LABEL = "kubewright-provider"
SLOT_LABEL, VOLUME_LABEL = "kubewright-slot", "kubewright-volume"  # On what a node hands to its successor.

FIREWALL = "firewall"  # The id of the step that lets SSH in.
LEARN = "learn"  # The id of the step after which a cloud's new addresses are known.


def unknown(what: str) -> str:
    """Stands in a plan for what a cloud tells only later."""
    return f"<{what}>"


def is_unknown(text: str) -> bool:
    return text.startswith("<")


def machine_step(node: str) -> str:
    """The id of the step after which that node's machine runs."""
    return f"machine:{node}"


def key_step(ssh: Ssh, name: str) -> tuple[str, str]:
    """Its id, and what it makes. Until the first apply each plan generates another key, and a saved one has to fit."""
    return (f"key:{name}", f"the SSH key {name}") if ssh.private_key else ("key:generated", "the generated SSH key")


def owner_labels(record: ClusterRecord, node: str | None = None) -> dict[str, str]:
    labels = {CLUSTER_LABEL: record.name, ID_LABEL: record.id} | (
        {PROVIDER_LABEL: record.scope} if record.scope else {}
    )
    return labels | ({POOL_LABEL: record.nodes[node].pool, NODE_LABEL: node} if node else {})


def disowned(labels: Mapping[str, str]) -> dict[str, str]:
    """For what is handed over to the user."""
    return {key: value for key, value in labels.items() if not key.startswith("kubewright-")}


def key_material(public_key: str) -> str:
    """Without its comment."""
    return " ".join(public_key.split()[:2])


@dataclass(frozen=True)
class Resource:
    """Something at a provider that carries the cluster's name."""

    kind: str
    name: str
    cluster_id: str
    running: bool = True
    version: str = ""  # A digest of the settings that it runs with.
    node: str | None = None  # The one that it is part of.
    cost: Decimal = Decimal(0)  # A month.
    learnt: dict[str, Any] = field(default_factory=dict)  # Fields of its record that the cloud chose.
    outdated: str = ""  # Why the file needs another machine in its place.
    provider: str = ""  # In a mesh: its key in the file.


@dataclass(frozen=True)
class ScaledMachine:
    """One that the autoscaler made. It is on no record."""

    name: str
    pool: str
    group: str
    address: str | None


@dataclass(frozen=True)
class Inventory:
    resources: tuple[Resource, ...] = ()
    taken_ranges: tuple[str, ...] = ()  # By anything but this cluster.
    prepared: frozenset[str] = frozenset()  # Kubernetes versions whose image is ready.
    architectures: frozenset[str] = frozenset()  # Of the machines that the file asks for.
    scaled: tuple[ScaledMachine, ...] = ()
    scaling_costs: dict[str, tuple[Decimal, Decimal]] = field(default_factory=dict)  # By pool, from and to.
    currency: str | None = None
    place: str = ""  # Where two providers would see each other's things: what they would have in common.
    warnings: tuple[str, ...] = ()
    details: Any = field(default=None, repr=False, compare=False)  # The provider's own.

    def find(self, kind: str, name: str) -> Resource | None:
        return self._by_name.get((kind, name))

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], Resource]:
        return {(item.kind, item.name): item for item in self.resources}


@dataclass(frozen=True)
class Placement:
    """The addresses that a provider gives out. Those on record never move."""

    ranges: tuple[str, ...] = ()
    addresses: dict[str, tuple[str, ...]] = field(default_factory=dict)
    balancer: str | None = None
    balancers: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, dict[str, Any]] = field(default_factory=dict)  # More fields of their records.
    gateway: NodeRecord | None = None
    dns_zones: tuple[str, ...] = ()
    access: dict[str, Any] = field(default_factory=dict)  # Settings of the provider's that are now pinned.
    providers: dict[str, ProviderRecord] = field(default_factory=dict)  # Those of a mesh.
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class MachineKind:
    """What the provider knows beforehand of an autoscaled pool's machines."""

    architecture: str
    family: str
    is_immutable: bool
    public_keys: tuple[str, ...]


class Scaling(Protocol):
    """A provider's share in autoscaling. All of it is pure."""

    def steps(self) -> Iterable[Step[object]]:
        """For what the autoscaler expects to find. Some may be in the provider's plan too."""

    def machine(self, node: Node) -> MachineKind: ...

    def check(self, pool: str, user_data: str) -> None:
        """Raises what the cloud would have against it."""

    def settings(self, nodes: Mapping[str, Node], user_data: Mapping[str, str]) -> dict[str, str]:
        """The entries of the autoscaler's Secret. Both arguments are by pool."""


class ReachedBySsh:
    """For machines with a stock system, to which kubewright has no other way."""

    def exclusive(self, cluster: str, command: str) -> AbstractContextManager[object]:
        return nullcontext()

    async def read_files(self, inventory: Inventory, path: str) -> dict[str, str]:
        return {}

    def built_in_release(self, version: str) -> Release | None:
        return None

    def retarget(self, record: ClusterRecord) -> None:
        return None

    def deliver(self, node: str, release: Release) -> None:
        return None


class WithoutOpenTofu:
    """For a provider that plans from what it has observed."""

    async def preview(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Inventory:
        return inventory

    def rendered(self, record: ClusterRecord) -> dict[str, str]:
        return {}


class WithoutCloud(WithoutOpenTofu):
    """For a provider whose addresses are known beforehand, and that keeps nothing beside its machines."""

    revealing_steps: tuple[str, ...] = ()

    async def observe(self, cluster: str) -> Inventory:
        return Inventory()

    async def observe_addresses(self, earlier: Inventory) -> Inventory:
        return earlier

    async def observe_for_removal(self, cluster: str) -> Inventory:
        return await self.observe(cluster)

    def plan_leftovers(
        self, before: ClusterRecord, after: ClusterRecord, inventory: Inventory, allow: Collection[str]
    ) -> Sequence[Step[object]]:
        return ()

    def scaling(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Scaling | None:
        return None


class Provider(Protocol):
    """Only `observe`, `preview` and the steps' actions touch the world."""

    @property
    def makes_machines(self) -> bool: ...

    @property
    def traits(self) -> Traits: ...

    @property
    def revealing_steps(self) -> tuple[str, ...]:
        """How the ids begin of those after which there are new addresses to read. Only a cloud has any."""

    async def observe(self, cluster: str) -> Inventory: ...

    async def observe_addresses(self, earlier: Inventory) -> Inventory: ...

    async def observe_for_removal(self, cluster: str) -> Inventory: ...

    async def preview(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Inventory:
        """The inventory that `plan` needs. It can ask OpenTofu, now that the record says who stays."""

    def rendered(self, record: ClusterRecord) -> dict[str, str]:
        """What would reach the cloud, by its path under the cluster's folder."""

    def exclusive(self, cluster: str, command: str) -> AbstractContextManager[object]:
        """Keeps two runs apart where there is no control plane yet to hold a lease."""

    async def read_files(self, inventory: Inventory, path: str) -> dict[str, str]:
        """From each running machine that has that file, if the provider has a way in other than SSH."""

    def built_in_release(self, version: str) -> Release | None:
        """What its machines come with, if they need no downloads."""

    def place(
        self, spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, inventory: Inventory
    ) -> Placement: ...

    def plan_prepare(self, release: Release, inventory: Inventory) -> Sequence[Step[object]]: ...

    def plan(
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str], unrouted: Collection[str]
    ) -> Sequence[Step[object]]:
        """Steps that have the machines of `public_keys` run, and the balancer lead to all but `unrouted`."""

    def plan_leftovers(
        self, before: ClusterRecord, after: ClusterRecord, inventory: Inventory, allow: Collection[str]
    ) -> Sequence[Step[object]]:
        """Steps for the end of a run, which remove what only `before` needed."""

    def scaling(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Scaling | None:
        """None unless a pool autoscales. These keys are by pool."""

    def retarget(self, record: ClusterRecord) -> Action[object] | None:
        """Points a running balancer at the record's control planes."""

    def delete(self, node: str, inventory: Inventory) -> Action[object] | None:
        """Removes what there is of one machine."""

    def deliver(self, node: str, release: Release) -> Action[object] | None:
        """Brings a release to a machine that cannot download it."""

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]: ...
