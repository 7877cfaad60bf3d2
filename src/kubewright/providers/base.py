"""What the rest of kubewright needs from a source of machines."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from kubewright.engine.steps import Action, Step
from kubewright.hosts.traits import Traits
from kubewright.spec.model import ClusterSpec
from kubewright.store.records import ClusterRecord
from kubewright.tools.upstream import Release

CLUSTER_LABEL, ID_LABEL = "kubewright-cluster", "kubewright-cluster-id"
POOL_LABEL, NODE_LABEL = "kubewright-pool", "kubewright-node"


def machine_step(node: str) -> str:
    """The id of the step after which that node's machine runs."""
    return f"machine:{node}"


def owner_labels(record: ClusterRecord, node: str | None = None) -> dict[str, str]:
    labels = {CLUSTER_LABEL: record.name, ID_LABEL: record.id}
    return labels | ({POOL_LABEL: record.nodes[node].pool, NODE_LABEL: node} if node else {})


@dataclass(frozen=True)
class Resource:
    """Something at a provider that carries the cluster's name."""

    kind: str
    name: str
    cluster_id: str
    running: bool = True
    version: str = ""  # A digest of the settings that it runs with.
    node: str | None = None  # The one that it is part of.


@dataclass(frozen=True)
class Inventory:
    resources: tuple[Resource, ...] = ()
    taken_ranges: tuple[str, ...] = ()  # By anything but this cluster.
    prepared: frozenset[str] = frozenset()  # Kubernetes versions whose image is ready.

    def find(self, kind: str, name: str) -> Resource | None:
        return next((item for item in self.resources if (item.kind, item.name) == (kind, name)), None)


@dataclass(frozen=True)
class Placement:
    """The addresses that a provider gives out. Those on record never move."""

    ranges: tuple[str, ...] = ()
    addresses: dict[str, tuple[str, ...]] = field(default_factory=dict)
    balancer: str | None = None


class Provider(Protocol):
    """Only `observe` and the steps' actions touch the world."""

    @property
    def makes_machines(self) -> bool: ...

    @property
    def traits(self) -> Traits: ...

    async def observe(self, cluster: str) -> Inventory: ...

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
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]
    ) -> Sequence[Step[object]]:
        """Steps that have the machines of `public_keys` run, and the balancer lead to the record's control planes."""

    def retarget(self, record: ClusterRecord) -> Action[object] | None:
        """Points a running balancer at the record's control planes."""

    def delete(self, node: str, inventory: Inventory) -> Action[object] | None:
        """Removes what there is of one machine."""

    def deliver(self, node: str, release: Release) -> Action[object] | None:
        """Brings a release to a machine that cannot download it."""

    def plan_destroy(self, inventory: Inventory) -> Sequence[Step[object]]: ...
