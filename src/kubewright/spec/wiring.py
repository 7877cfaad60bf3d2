"""What a cluster's add-ons need of its nodes, its distribution and its provider."""

from dataclasses import dataclass

from kubewright.spec.addons import surroundings_of
from kubewright.spec.cloud_keys import FirewallRule
from kubewright.spec.model import ClusterSpec


@dataclass(frozen=True, kw_only=True)
class Wiring:
    network: str | None  # The add-on that is the pod network.
    cloud_controller: str | None
    has_built_in_flannel: bool
    replaces_kube_proxy: bool
    upgrades_itself: bool  # A controller in the cluster moves the nodes' version.
    host_programs: tuple[str, ...]
    node_ports: tuple[tuple[str, int], ...]
    firewall: tuple[FirewallRule, ...]


def wiring_of(spec: ClusterSpec) -> Wiring:
    cluster = surroundings_of(spec)
    addons = cluster.addons.values()
    by_role = {addon.role: addon.name for addon in addons}
    return Wiring(
        network=by_role.get("network"),
        cloud_controller=by_role.get("cloud-controller"),
        has_built_in_flannel=cluster.plugin == "flannel" and "network" not in by_role,
        replaces_kube_proxy=any(addon.replaces_kube_proxy() for addon in addons),
        upgrades_itself="system-upgrade-controller" in cluster.addons,
        host_programs=tuple(sorted({program for addon in addons for program in addon.host_programs})),
        node_ports=tuple(sorted({port for addon in addons for port in addon.node_ports(cluster)})),
        firewall=tuple(rule for addon in addons for rule in addon.firewall(cluster).values()),
    )
