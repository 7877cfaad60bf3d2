"""The nodes' network, and how pods and services get their addresses."""

from collections.abc import Iterator
from typing import Any

from kubewright.providers.aks.frame import Frame
from kubewright.providers.aks.kinds import POOL, SUBNET, VNET, Paths, name_of, subnet_label
from kubewright.providers.azure.account import Json
from kubewright.providers.managed import NETWORK
from kubewright.spec.managed import aks_derived as derived
from kubewright.tofu.config import Block, Part


def network_blocks(frame: Frame) -> list[Block]:
    """The subnet is last. There are none in a subnet of the user's, or where AKS makes the network."""
    spec = frame.wishes.spec
    part = Part(NETWORK, "the network", (*frame.wishes.provider_path, "network"))
    if not (ranges := derived.network_ranges(spec)):
        return []
    whole = Block(VNET, "main", frame.placed(VNET) | {"address_space": ranges}, part)
    arguments = {
        "name": name_of(SUBNET, frame.wishes.site),
        **frame.in_group,
        "virtual_network_name": whole["name"],
        "address_prefixes": derived.subnet_ranges(spec),
        "service_endpoints": frame.aks.subnet.service_endpoints if frame.aks.subnet else (),
    }
    return [whole, Block(SUBNET, subnet_label(derived.subnet_ranges(spec)), arguments, part)]


def network_outgrown(frame: Frame) -> Iterator[str]:
    """OpenTofu would not notice these, or would fail halfway."""
    wishes, spec = frame.wishes, frame.wishes.spec
    ranges = derived.subnet_ranges(spec)
    wanted = Paths(wishes.site, wishes.sight.account).of(SUBNET) if ranges else derived.brought_subnet(spec) or ""
    if any((pool.get("vnetSubnetID") or "").lower() != wanted.lower() for pool in _own_pools(frame)):
        yield "its nodes cannot move to another network"
    if ranges and any(x.type == SUBNET and x.name != subnet_label(ranges) for x in wishes.sight.found):
        yield "the range of its subnet cannot change"
    enforced = (frame.running.get("networkProfile") or {}).get("networkPolicy")
    if derived.policy_of(frame.aks) == "none" and enforced in ("calico", "azure"):
        yield f"its network policy, {enforced}, cannot be removed"


def _own_pools(frame: Frame) -> list[Json]:
    return [item.item for item in frame.wishes.sight.found if item.type == POOL]


def network_profile(frame: Frame) -> dict[str, Any]:
    spec, aks = frame.wishes.spec, frame.aks
    policy = derived.policy_of(aks)
    pods = spec.network.pods
    services = spec.network.services
    gateway = "userAssignedNATGateway" if derived.brought_subnet(spec) else "managedNATGateway"
    outbound = {"balancer": "loadBalancer", "nat-gateway": gateway, "routes": "userDefinedRouting"}
    dual = {"ip_versions": ["IPv4", "IPv6"], "pod_cidrs": pods, "service_cidrs": services}
    return {
        "network_plugin": "kubenet" if aks.network_plugin == "kubenet" else "azure",
        "network_plugin_mode": "overlay" if aks.network_plugin == "overlay" else None,
        "network_policy": None if policy == "none" else policy,
        "network_data_plane": "cilium" if policy == "cilium" else "azure",
        "pod_cidr": None if aks.network_plugin == "azure" else pods[0],
        "service_cidr": services[0],
        "dns_service_ip": derived.dns_address(spec),
        "outbound_type": outbound[aks.outbound],
        **(dual if pods[1:] else {}),
    }
