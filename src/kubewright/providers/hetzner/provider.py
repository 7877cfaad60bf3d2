"""Observes and plans a cluster's part of a Hetzner project."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kubewright.engine.steps import Step
from kubewright.hosts.traits import Traits
from kubewright.providers.base import Inventory, Placement, ReachedBySsh, Scaling, WithoutOpenTofu
from kubewright.providers.hetzner import attachments, balancers, networks, placement, removal, servers
from kubewright.providers.hetzner import project as projects
from kubewright.providers.hetzner.actions import Cloud, Delete
from kubewright.providers.hetzner.api import Api
from kubewright.providers.hetzner.inventory import inventory_of
from kubewright.providers.hetzner.scaling import HetznerScaling
from kubewright.providers.hetzner.waiting import Waiter
from kubewright.providers.hetzner.wishes import Wishes
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import autoscaled_nodes
from kubewright.spec.secrets import SecretReader
from kubewright.store.records import ClusterRecord
from kubewright.tools.upstream import Release


class HetznerProvider(WithoutOpenTofu, ReachedBySsh):
    makes_machines = True
    traits = Traits()
    revealing_steps = ("machine:", "attach:", "balancer")

    def __init__(self, settings: Provider, spec: ClusterSpec | None, reader: SecretReader, scope: str = "") -> None:
        api = Api(settings, reader)
        self._settings = settings
        self._spec = spec
        self._scope = scope
        self._cloud = Cloud(api, Waiter(api))

    async def observe(self, cluster: str) -> Inventory:
        return self._inventory(await projects.read(self._cloud.api, cluster, self._scope, self._spec))

    async def observe_addresses(self, earlier: Inventory) -> Inventory:
        kinds = (
            kind for kind in (*projects.WITH_ADDRESSES, "networks") if any(x == kind for x, _ in self._cloud.api.ids)
        )
        return self._inventory(await projects.read_again(self._cloud.api, earlier.details, kinds))

    async def observe_for_removal(self, cluster: str) -> Inventory:
        project = await projects.read(self._cloud.api, cluster, self._scope, None, strangers=True)
        network = self._settings.network
        if (
            network
            and network.existing
            and (item := await projects.existing(self._cloud.api, "networks", network.existing))
        ):
            self._cloud.api.note("networks", [project.brought.setdefault("network", item)])
        return inventory_of(project, self._settings, None)

    def place(
        self, spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, inventory: Inventory
    ) -> Placement:
        return placement.place(spec, names, record, inventory.details)

    def plan_prepare(self, release: Release, inventory: Inventory) -> Sequence[Step[object]]:
        return ()

    def plan(
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str], unrouted: Collection[str]
    ) -> Sequence[Step[Any]]:
        wishes = self._wishes(record, inventory)
        return [
            *networks.network(wishes),
            *networks.firewall(wishes, public_keys.keys() - wishes.servers.keys()),
            *networks.pool_firewalls(wishes),
            *balancers.steps(wishes),
            *servers.steps(wishes, public_keys),
            *attachments.steps(wishes, public_keys),
            *networks.default_route(wishes),
        ]

    def plan_leftovers(
        self, before: ClusterRecord, after: ClusterRecord, inventory: Inventory, allow: Collection[str]
    ) -> Sequence[Step[object]]:
        return list(removal.leftovers(self._wishes(before, inventory), self._wishes(after, inventory), allow))

    def scaling(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Scaling | None:
        wishes = self._wishes(record, inventory)
        return HetznerScaling(wishes, public_keys) if autoscaled_nodes(wishes.spec) else None

    def delete(self, node: str, inventory: Inventory) -> Delete | None:
        server = (inventory.details.scaled() | inventory.details.own("servers")).get(node)
        return Delete(self._cloud, "servers", server["id"]) if server else None

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]:
        return removal.destruction(self._cloud, inventory.details, allow)

    def _inventory(self, project: projects.Project) -> Inventory:
        return inventory_of(project, self._settings, self._spec)

    def _wishes(self, record: ClusterRecord, inventory: Inventory) -> Wishes:
        assert self._spec, "a plan is of a file"
        return Wishes(self._spec, record, self._cloud, inventory.details)
