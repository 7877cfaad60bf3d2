"""Where Kubestack puts an EKS cluster's subnets."""

from collections.abc import Sequence
from ipaddress import IPv4Network

from kubewright.importers.kubestack.workspace import Workspace
from kubewright.importers.ranges import network_of
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document

_CONTROL, _EARLIER = "cluster_vpc_control_subnet_newbits", "cluster_vpc_subnet_newbits"
_NODES, _OFFSET = "cluster_vpc_node_subnet_newbits", "cluster_vpc_node_subnet_number_offset"
_LEGACY = "cluster_vpc_legacy_node_subnets"
_SMALLEST = 28


class Layout:
    """It is written out only if the input places a subnet. Otherwise kubewright's own are as large for the nodes."""

    def __init__(self, space: Workspace, whole: str, zones: Sequence[str], pools: Sequence[Settings]) -> None:
        old = self._old = space.old
        self._whole, self._zones = whole, zones
        reads_earlier = space.cluster.flat_release is not None and not old.has(_CONTROL)
        if not reads_earlier:
            old.idle(f"Kubestack reads {_CONTROL} instead.", _EARLIER)
        self._control = _EARLIER if reads_earlier else _CONTROL
        self._is_legacy = old.flag(_LEGACY, False)
        self._is_public = old.flag("cluster_vpc_subnet_map_public_ip", True)
        is_placed = self._is_legacy or any(map(old.has, (self._control, _NODES, _OFFSET)))
        self._is_written = is_placed or any(pool.has("vpc_subnet_newbits") for pool in pools)

    def of_control_plane(self) -> dict[str, str] | None:
        bits = self._old.number(self._control, 8)
        return _ranges(self._old, self._control, self._whole, self._zones, bits, 0) if self._is_written else None

    def of_pool(self, pool: Settings | None, location: Sequence[str] | None) -> Document:
        """None is the default pool."""
        zones = location or self._zones
        if pool and (bits := pool.number("vpc_subnet_newbits")) is not None:
            second = pool.text("vpc_secondary_cidr")
            offset = pool.number("vpc_subnet_number_offset", 1)
            return {
                "subnet": second,
                "public_ipv4": None if pool.flag("vpc_subnet_map_public_ip", True) else False,
                "subnet_ranges": _ranges(pool, "vpc_subnet_newbits", second or self._whole, zones, bits, offset),
            }
        if pool:
            why = "Without vpc_subnet_newbits, the pool is in the default pool's subnets."
            pool.idle(why, "vpc_subnet_number_offset", "vpc_subnet_map_public_ip")
            pool.unsupported("vpc_secondary_cidr", f"{why} Make it the pool's subnet to have the VPC gain it.")
        shared = self._of_nodes() or {}
        ranges = {zone: shared[zone] for zone in zones} if shared.keys() >= {*zones} else None
        return {"public_ipv4": None if self._is_public else False, "subnet_ranges": ranges or None}

    def _of_nodes(self) -> dict[str, str] | None:
        old = self._old
        if self._is_legacy:
            old.idle("The nodes are in the control plane's subnets.", _NODES, _OFFSET)
        if self._is_legacy or not self._is_written:
            return None
        return _ranges(old, _NODES, self._whole, self._zones, old.number(_NODES, 4), old.number(_OFFSET, 1))


def _ranges(old: Settings, key: str, whole: str, zones: Sequence[str], bits: int, first: int) -> dict[str, str] | None:
    """Terraform's `cidrsubnet`, for one zone after the other."""
    network = network_of(whole)
    if not (network and zones and 0 <= bits <= _SMALLEST - network.prefixlen and 0 <= first <= 2**bits - len(zones)):
        old.unsupported(key, "It gives no subnet for each zone, so kubewright's own are used. See subnet_ranges.")
        return None
    length = network.prefixlen + bits
    starts = (int(network[0]) + (number << 32 - length) for number in range(first, first + len(zones)))
    return {zone: str(IPv4Network((start, length))) for zone, start in zip(zones, starts, strict=True)}
