"""Settles each node's place in the mesh: its address, which never moves, and where the others find it."""

from collections.abc import Iterator, Mapping
from ipaddress import ip_address, ip_network

from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.roster import Roster
from kubewright.errors import KubewrightError
from kubewright.hosts import addresses
from kubewright.hosts.facts import Facts, Link
from kubewright.hosts.mesh import LINK
from kubewright.spec.mesh_checks import expected_mtu, mesh_ranges
from kubewright.spec.mesh_keys import OVERHEAD, Mesh, split_endpoint
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.spec.values import is_ip, with_port
from kubewright.store.records import MeshRecord, NodeRecord


def mesh_addresses(spec: ClusterSpec, mesh: Mesh, roster: Roster, seen: Observation) -> dict[str, tuple[str, ...]]:
    """A new node takes the lowest that is free, also in etcd's memory."""
    chosen = {name: node.node_addresses for name, node in seen.record.nodes.items()} if seen.record else {}
    taken = {*(own[0] for own in chosen.values()), *(member.address for member in seen.etcd or ())}
    networks = [ip_network(text) for text in mesh_ranges(spec, mesh)]
    indexes = range(1, min(network.num_addresses for network in networks) - 1)
    free = (x for index in indexes if (x := tuple(str(network[index]) for network in networks))[0] not in taken)
    for node in (node for node in roster.staying if node.name not in chosen):
        if not chosen.setdefault(node.name, next(free, ())):
            raise KubewrightError(f"The mesh has no address left for {node.name}.", fix="Remove nodes first.")
    return chosen


def in_mesh(
    spec: ClusterSpec, mesh: Mesh, roster: Roster, seen: Observation, private: Mapping[str, tuple[str, ...]]
) -> tuple[MeshRecord, dict[str, dict[str, object]]]:
    """With more fields of the nodes' records. What cannot be seen stays as it was, so no peer changes over it."""
    before = seen.record.nodes if seen.record else {}
    usual = expected_mtu(spec, mesh.model_copy(update={"mtu": None})) + OVERHEAD
    mtus = [usual, seen.record.mesh.link_mtu if seen.record and seen.record.mesh else usual]
    fields: dict[str, dict[str, object]] = {}
    for node in (*roster.staying, *roster.leaving):
        old = before.get(node.name)
        facts = seen.facts.get(node.name)
        own = fields[node.name] = _kept(old)
        if facts or node.name in roster.gone:
            own["mesh_key"] = facts.sections.get("mesh_key", "") if facts else ""
    for node in roster.staying:
        own = fields[node.name]
        facts = seen.facts.get(node.name)
        own["provider"] = node.provider
        if node.address is None:
            is_public = (
                spec.providers[node.provider].type == "hetzner" and spec.providers[node.provider].network is False
            )
            own |= {"private_addresses": private[node.name], "segment": "" if is_public else node.provider}
            continue
        if node.name not in seen.unseen:
            own["mesh_endpoint"] = _endpoint(node, seen.real_hosts.get(node.name, node.address), mesh.port)
        if facts:
            link = _private_link(spec, node, facts, seen.real_hosts[node.name])
            own["private_addresses"] = (link.address,) if link else ()
            own["segment"] = f"{node.provider} {_segment(spec, link)}" if link else ""
            mtus += (x.mtu for x in facts.links if x == link or x.is_default)
    record = MeshRecord(
        ranges=mesh_ranges(spec, mesh), port=mesh.port, mtu=mesh.mtu or min(mtus) - OVERHEAD, link_mtu=min(mtus)
    )
    return record, fields


def _kept(old: NodeRecord | None) -> dict[str, object]:
    return (
        old.model_dump(include={"provider", "private_addresses", "segment", "mesh_key", "mesh_endpoint"}) if old else {}
    )


def _private_link(spec: ClusterSpec, node: Node, facts: Facts, ssh_address: str) -> Link | None:
    """It may change, as by DHCP. A host with none that is clear is reached at its endpoint alone."""
    links = [link for link in facts.links if link.interface != LINK]
    family = ip_address(node.node_address[0]).version if node.node_address else 4
    try:
        return addresses.choose(
            node.name,
            links,
            family,
            given=node.node_address,
            declared=spec.network.nodes,
            ssh_address=ssh_address,
            unusable=(),
        )
    except KubewrightError:
        if node.node_address:
            raise
        return None


def _segment(spec: ClusterSpec, link: Link) -> str:
    return next((text for text in spec.network.nodes if addresses.within(link.address, [text])), link.network)


def _endpoint(node: Node, ssh_address: str, port: int) -> str | None:
    if node.mesh_endpoint:
        host, given = split_endpoint(node.mesh_endpoint)
        return with_port(host, int(given or port))
    is_forwarded = ssh_address == "localhost" or (is_ip(ssh_address) and ip_address(ssh_address).is_loopback)
    return None if node.mesh_endpoint is False or node.ssh.bastion or is_forwarded else with_port(ssh_address, port)


def overlaps(spec: ClusterSpec, mesh: Mesh, seen: Observation) -> Iterator[KubewrightError]:
    ranges = {"pods": spec.network.pods, "services": spec.network.services, "mesh.range": mesh_ranges(spec, mesh)}
    for name, facts in seen.facts.items():
        yield from addresses.overlaps(name, facts, ranges)
