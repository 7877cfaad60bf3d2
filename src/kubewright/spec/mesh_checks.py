"""Mistakes in a file with a mesh, or with pools on several providers."""

from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.spec.machine_ranges import USUAL_RANGE, has_usual_range
from kubewright.spec.mesh_keys import OVERHEAD, USUAL_RANGES, Mesh
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import hosts_of, mesh_of, providers_in_use, size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, dotted, listed
from kubewright.spec.shares import providers_behind
from kubewright.spec.values import is_ip

_MESH = ("network", "mesh")
ETHERNET_MTU = 1500  # No path between two sites is sure to take more.
PRIVATE_MTU = {"hetzner": 1450, "google": 1460}


def mesh_ranges(spec: ClusterSpec, mesh: Mesh) -> tuple[str, ...]:
    """One for each family of the pod network, in its order."""
    known = USUAL_RANGES | {ip_network(text).version: text for text in mesh.range or ()}
    return tuple(known[ip_network(text).version] for text in spec.network.pods)


def expected_mtu(spec: ClusterSpec, mesh: Mesh) -> int:
    """As far as the file tells. A host of the user's may turn out to have a smaller link."""
    clouds = (x.type for x in providers_in_use(spec).values() if x.network is not False or x.type != "hetzner")
    return mesh.mtu or min((PRIVATE_MTU.get(cloud, ETHERNET_MTU) for cloud in clouds), default=ETHERNET_MTU) - OVERHEAD


def mesh_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    if doubts.about("providers", "*") or doubts.about(*_MESH):
        return
    yield from _several_providers(spec)
    if mesh := mesh_of(spec):
        yield from clashing_keys(spec)
        yield from () if doubts.about("network", "pods") else _ranges(spec, mesh)
    elif not any(doubts.about("pools", name, "provider") for name in spec.pools):
        named = ((*path, "mesh_endpoint") for path, _, host in hosts_of(spec) if host.mesh_endpoint is not None)
        yield from (Fault(path, "There is no mesh.", "Remove it, or set network.mesh: true.") for path in named)


def _several_providers(spec: ClusterSpec) -> Iterator[Fault]:
    used = providers_in_use(spec)
    if len(used) < 2:
        return
    clouds = [name for name, provider in used.items() if provider.type != "static"]
    if any(provider.type == "local" for provider in used.values()):
        message = f"local machines cannot be reached from another provider's ({listed(used)})."
        yield Fault(("pools",), message, "Put all pools on local, or none.")
        return
    if clouds and spec.network.mesh is False:
        yield Fault(_MESH, f"Only a mesh joins the machines of {listed(used)}.", "Remove it.")
    for name in [name for name, provider in used.items() if provider.nat][1:]:
        yield Fault(("providers", name, "nat"), "A cluster has one NAT router at most.", "Remove it.", in_key=True)
    if clouds[1:] and spec.firewall and spec.firewall.existing:
        yield Fault(
            ("firewall", "existing"), f"One id cannot name a firewall at each of {listed(clouds)}.", "Remove it."
        )
    for key in (key for key, balancer in (spec.balancers or {}).items() if not balancer.pool):
        if len(behind := providers_behind(spec, key)) > 1:
            message = f"A cloud's balancer reaches only that cloud's nodes, and these are on {listed(sorted(behind))}."
            yield Fault(("balancers", key), message, "Give it a pool of role balancer.")


def clashing_keys(spec: ClusterSpec) -> Iterator[Fault]:
    for name in (name for name, pool in spec.pools.items() if pool.autoscale):
        message = "This release does not support autoscale together with the mesh."
        yield Fault(("pools", name, "autoscale"), message, "Use count.", in_key=True)
    if spec.network.wireguard:
        yield Fault(("network", "wireguard"), "The mesh encrypts the pods' packets already.", "Remove it.")
    if spec.api.floating_address:
        message = "A floating address cannot move within a mesh."
        yield Fault(("api", "floating_address"), message, "Use api.balancer with a pool, or api.address.")
    if spec.kubernetes.is_guest:
        message = "Another cluster's nodes cannot be in this one's mesh."
        yield Fault(("kubernetes", "rke2", "join"), message, "Keep to one provider, without network.mesh.")


def _ranges(spec: ClusterSpec, mesh: Mesh) -> Iterator[Fault]:
    families = {ip_network(text).version for text in spec.network.pods}
    path = (*_MESH, "range")
    if 4 not in families:
        yield Fault(("network", "pods"), "A mesh cannot have IPv6 alone.", "Add an IPv4 range for dual stack.")
    for text in (text for text in mesh.range or () if ip_network(text).version not in families):
        yield Fault(path, f"network.pods has no IPv{ip_network(text).version} range.", f"Remove {text}.")
    # Its own two ends, and a spare for each pool's next successor.
    needed = sum(size_of(pool) + 1 for pool in spec.pools.values()) + 2
    for own in map(ip_network, mesh_ranges(spec, mesh)):
        if own.num_addresses < needed:
            yield Fault(path, f"{own} is too small for the nodes and their successors.", "Set a larger range.")
        for where, text in _other_ranges(spec):
            if own.overlaps(ip_network(text)):
                fix = "Set network.mesh.range to a range of its own."
                yield Fault(path if mesh.range else where, f"The mesh, {own}, overlaps {dotted(where)} ({text}).", fix)


def _other_ranges(spec: ClusterSpec) -> Iterator[tuple[KeyPath, str]]:
    yield from (
        (("network", key), text) for key in ("pods", "services", "nodes") for text in getattr(spec.network, key)
    )
    for name, provider in providers_in_use(spec).items():
        is_usual = has_usual_range(provider)
        ranges = (provider.network and provider.network.range) or (USUAL_RANGE,) * is_usual
        yield from ((("providers", name, "network", "range")[: 4 - 2 * is_usual], text) for text in ranges)
    for path, _, host in hosts_of(spec):
        yield from (((*path, "node_address"), text) for text in host.node_address or ())
        yield from [((*path, "address"), host.address)] * is_ip(host.address)
