"""Mistakes in a file for AWS that need no look at AWS."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from ipaddress import IPv4Network, ip_address, ip_network
from typing import Literal

from kubewright.spec.aws_images import IMAGES
from kubewright.spec.cloud_keys import Provider, ProviderNetwork, Server
from kubewright.spec.cloud_values import name_tag
from kubewright.spec.extra import extra_faults
from kubewright.spec.machine_checks import (
    overlap_faults,
    sound_servers,
    written_servers,
)
from kubewright.spec.machine_keys import EBS_TYPES, Disk
from kubewright.spec.machine_ranges import USUAL_RANGE
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import inherit, mesh_of, servers_of, size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted, quoted, suggest

_ZONE_LETTERS = "abcdefghijklmnop"
MOST_TAGS = 35  # AWS takes 50, and kubewright and the controllers need the rest.
COMMON_ARGUMENTS = ("id", "region", "tags", "tags_all")
# The resources that take `extra`, and what it may not set.
OWN_ARGUMENTS = {
    "aws_vpc": (*COMMON_ARGUMENTS, "cidr_block", "assign_generated_ipv6_cidr_block", "enable_dns_hostnames"),
    "aws_security_group": (*COMMON_ARGUMENTS, "name", "name_prefix", "description", "vpc_id", "ingress", "egress"),
    "aws_lb": (
        *(*COMMON_ARGUMENTS, "name", "name_prefix", "internal", "load_balancer_type", "subnets", "subnet_mapping"),
        *("security_groups", "ip_address_type"),
    ),
    "aws_instance": (
        *(*COMMON_ARGUMENTS, "ami", "instance_type", "availability_zone", "subnet_id", "private_ip", "key_name"),
        *("associate_public_ip_address", "ipv6_address_count", "disable_api_termination", "iam_instance_profile"),
        *("user_data", "user_data_base64", "user_data_replace_on_change", "root_block_device", "volume_tags"),
        *("instance_market_options", "metadata_options", "security_groups", "vpc_security_group_ids"),
        *("network_interface", "primary_network_interface", "source_dest_check"),
    ),
}
_IDS = {"network": "vpc-", "firewall": "sg-", "balancers": "arn:"}


def network_of(provider: Provider) -> ProviderNetwork:
    return provider.network or ProviderNetwork()


def has_own_vpc(provider: Provider) -> bool:
    return provider.network is not False and not (network_of(provider).existing or network_of(provider).subnets)


def own_range(provider: Provider) -> str | None:
    """The one from which kubewright makes subnets, if it does."""
    given = network_of(provider).range
    return given[0] if given else USUAL_RANGE if has_own_vpc(provider) else None


def subnet_number(zone: str) -> int:
    return _ZONE_LETTERS.index(zone[-1])


def subnet_range(network: ProviderNetwork, whole: str, zone: str) -> str:
    """Unless the file has it, by the zone's letter, so that it is known beforehand and no other zone moves it."""
    usual = list(ip_network(whole).subnets(prefixlen_diff=4))[subnet_number(zone)]
    return (network.subnet_ranges or {}).get(zone, str(usual))


def stack_of(spec: ClusterSpec, provider: Provider) -> Literal["ipv4", "dual", "ipv6"]:
    has_ipv6 = [":" in text for text in spec.network.pods]
    return network_of(provider).stack or ("ipv6" if all(has_ipv6) else "dual" if any(has_ipv6) else "ipv4")


def has_public_ipv4(spec: ClusterSpec, provider: Provider, server: Server) -> bool:
    return stack_of(spec, provider) != "ipv6" if server.public_ipv4 is None else server.public_ipv4


def aws_faults(spec: ClusterSpec, doubts: Doubts, name: str) -> Iterator[Fault]:
    provider, path = spec.providers[name], ("providers", name)
    if not (provider.region or doubts.about(*path, "region")):
        yield Fault(path, "AWS needs a region.", "Add it, like region: eu-central-1.")
    yield from login_faults(path, provider, doubts)
    yield from tag_faults((*path, "labels"), provider.labels or {})
    yield from _ids(spec, path, provider)
    yield from _extras(spec, path, provider)
    yield from _balancers(spec, provider)
    if not (doubts.about(*path, "network", "*") or doubts.about("network", "pods")):
        faults = list(_network(spec, (*path, "network"), provider))
        yield from faults or dict.fromkeys(_servers(spec, doubts, provider))


