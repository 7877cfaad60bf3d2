"""Mistakes that several clouds' files can have alike. Each cloud's own checks call those that apply to it."""

from collections.abc import Iterator
from ipaddress import ip_network

from kubewright.spec.cloud_keys import Server
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, servers_of
from kubewright.spec.problems import Doubts, Fault, KeyPath


def sound_servers(spec: ClusterSpec, doubts: Doubts) -> Iterator[tuple[KeyPath, Server]]:
    """Those of which no key was set aside."""
    for path, server in servers_of(spec):
        if not (doubts.about(*path[:2], "*") or doubts.about(*path, "*")):
            yield path, server


def written_servers(spec: ClusterSpec) -> Iterator[tuple[KeyPath, Server]]:
    """With nothing inherited, so that a fault is told once and where it was typed."""
    for name, pool in spec.pools.items():
        yield ("pools", name), pool
        for key, node in (pool.nodes or {}).items():
            yield ("pools", name, "nodes", key), node


def overlap_faults(spec: ClusterSpec, machines: str) -> Iterator[Fault]:
    """For a range that the file leaves unsaid. One that it names is checked with all its others."""
    for key in ("pods", "services"):
        if any(ip_network(text).overlaps(ip_network(machines)) for text in getattr(spec.network, key)):
            yield Fault(("network", key), f"This overlaps the machines' network, {machines}.", "Move one of them.")


def volume_faults(spec: ClusterSpec, path: KeyPath, server: Server) -> Iterator[Fault]:
    volumes = (server.volumes or {}).values()
    if volumes and spec.pools[str(path[1])].max_surge:
        yield Fault((*path[:2], "max_surge"), "A node hands its volumes on, so it has to leave first.", "Remove it.")
    if len({volume.mount for volume in volumes}) < len(volumes):
        yield Fault((*path, "volumes"), "Each volume needs a place of its own.", "Change a mount.")


def no_balancer_faults(spec: ClusterSpec, cloud: str) -> Iterator[Fault]:
    for key in spec.balancers or ():
        fix = "Add a pool with role: balancer, and name it here as pool."
        yield Fault(("balancers", key), f"This release makes no load balancers of {cloud}'s.", fix)


def no_ipv6_faults(spec: ClusterSpec, cloud: str) -> Iterator[Fault]:
    if not mesh_of(spec) and any(":" in text for text in spec.network.pods):
        yield Fault(("network", "pods"), f"{cloud}'s machines have only IPv4 here.", "Use that, or set network.mesh.")
    if spec.ssh.allow and all(":" in text for text in spec.ssh.allow):
        message = f"{cloud}'s machines have only IPv4, so this lets nobody in."
        yield Fault(("ssh", "allow"), message, "Add such a range.")
