"""Mistakes in the network of a cluster at AKS."""

import itertools
import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from kubewright.spec.cloud_checks import given
from kubewright.spec.machine_ranges import PRIVATE_RANGES
from kubewright.spec.managed import aks_derived as derived
from kubewright.spec.managed.aks_keys import AksPool, id_pattern
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import largest_size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted

_AKS, _PODS, _SERVICES = ("kubernetes", "aks"), ("network", "pods"), ("network", "services")
_SUBNET = id_pattern(r"Microsoft\.Network/virtualNetworks/[-\w.]+/subnets")
_MADE_BY_AKS = "10.224.0.0/12"
_RESERVED = ("169.254.0.0/16", "172.30.0.0/16", "172.31.0.0/16", "192.0.2.0/24")


def network_faults(spec: ClusterSpec, doubts: Doubts, provider: str) -> Iterator[Fault]:
    path = ("providers", provider, "network")
    yield from _api_faults(spec)
    if any(doubts.about(*place, "*") for place in (path, ("network",), _AKS, (*_AKS, "subnet"))):
        return
    yield from _plugin_faults(spec)
    yield from _kind_faults(spec, path)
    if faults := list(_family_faults(spec, path)):
        yield from faults
    else:
        yield from _overlaps(spec, path)
        yield from _size_faults(spec, path)


def _api_faults(spec: ClusterSpec) -> Iterator[Fault]:
    allowed = spec.api.allow
    if allowed is not None and derived.settings_of(spec).private:
        yield Fault(("api", "allow"), "A private API has no public address to guard.", "Remove this, or aks.private.")
    elif allowed and (len(allowed) > 200 or any(":" in text for text in allowed)):
        yield Fault(("api", "allow"), "AKS takes up to 200 ranges, and only of IPv4.", "Remove the others.")
    elif inner := [
        x for x in allowed or () if any(ip_network(x).network_address in ip_network(y) for y in PRIVATE_RANGES)
    ]:
        yield Fault(("api", "allow"), f"{inner[0]} never reaches a public API.", "Remove it, or use aks.private.")


def _plugin_faults(spec: ClusterSpec) -> Iterator[Fault]:
    aks = derived.settings_of(spec)
    if aks.network_plugin == "kubenet" and aks.network_policy in ("cilium", "azure"):
        yield Fault((*_AKS, "network_policy"), "This needs Azure CNI.", "Write calico, or change network_plugin.")
    if aks.network_plugin == "azure" and _PODS in given(("network",), spec.network):
        yield Fault(_PODS, "With this plugin, pods have addresses of the subnet.", "Remove it, or use overlay.")
    elif spec.network.pods[1:] and derived.policy_of(aks) in ("calico", "azure"):
        yield Fault(_PODS, "Calico and Azure's policies know no dual stack.", "Set aks.network_policy: cilium or none.")


def _kind_faults(spec: ClusterSpec, path: KeyPath) -> Iterator[Fault]:
    aks = derived.settings_of(spec)
    network = spec.providers[str(path[1])].network
    subnet = derived.brought_subnet(spec)
    if network is False:
        yield Fault(path, "Nodes need a network.", "Remove this, and AKS makes one.")
    if subnet and not re.fullmatch(_SUBNET, subnet, re.ASCII):
        yield Fault((*path, "existing"), "This is not a subnet's id.", "Write its whole path, to /subnets/NAME.")
    unused = [(*path, "range")] * bool(network and network.range) + [(*_AKS, "subnet")] * bool(aks.subnet)
    yield from (Fault(x, "kubewright does not change a subnet of yours.", "Remove it.") for x in unused if subnet)
    if aks.outbound == "routes" and not subnet:
        yield Fault((*_AKS, "outbound"), "This needs a subnet with your routes.", f"Set {dotted(path)}.existing.")
    if aks.outbound == "nat-gateway" and derived.network_ranges(spec):
        fix = f"Remove {dotted(path)} and aks.subnet, or bring a subnet that has a gateway."
        yield Fault((*_AKS, "outbound"), "AKS makes a NAT gateway only in a network of its own.", fix)


