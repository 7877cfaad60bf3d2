"""Where an EKS cluster's subnets lie, and mistakes in that."""

import itertools
import re
from collections.abc import Iterator
from ipaddress import IPv4Network, ip_network

from kubewright.spec.aws_checks import has_own_vpc, network_of, own_range, subnet_number
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.cloud_values import name_tag
from kubewright.spec.machine_ranges import PRIVATE_RANGES
from kubewright.spec.managed.eks_keys import Eks, EksPool
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.problems import Fault, KeyPath, quoted

_MOST_ZONES = 6
_SHARED_RANGE = "100.64.0.0/10"
_MOST_ALLOWED = 40


def _part(whole: str, bits: int, number: int) -> str:
    return str(list(ip_network(whole).subnets(prefixlen_diff=bits))[number])


def usual_subnet(whole: str, zone: str, *, is_public: bool) -> str:
    """A sixteenth, by the zone's letter, so that no other zone moves it. The last quarter stays free."""
    return _part(whole, 4, subnet_number(zone) + (0 if is_public else _MOST_ZONES))


def shared_subnet(eks: Eks, whole: str, zone: str, *, is_public: bool) -> str:
    named = (eks.subnet_ranges or {}) if is_public else {}
    return named.get(zone) or usual_subnet(whole, zone, is_public=is_public)


def own_subnet(pool: Pool, zone: str) -> str | None:
    if pool.eks and pool.eks.subnet_ranges:
        return pool.eks.subnet_ranges[zone]
    return pool.subnet and _part(pool.subnet, 3, subnet_number(zone))


def is_within(part: str, *wholes: str) -> bool:
    return ":" not in part and any(IPv4Network(part).subnet_of(IPv4Network(whole)) for whole in wholes)


def overlap(one: str, other: str) -> bool:
    return ip_network(one).overlaps(ip_network(other))


def is_inner(text: str) -> bool:
    """Such a range reaches the API's private endpoint, and no other."""
    return is_within(text, *PRIVATE_RANGES, _SHARED_RANGE)


def is_public(pool: Pool) -> bool:
    return pool.public_ipv4 is not False


def second_ranges(spec: ClusterSpec, provider: Provider) -> list[str]:
    whole = own_range(provider) or ""
    return sorted({x.subnet for x in spec.pools.values() if x.subnet and not is_within(x.subnet, whole)})


def network_faults(spec: ClusterSpec, path: KeyPath, provider: Provider) -> Iterator[Fault]:
    if faults := list(_vpc((*path, "network"), provider)):
        yield from faults
        return
    yield from _cluster(spec, provider)
    for name, pool in spec.pools.items():
        yield from _pool(("pools", name), pool, provider)
    own = sorted((name, pool) for name, pool in spec.pools.items() if pool.subnet)
    for (first, one), (second, other) in itertools.combinations(own, 2):
        are_placed = all(x.eks and x.eks.subnet_ranges for x in (one, other))
        is_shared = one.subnet == other.subnet and (are_placed or is_public(one) == is_public(other))
        if overlap(one.subnet or "", other.subnet or "") and not is_shared:
            fix = "Move one, or give both the same subnet and public_ipv4."
            yield Fault(("pools", second, "subnet"), f"This overlaps the subnet of {first}.", fix)


def _vpc(path: KeyPath, provider: Provider) -> Iterator[Fault]:
    network = network_of(provider)
    whole = own_range(provider)
    if network.existing and not str(network.existing).startswith("vpc-"):
        yield Fault((*path, "existing"), f"{quoted(network.existing)} is not a VPC's id.", "It begins with vpc-")
    if network.subnets is not None and (network.range or not network.existing):
        yield Fault((*path, "subnets"), "These go with existing, in place of range.", "Correct that.")
    elif network.subnets is not None and len({*network.subnets}) < 2:
        yield Fault((*path, "subnets"), "EKS needs two zones.", "Name a subnet in each of two or more.")
    if any(map(name_tag, network.subnets or ())):
        yield Fault((*path, "subnets"), "With EKS, these go by their ids.", "Write them like subnet-0a1b2c3d.")
    for key in (key for key in ("name", "extra") if network.existing and getattr(network, key)):
        yield Fault((*path, key), "kubewright does not change a VPC of yours.", "Remove it.")
    if whole and (len(network.range or ()) > 1 or ":" in whole or not 16 <= ip_network(whole).prefixlen <= 22):
        yield Fault(
            (*path, "range"), "This must be one IPv4 range, from /16 to /22.", "Pods take addresses from it too."
        )


