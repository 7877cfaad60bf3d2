"""All that kubewright keeps on one node, in the order in which it is applied."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from ipaddress import ip_network

from kubewright.airgap.contents import system_name
from kubewright.backups import timer
from kubewright.backups.archive import SEED_SECRET
from kubewright.cluster.planning.allocation import families
from kubewright.digests import digest
from kubewright.distros import proxy
from kubewright.distros.base import Distribution, Layout
from kubewright.hosts import api_address, balancer, cloud_duties, mesh, routes, system, tuning
from kubewright.hosts.batch import Component
from kubewright.hosts.facts import Facts, Link
from kubewright.hosts.preflight import family_of
from kubewright.hosts.way_out import WayOut
from kubewright.spec.balancer_pools import Served, ports_of
from kubewright.spec.hetzner_checks import has_only_ipv6
from kubewright.spec.nodes import Node

NEW_SETTINGS = "has new settings"
# What RKE2's preparation installs where it finds AppArmor or SELinux on, by family.
_OF_RKE2 = {
    "debian": ("apparmor_parser:apparmor",),
    "suse": ("apparmor_parser:apparmor-parser", "restorecond:restorecond"),
}


@dataclass(frozen=True)
class Machine:
    """The few facts that a node's files depend on. The defaults are those of a `local` machine."""

    family: str = "debian"
    architecture: str = ""
    interface: str = "eth0"
    mtu: int = 1500
    is_immutable: bool = False
    has_ipv6: bool = True
    system: str = ""  # Like "debian 12". Empty for one that does not run yet.
    installed: frozenset[str] = field(default=frozenset(), repr=False)  # Looked at only where there is a bundle.

    @classmethod
    def of(cls, facts: Facts | None, address: str, architectures: Collection[str] = ()) -> "Machine":
        """For one that does not run yet, a guess. A cloud's machine gets its steps anew once it does."""
        if facts is None:
            return cls(architecture=min(architectures, default=""))
        link = next((link for link in facts.links if link.address == address), Link(cls.interface, address, ""))
        return cls(
            family=family_of(facts.system) or "",
            architecture=facts.architecture,
            interface=link.interface,
            mtu=link.mtu,
            is_immutable="immutable" in facts.traits,
            has_ipv6="no-ipv6" not in facts.traits,
            system=system_name(facts.system.id, facts.system.version, family_of(facts.system)),
            installed=frozenset(facts.sections.get("installed", "").split()),
        )


def way_out(layout: Layout) -> WayOut:
    return WayOut(proxy.variables(layout), is_bundled=layout.spec.kubernetes.install.bundle is not None)


def of_system(layout: Layout, node: Node, machine: Machine) -> list[Component]:
    """The operating system's own. The way out comes first, and the user's commands see the volumes."""
    own = layout.record.nodes[node.name]
    volumes = node.server.volumes or {}
    # With no IPv4 route at all, a packet for a service would be refused before kube-proxy's rules see it.
    is_routed = own.is_behind_gateway or has_only_ipv6(layout.spec.providers[node.provider], node.server)
    route = [cloud_duties.default_route(str(ip_network(layout.record.machine_ranges[0])[1]))] if is_routed else []
    programs = () if node.is_balancer else layout.wiring.host_programs
    authority = proxy.authority(layout)
    programs = tuple(sorted({*programs, *["iscsiadm"] * bool(node.os.iscsi)}))
    wanted = [
        *route,
        *([tuning.authority(authority)] if authority else []),
        *(cloud_duties.volume(key, own.disks[key], x.mount, x.filesystem, x.size) for key, x in volumes.items()),
        *([cloud_duties.floating_ip(own.floating_ip)] if own.floating_ip else []),
        *tuning.components(node.os, family=machine.family, is_immutable=machine.is_immutable, user=own.ssh.user),
        *([tuning.host_programs(programs, machine.family)] if programs else []),
    ]
    return way_out(layout).of(wanted)


def mesh_key(layout: Layout, machine: Machine) -> list[Component]:
    wait = layout.spec.kubernetes.install.package_wait
    is_built_in = bool(layout.traits.built_in)
    return way_out(layout).of([mesh.keys(machine.family, wait, is_built_in=is_built_in)] if layout.record.mesh else [])


def after_join(layout: Layout, node: Node) -> list[Component]:
    return way_out(layout).of(tuning.after_join(node.os))


