"""What makes a cluster k3s's: one program that holds everything."""

from collections.abc import Sequence
from dataclasses import replace

from kubewright.distros.base import Layout, Part
from kubewright.distros.k3s import config
from kubewright.distros.k3s.config import K3S
from kubewright.distros.rancher import host
from kubewright.distros.rancher.config import Settings, bundled
from kubewright.distros.rancher.distribution import Rancher
from kubewright.hosts import system
from kubewright.hosts.batch import Batch, Component, sh
from kubewright.hosts.facts import Facts
from kubewright.hosts.session import script
from kubewright.spec.nodes import CONTROL_PLANE_TAINT, Node, nodes_of
from kubewright.spec.values import API_PORT
from kubewright.tools import upstream

_CNI_PLUGINS = ("bridge", "host-local", "loopback", "portmap")


class K3s(Rancher):
    worker_kubectl: tuple[str, ...] = ("k3s", "kubectl", "--kubeconfig", f"{K3S.data}/agent/kubelet.kubeconfig")

    def __init__(self) -> None:
        node = "\n".join([K3S.script("node.sh"), script("policy_rules.sh", __package__), K3S.script("restarts.sh")])
        super().__init__(K3S, kube=script("api.sh", __package__), node=node, clean=script("clean.sh", __package__))

    def agreed(self, layout: Layout) -> Settings:
        return config.agreed(layout)

    def lasting(self, layout: Layout, node: Node) -> Settings:
        return config.lasting(layout, node)

    def way_in(self, layout: Layout, node: Node, *, founds: bool) -> Settings:
        return config.way_in(layout, node, founds=founds)

    def ports(self, node: Node) -> Sequence[int]:
        control_plane = (API_PORT, 2379, 2380, 2381, 2382, 10257, 10258, 10259) if node.is_control_plane else ()
        return (6444, 10248, 10249, 10250, 10256, *control_plane)

    def packages(self, layout: Layout) -> Sequence[str]:
        return ("curl", "tar", "gzip", "iptables", *["nft"] * (layout.record.plugin == "routes"))

    def software(self, layout: Layout, node: Node, architecture: str) -> Sequence[Component]:
        release, mirror = layout.record.release, layout.mirror
        download = upstream.k3s_program(release, architecture)
        program = system.downloaded("kubernetes", [download], [download.target], release, mirror)
        links = {f"/usr/local/bin/{name}": "k3s" for name in ("kubectl", "crictl")}
        if not layout.wiring.has_built_in_flannel:
            # Without flannel, k3s's containerd looks in the usual place, and k3s keeps its own plugins elsewhere.
            links |= {f"/opt/cni/bin/{name}": f"{K3S.data}/data/cni/{name}" for name in _CNI_PLUGINS}
        tools = [host.etcd_tools(layout, architecture)] if node.is_control_plane else []
        return [host.with_links(program, links), *tools]

    def components(self, layout: Layout, node: Node) -> Sequence[Component]:
        return [host.service(K3S, layout, node)]

    def has_leftovers(self, facts: Facts) -> bool:
        return f"{K3S.data}/server" in facts.occupants

    def stage(self, layout: Layout, node: Node, architecture: str) -> Batch:
        release, mirror = layout.record.release, layout.mirror
        staged = replace(upstream.k3s_program(release, architecture), target=host.staged_program(K3S, layout))
        tools = [host.fetch_etcd_tools(layout, architecture)] if node.is_control_plane else []
        return Batch("\n".join([system.download_script([staged], release, mirror), *tools]))

    def dns_part(self, layout: Layout) -> Part:
        # k3s has a second pod wait for a second node that takes it.
        pods = min(2, sum(set(x.taints) <= {CONTROL_PLANE_TAINT} for x in nodes_of(layout.spec))) or 1
        return Part("dns", "spread cluster DNS", Batch(sh("spread_dns", pods)), frozenset(), str(pods))

    def _after_settings(self, layout: Layout) -> list[str]:
        return ["drop_policy_rules"] * (not bundled(layout.spec, layout.wiring).network_policy)