def login_faults(path: KeyPath, provider: Provider, doubts: Doubts) -> Iterator[Fault]:
    if bool(provider.access_key) != bool(provider.secret_key) and not doubts.about(*path, "*"):
        yield Fault(path, "access_key and secret_key go together.", "Give both, or neither.")
    if provider.access_key and provider.profile:
        yield Fault((*path, "profile"), "The provider has keys of its own.", "Keep one of the two.")


def is_plain(text: str) -> bool:
    """EC2 takes any tag, and the other services only these."""
    return re.fullmatch(r"[\w .:/=+\-@]*", text) is not None


def tag_faults(path: KeyPath, labels: dict[str, str]) -> Iterator[Fault]:
    if len(labels) > MOST_TAGS:
        yield Fault(path, f"There is room for {MOST_TAGS} tags.", "Remove some.")
    for key, value in labels.items():
        if key.lower().startswith(("aws:", "kubewright-", "kubernetes.io/")) or key.lower() == "name":
            yield Fault((*path, key), "AWS or kubewright sets this tag.", "Choose another key.", in_key=True)
        elif not (0 < len(key) <= 128 and len(value) <= 256 and (key + value).isprintable()):
            yield Fault((*path, key), "A tag is one line: a key of up to 128 characters, and 256 more.", "Shorten it.")


def _ids(spec: ClusterSpec, path: KeyPath, provider: Provider) -> Iterator[Fault]:
    brought: list[tuple[KeyPath, str, object]]
    brought = [(("balancers", key), "balancers", item.existing) for key, item in (spec.balancers or {}).items()]
    brought += [((*path, "network"), "network", network_of(provider).existing)]
    brought += [(("firewall",), "firewall", spec.firewall.existing if spec.firewall else None)]
    for where, kind, given in brought:
        if given and not (str(given).startswith(_IDS[kind]) or name_tag(given)):
            fix = f"It begins with {_IDS[kind]}. Or write its tag, like Name=shop."
            yield Fault((*where, "existing"), f"{quoted(given)} is not its id.", fix)
        elif given and kind != "network" and has_own_vpc(provider):
            yield Fault(
                (*where, "existing"), "This is in a VPC of yours.", "Name that as the provider's network.existing."
            )


def _extras(spec: ClusterSpec, path: KeyPath, provider: Provider) -> Iterator[Fault]:
    places: list[tuple[KeyPath, str, dict[str, object] | None]] = [
        ((*path, "network"), "aws_vpc", network_of(provider).extra),
        (("firewall",), "aws_security_group", spec.firewall.extra if spec.firewall else None),
        *((("balancers", key), "aws_lb", item.extra) for key, item in (spec.balancers or {}).items()),
    ]
    places += ((where, "aws_instance", server.extra) for where, server in written_servers(spec))
    for where, resource, extra in places:
        yield from extra_faults((*where, "extra"), extra, resource, OWN_ARGUMENTS[resource]) if extra else ()


def _balancers(spec: ClusterSpec, provider: Provider) -> Iterator[Fault]:
    is_private = stack_of(spec, provider) == "ipv4" and all(x.public_ipv4 is False for _, x in servers_of(spec))
    for key, balancer in (spec.balancers or {}).items():
        if balancer.subnets and own_range(provider):
            yield Fault(("balancers", key, "subnets"), "kubewright makes the subnets here.", "Remove it.")
        if is_private and balancer.public and not (balancer.subnets or balancer.existing or own_range(provider)):
            yield Fault(
                ("balancers", key),
                "Nobody would reach it in the nodes' subnets.",
                "Give it public subnets, or public: false.",
            )
        for name, port in balancer.ports.items():
            if port.protocol == "udp" and stack_of(spec, provider) != "ipv4":
                yield Fault(("balancers", key, "ports", name), "This release balances UDP on IPv4 only.", "Remove it.")
        if balancer.health_check.timeout == balancer.health_check.interval:
            yield Fault(("balancers", key, "health_check", "timeout"), "This is the whole interval.", "Shorten it.")
        for setting, least in (("interval", 5), ("timeout", 2), ("retries", 2)):
            if getattr(balancer.health_check, setting) < least:
                yield Fault(
                    ("balancers", key, "health_check", setting), "This is too low for AWS.", f"Use {least} or more."
                )