def _family_faults(spec: ClusterSpec, path: KeyPath) -> Iterator[Fault]:
    ranges = {
        _SERVICES: spec.network.services,
        (*path, "range"): derived.network_ranges(spec),
        (*_AKS, "subnet", "range"): (subnet := derived.settings_of(spec).subnet) and subnet.range,
    }
    if ":" in spec.network.pods[0]:
        yield Fault(_PODS, "AKS needs IPv4, and first.", "Begin with an IPv4 range.")
        return
    for where, texts in ranges.items():
        if texts and [":" in x for x in texts] != [":" in x for x in spec.network.pods]:
            yield Fault(where, "This needs the IP families of network.pods, in their order.", "Give one range of each.")


def _overlaps(spec: ClusterSpec, path: KeyPath) -> Iterator[Fault]:
    inside = [(_SERVICES, text) for text in spec.network.services]
    inside += [(_PODS, text) for text in spec.network.pods if derived.settings_of(spec).network_plugin != "azure"]
    # The rest of the network may hold them, as Kubestack's does.
    nodes = [("the nodes' subnet", text) for text in derived.subnet_ranges(spec)]
    nodes += [("the network that AKS makes", _MADE_BY_AKS)] * (not nodes and not derived.brought_subnet(spec))
    reserved = [("what AKS reserves", text) for text in _RESERVED]
    pairs = [
        *((one, (dotted(other[0]), other[1])) for one, other in itertools.combinations(inside, 2)),
        *itertools.product(inside, (*nodes, *reserved)),
        *itertools.product([((*path, "range"), text) for text in derived.network_ranges(spec)], reserved),
    ]
    for (where, text), (owner, taken) in pairs:
        if ip_network(text).overlaps(ip_network(taken)):
            yield Fault(where, f"{text} overlaps {owner} ({taken}).", "Move it to a range of its own.")
    for whole, part in zip(derived.network_ranges(spec), derived.subnet_ranges(spec), strict=False):
        if not (ip_network(part)[0] in ip_network(whole) and ip_network(part)[-1] in ip_network(whole)):
            where = (*_AKS, "subnet", "range") if derived.settings_of(spec).subnet else (*path, "range")
            yield Fault(where, f"The subnet {part} is not within the network, {whole}.", "Change one of them.")


def _size_faults(spec: ClusterSpec, path: KeyPath) -> Iterator[Fault]:
    aks = derived.settings_of(spec)
    services = ip_network(spec.network.services[0])
    if not 13 <= services.prefixlen <= 28:
        yield Fault(_SERVICES, f"{services} is of a size that AKS does not take.", "Use from /13 to /28.")
    elif (dns := ip_address(derived.dns_address(spec))) not in services or dns in (services[0], services[1]):
        message = f"This is not in network.services ({services}), after its first address."
        yield Fault((*_AKS, "dns_address"), message, f"Write one like {services[10]}.")
    is_flat = aks.network_plugin == "azure"
    nodes = sum(map(largest_size_of, spec.pools.values()))
    if not is_flat and ip_network(spec.network.pods[0]).num_addresses < 256 * nodes:
        yield Fault(_PODS, f"This is too small for {nodes} nodes: each takes a /24.", "Use a larger range.")
    pods = sum(largest_size_of(x) * ((x.aks or AksPool()).max_pods or 30) for x in spec.pools.values())
    needed = 5 + nodes + pods * is_flat  # Azure keeps five.
    if (ranges := derived.subnet_ranges(spec)) and ip_network(ranges[0]).num_addresses < needed:
        where = (*_AKS, "subnet", "range") if aks.subnet and aks.subnet.range else (*path, "range")
        yield Fault(where, f"The subnet {ranges[0]} is too small: the pools need {needed} addresses.", "Enlarge it.")
