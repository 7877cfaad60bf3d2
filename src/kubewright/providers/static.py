"""Machines that the user owns. There is nothing to make or delete."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from kubewright.engine.steps import Step
from kubewright.hosts.traits import Traits
from kubewright.providers.base import Inventory, Placement, WithoutCloud
from kubewright.spec.model import ClusterSpec
from kubewright.store.records import ClusterRecord
from kubewright.tools.upstream import Release


class StaticProvider(WithoutCloud):
    makes_machines = False
    traits = Traits()

    def exclusive(self, cluster: str, command: str) -> AbstractContextManager[object]:
        return nullcontext()

    async def read_files(self, inventory: Inventory, path: str) -> dict[str, str]:
        return {}

    def built_in_release(self, version: str) -> Release | None:
        return None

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

    def retarget(self, record: ClusterRecord) -> None:
        return None

    def delete(self, node: str, inventory: Inventory) -> None:
        return None

    def deliver(self, node: str, release: Release) -> None:
        return None

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]:
        return ()