def _network(spec: ClusterSpec, path: KeyPath, provider: Provider) -> Iterator[Fault]:
    network = network_of(provider)
    whole = own_range(provider)
    stack = stack_of(spec, provider)
    families = {":" in text for text in spec.network.pods}
    if not families <= {"ipv4": {False}, "ipv6": {True}, "dual": {False, True}}[stack]:
        yield Fault((*path, "stack"), "The nodes need an address in each family of network.pods.", "Use dual.")
    if spec.ssh.allow and stack != "dual" and all((":" in text) == (stack == "ipv4") for text in spec.ssh.allow):
        yield Fault(("ssh", "allow"), f"The nodes have only {stack}, so this would let nobody in.", "Add such a range.")
    if spec.network.plugin == "routes" and not mesh_of(spec):
        yield Fault(("network", "plugin"), "A VPC does not route to pods' addresses.", "Use flannel.")
    if network.subnets and network.range:
        yield Fault((*path, "subnets"), "These go in place of range.", "Keep one of the two.")
    for key in (key for key in ("name", "extra") if not has_own_vpc(provider) and getattr(network, key)):
        yield Fault((*path, key), "kubewright does not change a VPC of yours.", "Remove it.")
    for key, zone in ((x, zone) for x in ("subnet_names", "subnet_ranges") for zone in getattr(network, x) or ()):
        if not whole:
            yield Fault((*path, key, zone), "kubewright makes no subnets here.", "Remove it.", in_key=True)
        elif provider.region and not _is_zone(zone, provider):
            yield Fault((*path, key, zone), *_no_zone(zone, provider), in_key=True)
    if network.existing and network.range and stack != "ipv4":
        yield Fault((*path, "range"), "In a VPC of yours, kubewright makes subnets for IPv4 only.", "Name subnets.")
    if whole and (len(network.range or ()) > 1 or not 16 <= ip_network(whole).prefixlen <= 24 or ":" in whole):
        yield Fault((*path, "range"), "This must be one IPv4 range, from /16 to /24.", "For IPv6, set stack.")
    elif whole and network.subnet_ranges:
        yield from _subnet_ranges(spec, (*path, "subnet_ranges"), network.subnet_ranges, whole)
    if whole and not network.range:
        yield from overlap_faults(spec, whole)
    if spec.firewall is False and has_own_vpc(provider):
        yield Fault(("firewall",), "A new VPC's default group lets nobody in.", "Remove this, or bring a VPC.")


def _subnet_ranges(spec: ClusterSpec, path: KeyPath, ranges: dict[str, str], whole: str) -> Iterator[Fault]:
    for zone, text in ranges.items():
        if ":" in text or not IPv4Network(text).subnet_of(IPv4Network(whole)) or ip_network(text).prefixlen > 28:
            yield Fault((*path, zone), f"This must be a part of {whole}, and a /28 at least.", "Correct it.")
    for (first, one), (second, other) in itertools.combinations(sorted(ranges.items()), 2):
        if ip_network(one).overlaps(ip_network(other)):
            yield Fault((*path, second), f"This overlaps the subnet of {first}.", "Move one of them.")
    # The usual range of any other zone might overlap one of these.
    for where, server in servers_of(spec):
        if not (server.location and ranges.keys() >= {*server.location}):
            yield Fault(path, f"{dotted(where)} may be in a zone that has none.", "Add that, or set its location.")


def _is_zone(text: str, provider: Provider) -> bool:
    return re.fullmatch(f"{provider.region}[a-p]", text) is not None


def _no_zone(text: str, provider: Provider) -> tuple[str, str]:
    return f"{quoted(text)} is no zone of {provider.region}.", f"Write one like {provider.region}a."


