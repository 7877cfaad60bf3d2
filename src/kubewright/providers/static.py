"""Machines that the user owns. There is nothing to make or delete."""

from collections.abc import Collection, Mapping, Sequence

from kubewright.engine.steps import Step
from kubewright.hosts.traits import Traits
from kubewright.providers.base import Inventory, Placement, ReachedBySsh, WithoutCloud
from kubewright.spec.model import ClusterSpec
from kubewright.store.records import ClusterRecord
from kubewright.tools.upstream import Release


class StaticProvider(WithoutCloud, ReachedBySsh):
    makes_machines = False
    traits = Traits()

    def place(
        self, spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, inventory: Inventory
    ) -> Placement:
        return Placement()

    def plan_prepare(self, release: Release, inventory: Inventory) -> Sequence[Step[object]]:
        return ()

    def plan(
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str], unrouted: Collection[str]
    ) -> Sequence[Step[object]]:
        return ()

    def delete(self, node: str, inventory: Inventory) -> None:
        return None

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]:
        return ()
