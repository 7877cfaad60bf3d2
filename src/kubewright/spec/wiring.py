"""What a cluster's add-ons need of its nodes, its distribution and its provider."""

from dataclasses import dataclass

from kubewright.spec.addons import surroundings_of
from kubewright.spec.catalogue import rke2_networks
from kubewright.spec.catalogue.network import lacks_kube_proxy
from kubewright.spec.cloud_keys import FirewallRule
from kubewright.spec.model import ClusterSpec
from kubewright.spec.rke2_keys import SUPERVISOR_PORT


@dataclass(frozen=True, kw_only=True)
class Wiring:
    network: str | None  # The add-on that is the pod network.
    bundled_network: str | None  # The one of RKE2's own that is.
    cloud_controller: str | None
    has_built_in_flannel: bool
    replaces_kube_proxy: bool
    upgrades_itself: bool  # A controller in the cluster moves the nodes' version.
    host_programs: tuple[str, ...]
    node_ports: tuple[tuple[str, int], ...]
    supervisor_port: int | None  # Where nodes join, if not at the API's port.
    firewall: tuple[FirewallRule, ...]


def wiring_of(spec: ClusterSpec) -> Wiring:
    cluster = surroundings_of(spec)
    addons = cluster.addons.values()
    by_role = {addon.role: addon.name for addon in addons}
    is_rke2 = cluster.distribution == "rke2"
    bundled_network = rke2_networks.chosen(cluster)
    ports = {*rke2_networks.node_ports(cluster), *(port for addon in addons for port in addon.node_ports(cluster))}
    return Wiring(
        network=by_role.get("network"),
        bundled_network=bundled_network,
        cloud_controller=by_role.get("cloud-controller"),
        has_built_in_flannel=cluster.plugin == "flannel" and "network" not in by_role and not is_rke2,
        replaces_kube_proxy=any(addon.replaces_kube_proxy() for addon in addons)
        or (bundled_network == "cilium" and lacks_kube_proxy(cluster)),
        upgrades_itself="system-upgrade-controller" in cluster.addons,
        host_programs=tuple(sorted({program for addon in addons for program in addon.host_programs})),
        node_ports=tuple(sorted(ports | {("tcp", SUPERVISOR_PORT)} if is_rke2 else ports)),
        supervisor_port=SUPERVISOR_PORT if is_rke2 else None,
        firewall=tuple(rule for addon in addons for rule in addon.firewall(cluster).values()),
    )