def _servers(spec: ClusterSpec, doubts: Doubts, provider: Provider) -> Iterator[Fault]:
    fixed = Counter(server.private_ip for _, server in servers_of(spec))
    for path, server in sound_servers(spec, doubts):
        pool = spec.pools[str(path[1])]
        image = server.image or ""
        if not server.machine:
            yield Fault(path, "A machine needs its type.", "Add it, like machine: m7i.large.")
        zones = [zone for zone in server.location or () if not _is_zone(zone, provider)]
        if zones and provider.region:
            yield Fault((*path, "location"), *_no_zone(zones[0], provider))
        if image and image not in IMAGES and not re.fullmatch(r"ami-[0-9a-f]{8,17}", image):
            yield Fault(
                (*path, "image"), f"{quoted(image)} is neither an AMI's id nor a known system.", suggest(image, IMAGES)
            )
        if image.startswith("sle-micro") and spec.kubernetes.distribution == "kubeadm":
            yield Fault((*path, "image"), "kubeadm needs a system that takes packages.", "Use distribution: rke2.")
        if image.startswith("cis-") and inherit(spec.ssh, pool.ssh).user == "root":
            yield Fault((*path, "image"), "This image lets no root log in.", "Set ssh.user, like admin.")
        if (server.floating_ip or server.private_ip) and pool.max_surge:
            yield Fault(
                (*path[:2], "max_surge"), "A node hands its address on, so it has to leave first.", "Remove it."
            )
        has_way_out = (
            has_public_ipv4(spec, provider, server) or server.floating_ip or stack_of(spec, provider) != "ipv4"
        )
        if own_range(provider) and not has_way_out:
            yield Fault((*path, "public_ipv4"), "These nodes would have no way out.", "Bring subnets that have NAT.")
        if server.floating_ip and stack_of(spec, provider) == "ipv6":
            yield Fault((*path, "floating_ip"), "This is an IPv4 address.", "Use stack: dual.")
        if server.private_ip and not zones:
            is_shared = fixed[server.private_ip] > 1 or (pool.nodes is None and size_of(pool) > 1)
            yield from _private_ip((*path, "private_ip"), server, provider, is_shared=is_shared)
        if server.security_groups and has_own_vpc(provider):
            fix = "Name that as the provider's network.existing."
            yield Fault((*path, "security_groups"), "These are in a VPC of yours.", fix)
        yield from disk_faults((*path, "disk"), server.disk or Disk())
        if pool.instance_profile and pool.instance_profile.existing and pool.instance_profile.policies:
            yield Fault(
                (*path[:2], "instance_profile", "policies"),
                "kubewright does not change a profile of yours.",
                "Remove it.",
            )


def _private_ip(path: KeyPath, server: Server, provider: Provider, *, is_shared: bool) -> Iterator[Fault]:
    address = ip_address(server.private_ip or "")
    whole = own_range(provider)
    if is_shared or address.version == 6:
        yield Fault(path, "This takes an IPv4 address that one node alone has.", "Give each its own, under nodes.")
    elif len(server.location or ()) != 1:
        yield Fault(path, "An address belongs to one zone.", "Give the node one location.")
    elif whole and server.location:
        subnet = ip_network(subnet_range(network_of(provider), whole, server.location[0]))
        if not int(subnet[4]) <= int(address) <= int(subnet[-2]):  # AWS keeps the others.
            yield Fault(path, f"The subnet of {server.location[0]} is {subnet}.", f"Use {subnet[4]} to {subnet[-2]}.")


def disk_faults(path: KeyPath, disk: Disk) -> Iterator[Fault]:
    if disk.ebs_type not in EBS_TYPES:
        yield Fault((*path, "type"), "AWS has no such disk.", suggest(disk.ebs_type, EBS_TYPES))
    if disk.throughput and disk.ebs_type != "gp3":
        yield Fault((*path, "throughput"), "Only gp3 takes this.", "Remove it.")
    for key, least in (("iops", 3000), ("throughput", 125)) if disk.ebs_type == "gp3" else ():
        if (getattr(disk, key) or least) < least:
            yield Fault((*path, key), f"gp3 has at least {least}.", "Remove it.")
    if disk.ebs_type != "gp3" and bool(disk.iops) != disk.ebs_type.startswith("io"):
        yield Fault(path, "io1 and io2 need iops, and gp2 takes none.", "Correct that.")
