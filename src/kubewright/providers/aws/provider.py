"""Observes and plans a cluster's part of an AWS region."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from kubewright.engine.steps import Action, Step
from kubewright.hosts.cloud_init import first_boot
from kubewright.hosts.traits import Traits
from kubewright.providers.aws import finding, placement, region, removal, resources, strays
from kubewright.providers.aws.account import Account
from kubewright.providers.aws.inventory import Holdings, inventory_of, is_off
from kubewright.providers.aws.region import Region
from kubewright.providers.aws.wishes import Wishes
from kubewright.providers.base import Inventory, Placement, ReachedBySsh
from kubewright.providers.starting import with_starts
from kubewright.spec.aws_checks import has_own_vpc, own_range
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.cloud_values import name_tag
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_of, servers_of
from kubewright.spec.secrets import SecretReader
from kubewright.store.records import ClusterRecord
from kubewright.tofu import state, steps
from kubewright.tofu.engine import Engine, StateShelf
from kubewright.tofu.state import Found
from kubewright.tools.upstream import Release


class AwsProvider(ReachedBySsh):
    makes_machines = True
    traits = Traits()
    revealing_steps = ("machine:", "balancer")

    def __init__(
        self,
        settings: Provider,
        spec: ClusterSpec | None,
        reader: SecretReader,
        shelf: StateShelf,
        zones: Collection[str],
        scope: str = "",
    ) -> None:
        self._settings = settings
        self._spec = spec
        self._account = Account(settings, reader)
        self._engine = Engine("aws", shelf, self._account.variables)
        self._zones = zones
        self._scope = scope
        self._nothing = resources.with_blocks(settings, [])

    async def observe(self, cluster: str) -> Inventory:
        offer = await self._region()
        if self._spec:
            await region.look_up(self._account, self._spec, offer)
        inventory = await self.observe_addresses(Inventory(details=Holdings(cluster, offer, {}, scope=self._scope)))
        if self._spec is None:  # No preview follows.
            self._engine.adopt(list(inventory.details.found.values()), finding.TYPES)
        return inventory

    async def observe_addresses(self, earlier: Inventory) -> Inventory:
        found = await self._find(earlier.details.cluster, earlier.details.region)
        return self._inventory(replace(earlier.details, found=finding.without_copies(found)), self._spec)

    async def observe_for_removal(self, cluster: str) -> Inventory:
        offer = await self._region()
        found = finding.with_copies(await self._find(cluster, offer))
        self._engine.adopt(list(found.values()), finding.TYPES)
        own = (item.item["VpcId"] for item in found.values() if item.item and item.item.get("VpcId"))
        machines = [item.id for item in found.values() if item.type == "aws_instance"]
        made, warnings = await strays.find(
            self._account, cluster, next(own, None) or await self._brought_vpc(), machines
        )
        holdings = Holdings(cluster, offer, found, strays=made, scope=self._scope)
        return replace(self._inventory(holdings, None), warnings=warnings)

    async def preview(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> Inventory:
        holdings = replace(inventory.details, public_keys=dict(public_keys))
        self._engine.adopt(list(holdings.found.values()), finding.TYPES)
        preview = await self._engine.preview(resources.config_of(self._wishes(record, holdings)))
        return replace(inventory, details=replace(holdings, preview=preview))

    def rendered(self, record: ClusterRecord) -> dict[str, str]:
        assert self._spec
        keys = dict.fromkeys(self._spec.pools, "<public key>")
        holdings = Holdings(record.name, region.imagined(self._spec), {}, public_keys=keys, scope=self._scope)
        sites = placement.sites(self._spec, list(record.nodes), holdings)
        nodes = {name: node.model_copy(update={"site": sites[name]}) for name, node in record.nodes.items()}
        ranges = (own_range(self._settings) or "10.0.0.0/8",)
        wishes = self._wishes(record.model_copy(update={"nodes": nodes, "machine_ranges": ranges}), holdings)
        texts = {f"cloud-init/{name}.yaml": first_boot(x, [keys[x.pool]]) for name, x in wishes.nodes.items()}
        return texts | {f"tofu/{wishes.path[1]}/main.tf.json": resources.config_of(wishes).text()}

    def place(
        self, spec: ClusterSpec, names: Sequence[str], record: ClusterRecord | None, inventory: Inventory
    ) -> Placement:
        return placement.place(spec, names, record, inventory.details)

    def plan_prepare(self, release: Release, inventory: Inventory) -> Sequence[Step[object]]:
        return list(steps.fetching("aws"))

    def plan(
        self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str], unrouted: Collection[str]
    ) -> Sequence[Step[object]]:
        holdings: Holdings = inventory.details
        assert holdings.preview, "a plan follows a preview"
        off = {name: x for name, x in holdings.machines.items() if is_off(x) and name in public_keys}
        switches = {name: partial(self._start, machine.id) for name, machine in off.items()}
        return with_starts(steps.changing(self._engine, holdings.preview, public_keys), self._engine, switches)

    def plan_leftovers(
        self, before: ClusterRecord, after: ClusterRecord, inventory: Inventory, allow: Collection[str]
    ) -> Sequence[Step[object]]:
        config = resources.config_of(self._wishes(after, inventory.details))
        return removal.leftovers(self._engine, config, inventory.details, after)

    def scaling(self, record: ClusterRecord, inventory: Inventory, public_keys: Mapping[str, str]) -> None:
        return None

    def delete(self, node: str, inventory: Inventory) -> Action[object] | None:
        holdings: Holdings = inventory.details
        if node not in holdings.machines or (self._spec and holdings.preview is None):
            return None
        config = holdings.preview.config if holdings.preview else self._nothing
        return steps.deleting(self._engine, config, [x for x in holdings.found.values() if x.node == node])

    def plan_destroy(self, inventory: Inventory, allow: Collection[str]) -> Sequence[Step[object]]:
        return removal.destruction(self._engine, self._nothing, self._account, inventory.details, allow)

    def _inventory(self, holdings: Holdings, spec: ClusterSpec | None) -> Inventory:
        place = f"the AWS account {holdings.region.account} in {self._settings.region}"
        return replace(inventory_of(holdings, spec), place=place)

    def _wishes(self, record: ClusterRecord, holdings: Holdings) -> Wishes:
        assert self._spec, "a plan is of a file"
        return Wishes(self._spec, record, holdings)

    async def _start(self, instance: str) -> None:
        ids = {"InstanceIds": [instance]}
        await self._account.wait("ec2", "instance_stopped", **ids)
        await self._account.call("ec2", "start_instances", **ids)
        await self._account.wait("ec2", "instance_running", **ids)

    async def _brought_vpc(self) -> str | None:
        vpc = None if has_own_vpc(self._settings) else await region.brought_vpc(self._account, self._settings, Region())
        return vpc["VpcId"] if vpc else None

    async def _region(self) -> Region:
        named = {self._settings.account, provider_of(self._spec).account if self._spec else None}
        offer = await region.of_caller(self._account, named)
        await region.read_zones(self._account, self._spec, self._zones, offer)
        return offer

    async def _find(self, cluster: str, offer: Region) -> list[Found]:
        known = state.attributes_in(self._engine.stored())
        used = {address.partition(".")[0] for address in known}
        groups = {attributes["target_group_arn"] for attributes in known.values() if "target_group_arn" in attributes}
        if spec := self._spec:
            given = (given for _, server in servers_of(spec) for given in server.target_groups or ())
            groups |= {*offer.target_groups.values(), *(arn for arn in given if not name_tag(arn))}
            used |= {"aws_lb" for balancer in (spec.balancers or {}).values() if not balancer.existing}
            profiles = (pool.instance_profile for pool in spec.pools.values())
            used |= {"aws_iam_role" for x in profiles if x is None or (x and not x.existing)}
        finder = finding.Finder(self._account, cluster, self._settings.region)
        return await finder.everything(used=used, target_groups=groups, zones=offer.records)
