"""Mistakes in a file for Azure's plain machines that need no look at Azure."""

import re
from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.spec import azure_machines as azure
from kubewright.spec.catalogue.cilium import Cilium
from kubewright.spec.cloud_keys import Provider, Server
from kubewright.spec.extra import extra_faults
from kubewright.spec.machine_checks import (
    no_balancer_faults,
    no_ipv6_faults,
    overlap_faults,
    sound_servers,
    volume_faults,
    written_servers,
)
from kubewright.spec.machine_keys import Disk
from kubewright.spec.machine_ranges import node_range
from kubewright.spec.managed.aks_keys import NO_ZONE
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, quoted, suggest

MACHINE = "azurerm_linux_virtual_machine"
# The resource that takes `extra`, and what it may not set.
OWN_ARGUMENTS = {
    MACHINE: (
        *("id", "name", "computer_name", "resource_group_name", "location", "zone", "tags", "size", "priority"),
        *("admin_username", "admin_password", "admin_ssh_key", "disable_password_authentication", "custom_data"),
        *("network_interface_ids", "os_disk", "os_managed_disk_id", "source_image_id", "source_image_reference"),
        *("eviction_policy", "vm_agent_platform_updates_enabled"),
    )
}
_MOST_TAGS = 35  # A machine has more of kubewright's own than anything at AKS.
_NETWORK_ID = "/subscriptions/S/resourceGroups/G/providers/Microsoft.Network"
_KEPT_ADDRESSES = 5  # Of each subnet, by Azure.


