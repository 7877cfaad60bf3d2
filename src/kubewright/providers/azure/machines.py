"""Each node's machine, with its address, its interface and its volumes."""

import base64
import itertools
from collections.abc import Iterator
from typing import Any

from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from kubewright.errors import InputError, RefusedError
from kubewright.hosts.cloud_init import first_boot
from kubewright.providers.azure import kinds
from kubewright.providers.azure.finding import data_disks
from kubewright.providers.azure.frame import Frame
from kubewright.providers.azure.kinds import ADDRESS, ATTACHMENT, DISK, FIREWALL_LINK, INTERFACE, MACHINE, label
from kubewright.providers.azure.lookups import size_of
from kubewright.providers.tofu_machines.sight import Volume
from kubewright.spec import azure_machines as azure
from kubewright.spec.extra import schema_of
from kubewright.spec.machine_keys import Disk
from kubewright.spec.managed.aks_keys import NO_ZONE
from kubewright.spec.nodes import Node
from kubewright.spec.problems import dotted
from kubewright.tofu.config import Block

_MOST_CUSTOM_DATA, _LEAST_RSA_BITS, _LARGE_DISK = 65535, 2048, 4096
# Azure insists on an administrator, and refuses names like root. cloud-init makes the pool's user instead of this one.
_ADMINISTRATOR = "kubewright"
# For where Azure would refuse the pool's. It is the SHA-256 of "nothing up my sleeve", so nobody has its private half.
NOBODYS_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIILCZQPvYzUzQH7CabUcDkCJw0/L+R58AvKNfmrKrg0U"
_MAY_CHANGE = ("id", "tags", "timeouts", "os_managed_disk_id", "vm_agent_platform_updates_enabled")


def blocks_of(frame: Frame, node: Node, firewall: Block | None, members: Block | None) -> Iterator[Block]:
    wishes = frame.wishes
    part = frame.wishes.machine_part(node.name)
    name = label(node.name)
    placed = frame.placed(node.name, wishes.labels(node.name))
    is_there = node.name in wishes.holdings.machines
    setup = {"name": kinds.MAIN, "subnet_id": frame.subnet, "private_ip_address_allocation": "Dynamic"}
    if f"{ADDRESS}.{name}" in frame.found if is_there else node.server.public_ipv4 is not False:
        static = {"allocation_method": "Static", "sku": "Standard"}
        yield (address := Block(ADDRESS, name, placed | static, part, keeps=("zones", "ip_tags")))
        setup["public_ip_address_id"] = address["id"]
    fixed = ("ip_configuration", "accelerated_networking_enabled") * is_there
    yield (interface := Block(INTERFACE, name, placed | {"ip_configuration": setup}, part, keeps=fixed))
    yield from (links := list(_links(frame, interface, firewall, members)))
    arguments = frame.placed(node.name, wishes.machine_labels(node.name)) | _arguments(frame, node)
    arguments["network_interface_ids"] = [interface["id"]]
    # OpenTofu would stop or replace the machine for most. The planner replaces it, in its turn, or leaves it.
    keeps = tuple(key for key in schema_of("azurerm")["arguments"][MACHINE] if key not in _MAY_CHANGE)
    yield (machine := Block(MACHINE, name, arguments, part, keeps=keeps, after=tuple(x.address for x in links)))
    yield from _volumes(frame, node, machine)


def _links(frame: Frame, interface: Block, firewall: Block | None, members: Block | None) -> Iterator[Block]:
    own, settings = {"network_interface_id": interface["id"]}, frame.wishes.spec.firewall
    if guard := firewall["id"] if firewall else settings and settings.existing:
        had = frame.found.get(f"{FIREWALL_LINK}.{interface.name}")
        # Azure may spell the user's id in another case.
        keeps = ("network_security_group_id",) * bool(had and had.id.lower().endswith(f"|{guard}".lower()))
        link = own | {"network_security_group_id": guard}
        yield Block(FIREWALL_LINK, interface.name, link, interface.part, keeps=keeps, is_disposable=True)
    if members:
        link = own | {"application_security_group_id": members["id"]}
        yield Block(kinds.MEMBERSHIP, interface.name, link, interface.part)


