"""Finds a cluster's machines, and all around them, by their tags in its resource group."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from kubewright.engine.steps import Report
from kubewright.providers.azure import kinds
from kubewright.providers.azure.account import Account, Json, properties
from kubewright.providers.azure.kinds import (
    ADDRESS,
    COLLECTIONS,
    DISK,
    FIREWALL,
    INTERFACE,
    MACHINE,
    MAIN,
    MEMBERS,
    label,
)
from kubewright.providers.base import (
    CLUSTER_LABEL,
    ID_LABEL,
    NODE_LABEL,
    POOL_LABEL,
    PROVIDER_LABEL,
    VOLUME_LABEL,
    disowned,
)
from kubewright.providers.tofu_machines.sight import Container, Machine, Sight, Volume
from kubewright.spec.managed.aks_keys import NO_ZONE
from kubewright.tofu.state import Found


@dataclass(frozen=True)
class Unmark:
    account: Account = field(repr=False)
    found: Found
    version: str

    async def run(self, context: object, report: Report) -> None:
        await unmark(self.account, self.found, self.version)


async def unmark(account: Account, found: Found, version: str) -> None:
    await account.change("PATCH", found.id, version, {"tags": disowned(_tags(found.item))})


async def find(account: Account, group: str, cluster: str, scope: str) -> Sight:
    """It asks each service for its own list, since Azure's list of a whole group lags behind."""
    path = f"{await account.root()}/resourceGroups/{group}"
    if (whole := await account.get(path, kinds.GROUP_API)) is None:
        return Sight()
    lists = await asyncio.gather(*(account.all(f"{path}/providers/{x}", api) for x, api in COLLECTIONS.values()))
    contents = _Contents(path, cluster, scope, dict(zip(COLLECTIONS, lists, strict=True)))
    found = [*contents.tagged.values(), *contents.untagged()]
    present = contents.of_type(MACHINE)
    views = await asyncio.gather(*(account.get(f"{x.id}/instanceView", kinds.MACHINE_API) for x in present))
    container = None
    if contents.is_own(whole):
        found.append(own := Found(f"{kinds.GROUP}.{MAIN}", path, _tags(whole)[ID_LABEL], item=whole))
        everything = [*await account.all(f"{path}/resources", kinds.GROUP_API), *(x for items in lists for x in items)]
        tenants = frozenset(x["name"] for x in everything if not contents.holds(x))
        container = Container(own, tenants, Unmark(account, own, kinds.GROUP_API))
    return Sight(
        found=found,
        machines=[contents.machine(item, view or {}) for item, view in zip(present, views, strict=True)],
        volumes=[_volume(item) for item in contents.of_type(DISK) if VOLUME_LABEL in _tags(item.item)],
        taken_names=frozenset(x["name"].lower() for x in contents.items[DISK] if not contents.is_own(x)),
        container=container,
        has_users_container=container is None,
    )


def setup_of(interface: Json) -> Json:
    """Its addresses and its subnet."""
    return properties(next(iter(properties(interface).get("ipConfigurations") or ()), None))


def data_disks(machine: Json) -> list[Json]:
    return list(properties(machine).get("storageProfile", {}).get("dataDisks") or ())


def _tags(item: Json) -> dict[str, str]:
    return item.get("tags") or {}


def _zone(item: Json) -> str:
    return str(next(iter(item.get("zones") or ()), NO_ZONE))


def _volume(disk: Found) -> Volume:
    item = disk.item
    size = properties(item)["diskSizeGB"]
    return Volume(name=item["name"], location=_zone(item), size=size, labels=_tags(item), found=disk)


