"""Mistakes in a file for Google's plain machines that need no look at Google."""

import re
from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.spec.cloud_keys import Provider, Server
from kubewright.spec.extra import extra_faults
from kubewright.spec.google_machines import IMAGE_PATH, IMAGES, family_of, takes_disk, usual_disk_of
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
from kubewright.spec.managed.gke_checks import DISKS, provider_faults
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, stems_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, quoted, suggest

_INSTANCE = "google_compute_instance"
# The resource that takes `extra`, and what it may not set.
OWN_ARGUMENTS = {
    _INSTANCE: (
        *("id", "name", "project", "zone", "machine_type", "boot_disk", "attached_disk", "network_interface"),
        *("metadata", "metadata_startup_script", "guest_accelerator", "tags", "labels", "desired_status"),
        *("deletion_protection", "deletion_policy"),
    )
}
_MOST_LABELS = 48  # Google takes 64, and kubewright needs the rest.
_LONGEST_KEY = 40


def google_faults(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    provider, path = spec.providers[name], ("providers", name)
    if not (provider.region or doubts.about(*path, "region")):
        yield Fault(path, "Google needs a region.", "Add it, like region: europe-west1.")
    yield from provider_faults(path, provider, doubts, "Google", zone_key="a pool's location")
    if len(provider.labels or ()) > _MOST_LABELS:
        yield Fault((*path, "labels"), f"There is room for {_MOST_LABELS} labels.", "Remove some.")
    if not (doubts.about("name") or spec.name[0].isalpha()):
        yield Fault(("name",), "Google takes only names that begin with a letter.", "Rename the cluster.")
    yield from no_balancer_faults(spec, "Google")
    if not (doubts.about(*path, "network", "*") or doubts.about("network", "*")):
        yield from _network(spec, (*path, "network"), provider)
    for pool_name in spec.pools:
        for where, stem in stems_of(spec, pool_name).items():
            if not stem[0].isalpha() and not stem.startswith(spec.name):
                yield Fault(where, "Google takes only names that begin with a letter.", "Change its node_name.")
    for where, server in written_servers(spec):
        yield from extra_faults((*where, "extra"), server.extra or {}, _INSTANCE, OWN_ARGUMENTS[_INSTANCE])
    for where, server in sound_servers(spec, doubts):
        yield from _machine(where, server, provider)
        yield from _disks(where, server)
        yield from volume_faults(spec, where, server)


def _is_brought(provider: Provider) -> bool:
    return bool(provider.network and provider.network.existing)


def _network(spec: ClusterSpec, path: KeyPath, provider: Provider) -> Iterator[Fault]:
    given = provider.network and provider.network.range
    whole = ip_network(node_range(provider))
    if len(given or ()) > 1 or whole.version == 6 or not 8 <= whole.prefixlen <= 29:
        yield Fault((*path, "range"), "This must be one IPv4 range, from /8 to /29.", "Write one like 10.0.0.0/16.")
    if not given:
        yield from overlap_faults(spec, str(whole))
    yield from no_ipv6_faults(spec, "Google")
    if mesh_of(spec) is None and spec.network.plugin == "routes":
        yield Fault(("network", "plugin"), "A VPC does not route to pods' addresses.", "Use flannel.")
    if spec.firewall and spec.firewall.existing:
        yield Fault(
            ("firewall", "existing"), "Google's rules belong to a network.", "Bring that, and write firewall: false."
        )
    if spec.firewall is False and not _is_brought(provider):
        yield Fault(("firewall",), "A new network of Google's lets nobody in.", "Remove this, or bring a network.")


def _machine(path: KeyPath, server: Server, provider: Provider) -> Iterator[Fault]:
    if not server.machine:
        yield Fault(path, "A machine needs its type.", "Add it, like machine: e2-standard-4.")
    elif server.gpu and family_of(server) != "n1":
        fix = "Use an n1. Or remove gpu, and choose a type that comes with one, like g2-standard-4."
        yield Fault((*path, "gpu"), f"Google adds no GPU to {server.machine}.", fix)
    for zone in server.location or () if provider.region else ():
        if not re.fullmatch(rf"{provider.region}-[a-z][a-z0-9]*", zone):
            fix = f"Write one like {provider.region}-b. Another region takes another provider."
            yield Fault((*path, "location"), f"{quoted(zone)} is no zone of {provider.region}.", fix)
    if server.image and server.image not in IMAGES and not re.fullmatch(IMAGE_PATH, server.image):
        what = f"{quoted(server.image)} is neither a known system nor a path like projects/P/global/images/NAME."
        yield Fault((*path, "image"), what, suggest(server.image, IMAGES))
    if server.public_ipv4 is False and not _is_brought(provider):
        yield Fault((*path, "public_ipv4"), "These nodes would have no way out.", "Bring a network that has Cloud NAT.")
    if "scheduling" in (server.extra or ()) and (server.spot or server.gpu):
        yield Fault((*path, "extra", "scheduling"), "spot and gpu set this themselves.", "Remove it.", in_key=True)


def _disks(path: KeyPath, server: Server) -> Iterator[Fault]:
    disk = server.disk or Disk()
    kind = disk.type or usual_disk_of(server)
    if kind not in DISKS:
        yield Fault((*path, "disk", "type"), "Google has no such disk.", suggest(kind, DISKS))
    elif server.machine and not takes_disk(server, kind):
        yield Fault((*path, "disk", "type"), f"{server.machine} does not take {kind}.", f"Use {usual_disk_of(server)}.")
    for key in (key for key in ("iops", "throughput") if getattr(disk, key) and kind != "hyperdisk-balanced"):
        yield Fault((*path, "disk", key), "On Google only hyperdisk-balanced takes this.", "Remove it.")
    if disk.key:
        yield Fault((*path, "disk", "key"), "This release does not support key on google.", "Remove it.", in_key=True)
    for key in (key for key in server.volumes or () if len(key) > _LONGEST_KEY):
        yield Fault(
            (*path, "volumes", key), f"Google has room for {_LONGEST_KEY} characters.", "Shorten it.", in_key=True
        )