def _arguments(frame: Frame, node: Node) -> dict[str, Any]:
    wishes = frame.wishes
    server = node.server
    disk = node.server.disk or Disk()
    size = size_of(node, wishes.holdings.offer.details)
    public_key = wishes.holdings.public_keys[node.pool]
    image = azure.image_of(server, size.architecture)
    urn = (
        None if image.startswith("/") else zip(("publisher", "offer", "sku", "version"), image.split(":"), strict=True)
    )
    return {
        "size": size.name,
        "zone": _zone(wishes.sites[node.name]["location"]),
        "priority": "Spot" if server.spot else None,
        "eviction_policy": "Deallocate" if server.spot else None,
        "source_image_id": None if urn else image,
        "source_image_reference": dict(urn) if urn else None,
        "os_disk": {
            "caching": "ReadWrite",
            "disk_size_gb": disk.size,
            "storage_account_type": azure.DISKS[disk.type or ("premium-ssd" if size.takes_premium else "standard-ssd")],
        },
        "admin_username": _ADMINISTRATOR,
        "admin_ssh_key": {"username": _ADMINISTRATOR, "public_key": administrators_key(public_key)},
        "custom_data": _custom_data(node, public_key),
        **(server.extra or {}),
    }


def administrators_key(public_key: str) -> str:
    """Azure takes only Ed25519 and large RSA keys. cloud-init gets the pool's key either way."""
    key = load_ssh_public_key(public_key.encode()) if public_key.startswith("ssh-rsa ") else None
    is_large = isinstance(key, RSAPublicKey) and key.key_size >= _LEAST_RSA_BITS
    return public_key.strip() if is_large or public_key.startswith("ssh-ed25519 ") else NOBODYS_KEY


def _custom_data(node: Node, public_key: str) -> str:
    if len(data := first_boot(node, [public_key]).encode()) > _MOST_CUSTOM_DATA:
        what = f"{dotted(node.path)}.cloud_init comes to {len(data)} bytes, and Azure takes {_MOST_CUSTOM_DATA}."
        raise InputError(what, fix="Shorten it, or use os.before_install.")
    return base64.b64encode(data).decode()


def _zone(location: str) -> str | None:
    return None if location == NO_ZONE else location


def _volumes(frame: Frame, node: Node, machine: Block) -> Iterator[Block]:
    wishes = frame.wishes
    present = frame.found.get(machine.address)
    numbers = {disk["name"].lower(): disk["lun"] for disk in data_disks(present.item if present else {})}
    free = (number for number in itertools.count() if number not in numbers.values())
    for volume in wishes.volumes[node.name]:
        _refuse_a_stop(volume)
        arguments = frame.placed(volume.name, dict(volume.labels)) | {
            "zone": _zone(volume.location),
            "create_option": "Empty",
            "disk_size_gb": volume.size,
            "storage_account_type": azure.DISKS["standard-ssd"],  # Every size takes it, so every successor does.
            "network_access_policy": "DenyAll",  # Against exports. Its machine is not affected.
            "public_network_access_enabled": False,
        }
        keeps = ("storage_account_type", "network_access_policy", "public_network_access_enabled")
        yield (disk := Block(DISK, label(volume.name), arguments, wishes.volume_part(node.name, volume), keeps=keeps))
        lun = numbers[volume.name] if volume.name in numbers else next(free)
        link = {"virtual_machine_id": machine["id"], "managed_disk_id": disk["id"], "lun": lun, "caching": "None"}
        yield Block(ATTACHMENT, label(machine.name, volume.name), link, machine.part)


def _refuse_a_stop(volume: Volume) -> None:
    """The provider would shut the machines down for it, all at once and undrained."""
    if volume.found and volume.found.item["properties"]["diskSizeGB"] < _LARGE_DISK <= volume.size:
        what = f"Azure cannot grow the volume {volume.name} to {_LARGE_DISK} GB or more while it is in use."
        raise RefusedError(what, fix=f"Stay within {_LARGE_DISK - 1} GB, or add another volume.")
