"""Mistakes in `subnet_ranges`, by which a file for EKS places each subnet itself."""

import itertools
from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.spec.aws_checks import own_range
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.managed.eks_keys import Eks
from kubewright.spec.managed.eks_network import is_public, is_within, overlap, own_subnet, shared_subnet
from kubewright.spec.model import ClusterSpec
from kubewright.spec.problems import Fault, KeyPath, listed

_OF_CLUSTER = ("kubernetes", "eks", "subnet_ranges")


def range_faults(spec: ClusterSpec, provider: Provider) -> Iterator[Fault]:
    eks = spec.kubernetes.eks or Eks()
    whole = own_range(provider) or ""
    layers = {_OF_CLUSTER: (eks.subnet_ranges, eks.zones, whole)} | {
        _of_pool(name): (pool.eks.subnet_ranges, pool.location or eks.zones, pool.subnet or whole)
        for name, pool in spec.pools.items()
        if pool.eks
    }
    faults, paths = [], []
    for path, (ranges, zones, within) in layers.items():
        if ranges is None:
            continue
        paths.append(path)
        if not whole or (path != _OF_CLUSTER and getattr(spec.pools[str(path[1])].eks, "subnets", None)):
            faults.append(Fault(path, "kubewright makes no subnets here.", "Remove it."))
        elif not eks.zones:
            faults.append(Fault(path, "This needs the cluster's zones.", "Set kubernetes.eks.zones."))
        elif ranges.keys() != {*(zones or ())}:
            faults.append(Fault(path, "This needs one range for each zone.", f"Name {listed(sorted(zones or ()))}."))
        else:
            misfits = (
                x for x, text in ranges.items() if not is_within(text, within) or ip_network(text).prefixlen > 28
            )
            faults += (Fault((*path, x), f"This must be a /28 or more of {within}.", "Correct it.") for x in misfits)
    yield from faults or (_overlaps(spec, eks, whole, paths) if paths else ())


def _of_pool(name: str) -> KeyPath:
    return ("pools", name, "eks", "subnet_ranges")


def _overlaps(spec: ClusterSpec, eks: Eks, whole: str, written: list[KeyPath]) -> Iterator[Fault]:
    """Pools share a subnet whose zone, range and kind are the same."""
    subnets: dict[tuple[str, str, str], KeyPath] = {}

    def share(zone: str, *, public: bool) -> None:
        text = shared_subnet(eks, whole, zone, is_public=public)
        subnets[text, zone, "the public subnet" if public else "the private subnet"] = _OF_CLUSTER if public else ()

    for zone in eks.zones or ():
        share(zone, public=True)
    for name, pool in sorted(spec.pools.items()):
        for zone in () if pool.eks and pool.eks.subnets else pool.location or eks.zones or ():
            if text := own_subnet(pool, zone):
                kind = f"a pool's {'public' if is_public(pool) else 'private'} subnet"
                subnets.setdefault((text, zone, kind), _of_pool(name))
            else:
                share(zone, public=is_public(pool))
            if not is_public(pool) and eks.nat == "per-zone":
                share(zone, public=True)  # For its NAT gateway.
    for pair in itertools.combinations(subnets, 2):
        other, one = sorted(pair, key=lambda subnet: subnets[subnet] in written)
        if overlap(one[0], other[0]):
            message = f"{one[0]} overlaps {other[2]} in {other[1]}, {other[0]}."
            yield Fault(subnets[one], message, "Give each a range of its own.")
