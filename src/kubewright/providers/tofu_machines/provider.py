"""Observes and plans a cluster's machines at one cloud."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from kubewright.engine.steps import Action, Step
from kubewright.errors import RefusedError
from kubewright.hosts.traits import Traits
from kubewright.providers.base import Inventory, Placement, ReachedBySsh, Resource
from kubewright.providers.starting import with_starts
from kubewright.providers.tofu_machines import placement, shapes
from kubewright.providers.tofu_machines.cloud import Cloud
from kubewright.providers.tofu_machines.removal import Removal, erasure
from kubewright.providers.tofu_machines.sight import Holdings, Machine, Offer, Sight
from kubewright.providers.tofu_machines.wishes import Wishes
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_of, stem_of, templates
from kubewright.spec.secrets import SecretReader
from kubewright.store.records import ClusterRecord
from kubewright.tofu import steps
from kubewright.tofu.config import Config
from kubewright.tofu.engine import Engine, StateShelf
from kubewright.tools.upstream import Release


class TofuMachines(ReachedBySsh):
    makes_machines = True
    traits = Traits()
    revealing_steps = ("machine:", "volume:")  # A node waits for its volume to grow.

    def __init__(
        self,
        kind: type[Cloud],
        settings: Provider,
        spec: ClusterSpec | None,
        reader: SecretReader,
        shelf: StateShelf,
        scope: str,
    ) -> None:
        self._settings = settings
        self._spec = spec
        self._scope = scope
        self._cloud = kind(settings, reader)
        self._engine = Engine(kind.tofu_provider, shelf, self._cloud.variables)

    async def observe(self, cluster: str) -> Inventory:
        if self._spec is None or self._moved(self._spec):
            return await self.observe_for_removal(cluster)
        sight, offer = await asyncio.gather(self._adopted(cluster), self._cloud.look_up(self._spec))
        return _inventory(Holdings(cluster, sight, offer), self._spec)

    async def observe_addresses(self, earlier: Inventory) -> Inventory:
        sight = await self._cloud.find(earlier.details.cluster, self._scope)
        return _inventory(replace(earlier.details, sight=sight), self._spec)

    async def observe_for_removal(self, cluster: str) -> Inventory:
        return _inventory(Holdings(cluster, await self._adopted(cluster), Offer()), None)

    async def preview(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Inventory:
        holdings = replace(inventory.details, public_keys=dict(public_keys))
        preview = await self._engine.preview(self._config(self._wishes(record, holdings)))
        return replace(inventory, details=replace(holdings, preview=preview))

    def rendered(self, record: ClusterRecord) -> dict[str, str]:
        assert self._spec
        keys = dict.fromkeys(self._spec.pools, "<public key>")
        holdings = Holdings(record.name, Sight(), self._cloud.imagined(self._spec), public_keys=keys)
        sites = placement.sites(self._spec, record.nodes, holdings)
        nodes = {name: node.model_copy(update={"site": sites[name]}) for name, node in record.nodes.items()}
        placed = record.model_copy(update={"nodes": nodes, "machine_ranges": (holdings.offer.range,)})
        wishes = self._wishes(placed, holdings)
        return self._cloud.first_boot(wishes) | {f"tofu/{wishes.path[1]}/main.tf.json": self._config(wishes).text()}

    def place(
        self, spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, inventory: Inventory
    ) -> Placement:
        if key := self._moved(spec):
            what = f"The store has {spec.name} at {self._cloud.title} in the {key} {getattr(self._settings, key)}."
            raise RefusedError(
                what, fix=f"Put the {key} back. To move, give the pools another provider, or destroy first."
            )
        placed = placement.place(spec, names, record, inventory.details)
        own = self._settings.model_dump(mode="json", include={*self._cloud.pinned, "credentials"}, exclude_none=True)
        return replace(placed, access=own | placed.access)

    def plan_prepare(self, release: Release, inventory: Inventory) -> Sequence[Step[object]]:
        return list(steps.fetching(self._cloud.tofu_provider))

    def plan(
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str], unrouted: Collection[str]
    ) -> Sequence[Step[object]]:
        holdings: Holdings = inventory.details
        assert holdings.preview, "a plan follows a preview"
        off = {name: x for name, x in holdings.machines.items() if x.is_off and name in public_keys}
        switches = {name: partial(self._cloud.start, machine) for name, machine in off.items()}
        return with_starts(steps.changing(self._engine, holdings.preview, public_keys), self._engine, switches)

    def plan_leftovers(
        self, before: ClusterRecord, after: ClusterRecord, inventory: Inventory, allow: Collection[str]
    ) -> Sequence[Step[object]]:
        """A leaving node's own went with it. One that could not leave may still need all the rest."""
        holdings: Holdings = inventory.details
        if any(name in holdings.machines and not node.site for name, node in after.nodes.items()):
            return []
        config = self._config(self._wishes(after, holdings))
        erased = holdings.machines.keys() - after.nodes.keys()
        doomed = [x for x in holdings.sight.found if x.address not in config.blocks and x.node not in erased]
        reason = "the cluster no longer needs it"
        removal = Removal(self._cloud, self._engine, config, holdings, allow, reason)
        return [*removal.closing(), *removal.steps(doomed)]

    def scaling(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> None:
        return None

    def delete(self, node: str, inventory: Inventory) -> Action[object] | None:
        holdings: Holdings = inventory.details
        if node not in holdings.machines:
            return None
        config = holdings.preview.config if holdings.preview else self._config(None)
        return erasure(self._cloud, self._engine, config, [x for x in holdings.sight.found if x.node == node])

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]:
        holdings, reason = inventory.details, "the cluster is destroyed"
        removal = Removal(self._cloud, self._engine, self._config(None), holdings, allow, reason)
        return removal.steps(holdings.sight.found)

    async def _adopted(self, cluster: str) -> Sight:
        """The state forgets what has lost its marks, such as a volume that was handed over."""
        sight = await self._cloud.find(cluster, self._scope)
        self._engine.adopt(sight.found, list(self._cloud.kinds))
        if unmarked := self._engine.addresses() - {item.address for item in sight.found}:
            self._engine.adopt(sight.found, list(self._cloud.kinds), without=unmarked)
        return sight

    def _moved(self, spec: ClusterSpec) -> str | None:
        named = {key: getattr(provider_of(spec), key) for key in self._cloud.pinned}
        return next((key for key, value in named.items() if value not in (None, getattr(self._settings, key))), None)

    def _wishes(self, record: ClusterRecord, holdings: Holdings) -> Wishes:
        assert self._spec, "a plan is of a file"
        return Wishes(self._spec, record, holdings)

    def _config(self, wishes: Wishes | None) -> Config:
        blocks = self._cloud.blocks(wishes) if wishes else ()
        return Config.of(self._cloud.tofu_provider, self._cloud.provider_settings(), blocks)


def _inventory(holdings: Holdings, spec: ClusterSpec | None) -> Inventory:
    wanted = templates(spec) if spec else {}
    machines = {x.found.address: x for x in holdings.sight.machines}
    resources = []
    for item in holdings.sight.found:
        if (machine := machines.get(item.address)) is None:
            resources.append(Resource(item.type, item.address, item.cluster_id))
            continue
        node = wanted.get(stem_of(machine.name))
        learnt = _learnt(machine)
        outdated = next(shapes.differences(machine, node), "") if node else ""
        state: dict[str, Any] = {"running": bool(learnt), "learnt": learnt, "outdated": outdated}
        resources.append(Resource("machine", machine.name, item.cluster_id, node=machine.name, **state))
    return Inventory(resources=tuple(resources), architectures=holdings.offer.architectures, details=holdings)


def _learnt(machine: Machine) -> dict[str, Any]:
    if machine.is_off or not machine.private_address:
        return {}
    address = machine.public_address or machine.private_address
    return {
        "address": address,
        "api_host": address,
        "node_addresses": (machine.private_address,),
        "public_addresses": tuple(filter(None, [machine.public_address])),
        "site": machine.site,
        "disks": dict(machine.disks),
    }
