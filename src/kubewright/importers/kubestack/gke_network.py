"""A GKE cluster's ranges, and its nodes' way out."""

from typing import Literal

from kubewright.importers.kubestack import reading
from kubewright.importers.ranges import free_range
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document
from kubewright.spec.machine_ranges import USUAL_RANGE

_ADVERTISED = "router_advertise_config."
_OF_NAT = ("cloud_nat_enable_endpoint_independent_mapping", "cloud_nat_min_ports_per_vm", "cloud_nat_ip_count")
_OF_ROUTER = ("router_asn", *(_ADVERTISED + key for key in ("mode", "groups", "ip_ranges")))
_KUBESTACKS_ASN = 16550
_NODES_IN_USUAL_RANGE = 256


def ranges_of(old: Settings, control_plane: str, pools: Document) -> tuple[str | None, Document]:
    """The nodes' range and `network`. Where Google chose a range, it is one that is free and large enough."""
    pods = old.text("cluster_ipv4_cidr_block")
    services = old.text("services_ipv4_cidr_block")
    taken = [pods, services, control_plane, *(pool["gke"]["pods"] for pool in pools.values())]
    is_large = sum(pool["autoscale"]["max"] for pool in pools.values()) > _NODES_IN_USUAL_RANGE
    nodes = free_range(USUAL_RANGE, taken)
    pods = pods or free_range("10.244.0.0/14" if is_large else "10.244.0.0/16", [*taken, nodes])
    services = services or free_range("10.96.0.0/16", [*taken, nodes, pods])
    return None if nodes == USUAL_RANGE else nodes, {"pods": pods, "services": services}


def nat_of(old: Settings, *, has_private: bool) -> Document | Literal[False] | None:
    if not old.flag("enable_cloud_nat", True):
        old.idle("There is no NAT, and no router.", *_OF_NAT, *_OF_ROUTER)
        return False if has_private else None
    if not has_private:
        old.idle("All nodes have public addresses, so none leaves through NAT.", "enable_cloud_nat", *_OF_NAT)
        for key in _OF_ROUTER:
            old.unsupported(key, "With no private node, kubewright makes no router. Make one of your own.")
        return None
    return {
        "logs": True,
        "addresses": old.number("cloud_nat_ip_count"),
        "min_ports": old.number("cloud_nat_min_ports_per_vm"),
        "endpoint_independent": old.flag("cloud_nat_enable_endpoint_independent_mapping"),
        "router": {"bgp": _bgp(old)} if any(map(old.has, _OF_ROUTER)) else None,
    }


def _bgp(old: Settings) -> Document:
    bgp = {"asn": old.number("router_asn", _KUBESTACKS_ASN), "advertise_mode": old.text(f"{_ADVERTISED}mode")}
    groups, key = f"{_ADVERTISED}groups", f"{_ADVERTISED}ip_ranges"
    if bgp["advertise_mode"] != "CUSTOM":
        old.idle("Only the mode CUSTOM takes it.", groups, key)
        return bgp
    described = old.pairs(key) if isinstance(old.peek(key), dict) else dict.fromkeys(reading.words(old, key) or (), "")
    ranges = [{"range": text, "description": about or None} for text, about in described.items()]
    return bgp | {"advertised_groups": reading.words(old, groups) or None, "advertised_ip_ranges": ranges or None}