def azure_faults(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    provider, path = spec.providers[name], ("providers", name)
    if not (provider.region or doubts.about(*path, "region")):
        yield Fault(path, "Azure needs a region.", "Add it, like region: westeurope.")
    yield from provider_faults(path, provider, most_tags=_MOST_TAGS)
    yield from no_balancer_faults(spec, "Azure")
    if not (doubts.about(*path, "network", "*") or doubts.about("network", "*")):
        yield from _network(spec, (*path, "network"), provider)
        yield from no_ipv6_faults(spec, "Azure")
        yield from _pod_network(spec) if mesh_of(spec) is None else ()
        yield from _firewall(spec, provider)
    for where, server in written_servers(spec):
        yield from _as_written(where, server)
    for where, server in sound_servers(spec, doubts):
        yield from _machine(where, server, provider)
        yield from _disks(where, server)
        yield from volume_faults(spec, where, server)


def provider_faults(path: KeyPath, provider: Provider, *, most_tags: int) -> Iterator[Fault]:
    if provider.endpoint and not re.fullmatch(r"https://[^/]+", provider.endpoint):
        yield Fault((*path, "endpoint"), "Azure's endpoint is a host, over HTTPS.", "Write https://HOST, with no path.")
    if "-" in (provider.region or ""):
        yield Fault((*path, "region"), "Azure's regions have no hyphen.", "Write one like westeurope.")
    if provider.resource_group and not re.fullmatch(r"[-\w.()]{0,89}[-\w()]", provider.resource_group, re.ASCII):
        fix = "Write only its name: up to 90 letters, digits, '-', '_', '.' and brackets."
        yield Fault((*path, "resource_group"), f"{quoted(provider.resource_group)} is not a resource group.", fix)
    if len(provider.labels or ()) > most_tags:
        yield Fault((*path, "labels"), "Azure takes 50 tags, and kubewright needs some.", f"Keep up to {most_tags}.")
    for key, text in (provider.labels or {}).items():
        if key.lower().startswith("kubewright-"):
            yield Fault((*path, "labels", key), "Such tags mark what kubewright owns.", "Choose another key.", True)
        elif not re.fullmatch(r"[^<>%&\\?/]{1,512}", key) or len(text) > 256:
            fix = "Keep <>%&\\?/ out of its name, and its value within 256 characters."
            yield Fault((*path, "labels", key), "Azure does not take this tag.", fix)


def size_and_zone_faults(path: KeyPath, server: Server) -> Iterator[Fault]:
    if server.machine and not server.machine.lower().startswith("standard_"):
        yield Fault((*path, "machine"), f"{quoted(server.machine)} is not Azure's.", "Write one like Standard_D4s_v5.")
    if server.location and server.location != (NO_ZONE,) and not {*server.location} <= {"1", "2", "3", "4"}:
        yield Fault((*path, "location"), "Azure's zones are numbers.", f"Write some like [1, 2, 3], or {NO_ZONE}.")


def _network(spec: ClusterSpec, path: KeyPath, provider: Provider) -> Iterator[Fault]:
    given = provider.network and provider.network.range
    whole = ip_network(node_range(provider))
    if provider.network is False:
        yield Fault(path, "Azure's machines are always in a network.", "Remove this, or name a subnet as existing.")
    elif subnet := azure.subnet_of(provider):
        if not re.fullmatch(azure.SUBNET_ID, subnet):
            fix = f"Write it like {_NETWORK_ID}/virtualNetworks/N/subnets/S."
            yield Fault((*path, "existing"), f"{quoted(subnet)} is not the id of a subnet.", fix)
        if given:
            yield Fault((*path, "range"), "A subnet of yours has its range already.", "Remove it.")
    elif len(given or ()) > 1 or whole.version == 6 or not 8 <= whole.prefixlen <= 29:
        yield Fault((*path, "range"), "This must be one IPv4 range, from /8 to /29.", "Write one like 10.0.0.0/16.")
    elif whole.num_addresses - _KEPT_ADDRESSES <= sum(map(size_of, spec.pools.values())):
        yield Fault((*path, "range"), f"{whole} is too small for the nodes and a successor.", "Set a larger range.")
    elif not given:
        yield from overlap_faults(spec, str(whole))


def _pod_network(spec: ClusterSpec) -> Iterator[Fault]:
    unrouted = "Azure's network does not route to pods' addresses."
    addon = dict(spec.addons or ()).get("cilium")
    if spec.network.plugin == "routes":
        yield Fault(("network", "plugin"), unrouted, "Use flannel, or set network.mesh.")
    if isinstance(addon, Cilium) and addon.routing == "native":
        yield Fault(("addons", "cilium", "routing"), unrouted, "Use tunnel.")


def _firewall(spec: ClusterSpec, provider: Provider) -> Iterator[Fault]:
    if spec.firewall is False and not azure.subnet_of(provider):
        fix = "Remove this, or bring a subnet that has a security group."
        yield Fault(("firewall",), "Without a security group, Azure lets nobody in.", fix)
    if not spec.firewall:
        return
    if spec.firewall.existing and not re.fullmatch(azure.SECURITY_GROUP_ID, str(spec.firewall.existing)):
        fix = f"Write it like {_NETWORK_ID}/networkSecurityGroups/N."
        yield Fault(("firewall", "existing"), "This is not the id of a security group of Azure's.", fix)
    for key in (key for key, rule in spec.firewall.rules.items() if rule.protocol == "gre"):
        yield Fault(("firewall", "rules", key, "protocol"), "Azure's network carries no GRE.", "Remove the rule.")


def _as_written(path: KeyPath, server: Server) -> Iterator[Fault]:
    if server.gpu:
        fix = "Remove gpu, and choose a size that has some, like machine: Standard_NC4as_T4_v3."
        yield Fault((*path, "gpu"), "On Azure, GPUs come with the machine's size.", fix, in_key=True)
    yield from extra_faults((*path, "extra"), server.extra or {}, MACHINE, OWN_ARGUMENTS[MACHINE])


def _machine(path: KeyPath, server: Server, provider: Provider) -> Iterator[Fault]:
    yield from size_and_zone_faults(path, server)
    if not server.machine:
        yield Fault(path, "A machine needs its size.", "Add it, like machine: Standard_D4s_v5.")
    if not re.fullmatch(f"{azure.URN}|{azure.IMAGE_ID}", image := azure.image_of(server, "amd64"), re.ASCII):
        what = f"{quoted(image)} is no known system, no URN like PUBLISHER:OFFER:SKU:latest, and no image's id."
        yield Fault((*path, "image"), what, suggest(image, azure.IMAGES))
    if server.public_ipv4 is False and not azure.subnet_of(provider):
        yield Fault((*path, "public_ipv4"), "These nodes would have no way out.", "Bring a subnet that has NAT.")
    if "max_bid_price" in (server.extra or ()) and not server.spot:
        yield Fault((*path, "extra", "max_bid_price"), "This is for spot machines.", "Set spot: true, or remove it.")


def _disks(path: KeyPath, server: Server) -> Iterator[Fault]:
    disk = server.disk or Disk()
    if disk.type and disk.type not in azure.DISKS:
        yield Fault((*path, "disk", "type"), "Azure's machines take no such disk.", suggest(disk.type, azure.DISKS))
    if not 30 <= disk.size <= 4095:
        yield Fault((*path, "disk"), "Azure takes boot disks of 30 to 4095 GB.", "Choose such a size.")
    for key in (key for key in ("iops", "throughput", "key") if getattr(disk, key)):
        yield Fault((*path, "disk", key), f"This release does not support {key} on azure.", "Remove it.", in_key=True)