@dataclass(frozen=True)
class _Contents:
    """Azure answers with ids in any case, and the provider takes only its own spelling."""

    path: str
    cluster: str
    scope: str
    items: Mapping[str, list[Json]]  # By type, whoever's they are.

    def is_own(self, item: Json) -> bool:
        tags = _tags(item)
        return ID_LABEL in tags and (tags.get(CLUSTER_LABEL), tags.get(PROVIDER_LABEL, "")) == (
            self.cluster,
            self.scope,
        )

    def holds(self, item: Json) -> bool:
        """Whether it goes with the cluster, as does an extension that a policy has added to a machine."""
        boot_disks = (properties(x.item)["storageProfile"]["osDisk"].get("managedDisk") for x in self.of_type(MACHINE))
        own = (*self.tagged, *(disk["id"].lower() for disk in boot_disks if disk and "id" in disk))
        return f"{item['id'].lower()}/".startswith(tuple(f"{path}/" for path in own))

    @cached_property
    def tagged(self) -> dict[str, Found]:
        """By their ids in lower case."""
        found = (x for kind, items in self.items.items() for x in self._claimed(kind, items))
        return {item.id.lower(): item for item in found}

    def of_type(self, kind: str) -> list[Found]:
        return [item for item in self.tagged.values() if item.type == kind]

    def _claimed(self, kind: str, items: list[Json]) -> Iterator[Found]:
        for item in filter(self.is_own, items):
            tags = _tags(item)
            name = item["name"]
            node = tags.get(NODE_LABEL) if kind in (ADDRESS, INTERFACE, MACHINE) else None
            # A boot disk has its machine's tags and name, and goes with it unless someone else deletes that.
            is_orphan = name.startswith(f"{tags.get(NODE_LABEL)}_") and not item.get("managedBy")
            if kind == DISK and not (VOLUME_LABEL in tags or is_orphan):
                continue
            own = label(name.replace(".", "-")) if kind == DISK else label(node or tags.get(POOL_LABEL, MAIN))
            # A copy that kept the tags does not have the name.
            if node in (None, name):
                path = f"{self.path}/providers/{COLLECTIONS[kind][0]}/{name}"
                yield Found(f"{kind}.{own}", path, tags[ID_LABEL], node, item=item)

    def _own(self, reference: Json | None, kind: str) -> Found | None:
        item = self.tagged.get((reference or {}).get("id", "").lower())
        return item if item and item.type == kind else None

    def untagged(self) -> Iterator[Found]:
        """These take no tags, and are of whoever has their parent."""

        def within(parent: Found, kind: str, path: str, name: str = "") -> Found:
            return Found(f"{kind}.{name or parent.name}", path, parent.cluster_id, parent.node)

        for network in self.of_type(kinds.VNET):
            if any(subnet["name"] == kinds.SUBNET_NAME for subnet in properties(network.item).get("subnets") or ()):
                yield within(network, kinds.SUBNET, f"{network.id}/subnets/{kinds.SUBNET_NAME}")
        for interface in self.of_type(INTERFACE):
            if guard := properties(interface.item).get("networkSecurityGroup"):
                own = self._own(guard, FIREWALL)
                yield within(interface, kinds.FIREWALL_LINK, f"{interface.id}|{own.id if own else guard['id']}")
            for group in setup_of(interface.item).get("applicationSecurityGroups") or ():
                if own := self._own(group, MEMBERS):
                    yield within(interface, kinds.MEMBERSHIP, f"{interface.id}|{own.id}")
        for machine in self.of_type(MACHINE):
            for disk, _ in self._attached(machine):
                path = f"{machine.id}/dataDisks/{disk.name}"
                name = label(machine.name, disk.name)
                yield within(machine, kinds.ATTACHMENT, path, name)

    def _attached(self, machine: Found) -> Iterator[tuple[Volume, int]]:
        for attached in data_disks(machine.item):
            if (disk := self._own(attached.get("managedDisk"), DISK)) and VOLUME_LABEL in _tags(disk.item):
                yield _volume(disk), attached["lun"]

    def machine(self, found: Found, view: Json) -> Machine:
        said = properties(found.item)
        states = {status["code"].lower() for status in view.get("statuses") or ()}
        interface = self._own(next(iter(said["networkProfile"]["networkInterfaces"]), None), INTERFACE)
        setup = setup_of(interface.item) if interface else {}
        address = self._own(setup.get("publicIPAddress"), ADDRESS)
        is_nvme = said["storageProfile"].get("diskControllerType") == "NVMe"
        devices = "/dev/disk/azure/data/by-lun/" if is_nvme else "/dev/disk/azure/scsi1/lun"
        return Machine(
            name=found.item["name"],
            found=found,
            type=said["hardwareProfile"]["vmSize"],
            location=_zone(found.item),
            labels=_tags(found.item),
            is_off=states.isdisjoint(("powerstate/running", "powerstate/starting", "provisioningstate/creating")),
            private_address=setup.get("privateIPAddress", ""),
            public_address=properties(address.item).get("ipAddress", "") if address else "",
            disks={volume.key: f"{devices}{lun}" for volume, lun in self._attached(found)},
        )