def _zones(path: KeyPath, zones: tuple[str, ...] | None, provider: Provider) -> Iterator[Fault]:
    for zone in (zone for zone in zones or () if not re.fullmatch(f"{provider.region}[a-f]", zone)):
        yield Fault(path, f"{quoted(zone)} is no zone of {provider.region}.", f"Write one like {provider.region}a.")


def _cluster(spec: ClusterSpec, provider: Provider) -> Iterator[Fault]:
    eks = spec.kubernetes.eks or Eks()
    path = ("kubernetes", "eks")
    whole = own_range(provider)
    yield from _zones((*path, "zones"), eks.zones, provider)
    if eks.zones and len(eks.zones) < 2:
        yield Fault((*path, "zones"), "EKS needs two zones.", "Add one. A pool may still have a single location.")
    if eks.nat == "single" and not whole:
        yield Fault((*path, "nat"), "kubewright makes no NAT for subnets of yours.", "Remove it.")
    elif eks.nat == "single" and all(map(is_public, spec.pools.values())):
        yield Fault((*path, "nat"), "No pool needs NAT.", "Remove it, or give a pool public_ipv4: false.")
    needs_subnets = bool(spec.domain and spec.domain.ingress and not whole)
    if needs_subnets and not eks.ingress_subnets:
        fix = "Name them in kubernetes.eks.ingress_subnets, or set ingress: false."
        yield Fault(("domain",), "The ingress address needs to know your public subnets.", fix)
    elif eks.ingress_subnets and not needs_subnets:
        yield Fault((*path, "ingress_subnets"), "These go with domain and subnets of yours.", "Remove it.")
    services, *more = spec.network.services
    if more or not is_within(services, *PRIVATE_RANGES) or not 12 <= ip_network(services).prefixlen <= 24:
        yield Fault(("network", "services"), "EKS takes one private IPv4 range, from /12 to /24.", "Correct it.")
    for taken in filter(None, (whole, *(pool.subnet for pool in spec.pools.values()))):
        if overlap(services, taken):
            message = f"{services} overlaps the nodes' network, {taken}."
            yield Fault(("network", "services"), message, "Set another, like 172.20.0.0/16.")
    if any(":" in text for text in spec.api.allow or ()) or len(spec.api.allow or ()) > _MOST_ALLOWED:
        yield Fault(("api", "allow"), f"EKS takes up to {_MOST_ALLOWED} ranges, all IPv4.", "Remove the others.")


def _pool(path: KeyPath, pool: Pool, provider: Provider) -> Iterator[Fault]:
    own = pool.eks or EksPool()
    whole = own_range(provider)
    yield from _zones((*path, "location"), pool.location, provider)
    for key in (key for key in ("subnets", "security_groups") if getattr(own, key) and has_own_vpc(provider)):
        yield Fault((*path, "eks", key), "These are in a VPC of yours.", "Name that as network.existing.")
    if own.subnets == ():
        yield Fault((*path, "eks", "subnets"), "This list is empty.", "Name a subnet, or remove it.")
    for key in (key for key in ("location", "subnet") if own.subnets and getattr(pool, key)):
        yield Fault((*path, key), "eks.subnets says where the nodes are.", "Keep one of the two.")
    if pool.subnet and not whole:
        yield Fault((*path, "subnet"), "kubewright makes no subnets here.", "Name yours in eks.subnets.")
    elif pool.subnet and whole:
        yield from _own_subnet((*path, "subnet"), pool.subnet, whole, provider)


def _own_subnet(path: KeyPath, subnet: str, whole: str, provider: Provider) -> Iterator[Fault]:
    free = _part(whole, 2, 3)
    neighbours = (_SHARED_RANGE, *(block for block in PRIVATE_RANGES if is_within(whole, block)))
    if ":" in subnet or not 16 <= ip_network(subnet).prefixlen <= 25:
        yield Fault(path, "This must be an IPv4 range, from /16 to /25.", "Each zone gets an eighth of it.")
    elif overlap(subnet, whole) and not is_within(subnet, free):
        yield Fault(
            path, f"The usual subnets have all of {whole} but {free}.", "Take a part of that, or another range."
        )
    elif not overlap(subnet, whole) and not has_own_vpc(provider):
        yield Fault(path, "kubewright adds no range to a VPC of yours.", f"Take a part of {free}.")
    elif not overlap(subnet, whole) and not is_within(subnet, *neighbours):
        yield Fault(path, f"A VPC of {whole} takes no such range.", f"Take one in {' or '.join(neighbours)}.")