def software(layout: Layout, node: Node, machine: Machine, distribution: Distribution) -> list[Component]:
    if layout.traits.built_in or node.is_balancer:
        return []
    keepalived = node.is_control_plane and bool(layout.spec.api.floating_address)
    programs = [*distribution.packages(layout), *["keepalived"] * keepalived]
    packages = system.packages(machine.family, layout.spec.kubernetes.install.package_wait, programs)
    own = distribution.software(layout, node, machine.architecture)
    return way_out(layout).of([*[packages] * (not machine.is_immutable), *own])


def services(layout: Layout, node: Node, machine: Machine, distribution: Distribution) -> list[Component]:
    if node.is_balancer:
        return way_out(layout).of(tuning.before_start(node.os))
    own = distribution.components(layout, node)
    own = [replace(x, packages=_OF_RKE2.get(machine.family, ())) if x.name == "rke2-system" else x for x in own]
    wanted = [
        system.kernel(families(layout.spec)),
        *network(layout, node, machine, distribution),
        *own,
        *_timer(layout, node, distribution),
    ]
    installing = (way_out(layout).of([x])[0] if x.packages else x for x in wanted)
    return [*installing, *way_out(layout).of(tuning.before_start(node.os))]


def _timer(layout: Layout, node: Node, distribution: Distribution) -> Iterator[Component]:
    if node.is_control_plane and (settings := layout.spec.backups) and settings.schedule:
        yield timer.component(
            settings,
            cluster=layout.record.name,
            cluster_id=layout.record.id,
            seed_secret=layout.secrets[SEED_SECRET],
            passphrase=layout.backup_secrets.get("passphrase"),
            credentials=layout.backup_secrets,
            snapshot_command=distribution.snapshot_command(),
            proxy=proxy.lasting_variables(layout),
        )


def network(layout: Layout, node: Node, machine: Machine, distribution: Distribution) -> list[Component]:
    """Those that know the other nodes. They reload without harm."""
    if node.is_balancer:
        return []
    record, own = layout.record, layout.record.nodes[node.name]
    control_planes = {name: member.node_addresses[0] for name, member in layout.routed.control_planes.items()}
    components = [distribution.way_to_api(control_planes, node)]
    components += proxy.current_exceptions(layout, node)
    if record.plugin == "routes":
        others = (member for member in record.nodes.values() if member is not own and member.pod_ranges)
        gateways = {text: via for x in others for text, via in zip(x.pod_ranges, x.node_addresses, strict=True)}
        mtu, link_unit = (record.mesh.mtu, mesh.UNIT) if record.mesh else (machine.mtu, "")
        components.append(routes.pod_routes(own.pod_ranges, gateways, layout.spec.network.pods, mtu, link_unit))
    if (floating := layout.spec.api.floating_address) and node.is_control_plane:
        index = next((i for i, family in enumerate(families(layout.spec)) if (family == 6) == (":" in floating)), 0)
        peers = sorted(x.node_addresses[index] for x in record.control_planes.values() if x is not own)
        components.append(
            api_address.floating(
                floating,
                interface=machine.interface,
                own=own.node_addresses[index],
                peers=peers,
                cluster_id=record.id,
                probe=distribution.api_probe,
            )
        )
    return components


def fronts(layout: Layout, pool: str) -> list[balancer.Front]:
    """The record decides, so a member that cannot be seen stays a target."""
    members = {name: node for name, node in layout.record.nodes.items() if node.joined}

    def targets(served: Served) -> dict[str, str]:
        return {name: x.node_addresses[0] for name, x in members.items() if served.leads_to(x.pool, x.role)}

    return [balancer.Front(x.balancer, x.port, targets(x), x.is_api) for x in ports_of(layout.spec, pool)]


def proxies(layout: Layout, pool: str, machine: Machine) -> list[Component]:
    """Those of a balancer node. Any other pool has none."""
    wait = layout.spec.kubernetes.install.package_wait
    own = balancer.components(fronts(layout, pool), family=machine.family, has_ipv6=machine.has_ipv6, package_wait=wait)
    return way_out(layout).of(own)


def faults(components: list[Component], facts: Facts | None) -> dict[str, str]:
    """Why each component has to be applied, for those that have."""
    found = {}
    for component in components:
        applied, state = facts.components.get(component.name, ("", "missing")) if facts else ("", "missing")
        if state == "missing":
            found[component.name] = "is missing"
        elif applied != digest(component.checksums):
            found[component.name] = NEW_SETTINGS
        elif state != "working":
            found[component.name] = "was edited on the host" if state == "edited" else "is not working"
    return found
