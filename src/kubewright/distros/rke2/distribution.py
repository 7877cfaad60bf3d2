"""What makes a cluster RKE2's: a supervisor on a port of its own, static pods, and charts for all else."""

from collections.abc import Sequence
from typing import Any

from kubewright.distros.base import Layout, Part
from kubewright.distros.rancher import config as shared
from kubewright.distros.rancher import host
from kubewright.distros.rancher.config import Settings
from kubewright.distros.rancher.distribution import Rancher
from kubewright.distros.rke2 import config, installing, preparing
from kubewright.distros.rke2.config import RKE2
from kubewright.hosts.batch import Batch, Component, File, sh
from kubewright.hosts.facts import Facts
from kubewright.hosts.session import script
from kubewright.spec import rke2_keys
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.spec.values import API_PORT
from kubewright.tools.upstream import ETCD_TOOLS

KUBELETS_LOGIN = f"{RKE2.data}/agent/kubelet.kubeconfig"
# RKE2's jobs have to pull and install a chart first.
_CHART_SECONDS = 420


class Rke2(Rancher):
    worker_kubectl: tuple[str, ...] = (f"{RKE2.data}/bin/kubectl", "--kubeconfig", KUBELETS_LOGIN)
    login = f"{RKE2.folder}/rke2.yaml"
    before_entry = ("label_files",)

    def __init__(self, keys: rke2_keys.Rke2 | None = None) -> None:
        own = {name: script(f"{name}.sh", __package__) for name in ("api", "node", "clean")}
        self._keys = keys or rke2_keys.Rke2()
        seconds = f"START_SECONDS={self._keys.start_timeout}\n"
        node = seconds + RKE2.script("node.sh") + RKE2.script("restarts.sh") + own["node"]
        super().__init__(RKE2, kube=f"KUBE_LOGIN={self.login}\n{own['api']}", node=node, clean=own["clean"])

    def agreed(self, layout: Layout) -> Settings:
        return config.agreed(layout)

    def lasting(self, layout: Layout, node: Node) -> Settings:
        return config.lasting(layout, node)

    def way_in(self, layout: Layout, node: Node, *, founds: bool) -> Settings:
        return shared.way_in(RKE2, layout, node, founds=founds)

    def beside(self, layout: Layout, node: Node) -> list[File]:
        return [*super().beside(layout, node), *(config.server_files(layout) if node.is_control_plane else ())]

    def fixed_settings(self, spec: ClusterSpec) -> dict[str, tuple[Any, str]]:
        keys = spec.kubernetes.rke2 or rke2_keys.Rke2()
        method = "rpm" if keys.method == "rpm" else "tar or image"
        return super().fixed_settings(spec) | {
            "kubernetes.rke2.method": (method, "The package manager would own a program that it no longer runs."),
            "kubernetes.rke2.join": ("set" if keys.join else None, "The nodes would belong to another cluster."),
        }

    def ports(self, node: Node) -> Sequence[int]:
        servers = (RKE2.join_port, 2379, 2380, 2381, 2382, 10257, 10258, 10259) if node.is_control_plane else ()
        return (API_PORT, 6444, 10248, 10249, 10250, 10256, *servers)

    def facts_script(self) -> str:
        return script("facts.sh", __package__) + super().facts_script()

    def has_leftovers(self, facts: Facts) -> bool:
        """The folder itself tells nothing, since the user may put manifests in it."""
        return bool(facts.sections.get("begun"))

    def packages(self, layout: Layout) -> Sequence[str]:
        return ("curl", "tar", "gzip", "iptables")

    def software(self, layout: Layout, node: Node, architecture: str) -> Sequence[Component]:
        tools = [host.etcd_tools(layout, architecture)] if node.is_control_plane else []
        return [installing.program(layout, node, architecture), *tools]

    def components(self, layout: Layout, node: Node) -> Sequence[Component]:
        return [preparing.system(layout), preparing.profile(layout, node), preparing.service(layout, node)]

    def renew_control_plane(self, name: str) -> Batch:
        return Batch(f"{super().renew_control_plane(name).script}\nawait_renewal")

    def stage(self, layout: Layout, node: Node, architecture: str) -> Batch:
        tools = [host.fetch_etcd_tools(layout, architecture)] if node.is_control_plane else []
        return Batch("\n".join([installing.stage(layout, node, architecture), *tools]))

    def _try_release(self, layout: Layout, node: Node) -> str:
        method = config.own_keys(layout).method
        if method == "image":  # The user has replaced the program, so there is no old one to go back to.
            return "restart_or_fail\nrm -r $TRIAL\n" + "wait_for_etcd" * node.is_control_plane
        with_packages = f"{installing.rpm_functions(layout, node)}\n" if method == "rpm" else ""
        return with_packages + super()._try_release(layout, node)

    def dns_part(self, layout: Layout) -> Part:
        """Its own autoscaler decides how many pods there are."""
        wait = sh("wait_until", _CHART_SECONDS, "kube", "-n", "kube-system", "get", f"deployment/{RKE2.dns_deployment}")
        fix = "See its job: kubectl -n kube-system logs job/helm-install-rke2-coredns"
        failure = sh("fail", f"RKE2 has not installed cluster DNS after {_CHART_SECONDS} s.", fix)
        return Part("dns", "wait for RKE2 to install cluster DNS", Batch(f"{wait} || {failure}"), frozenset())

    def wait_for_node(self, layout: Layout, node: Node, *, upgraded: bool = False) -> str:
        network = sh("wait_until", _CHART_SECONDS, "node_is_ready", node.name)
        return f"{network} >/dev/null || true\n{super().wait_for_node(layout, node, upgraded=upgraded)}"

    def erase(self, *, for_good: bool) -> Batch:
        if not for_good:
            return super().erase(for_good=False)
        folders = (RKE2.folder, "/etc/rancher/node", "/run/k3s", "/run/kubewright-kubectl", ETCD_TOOLS)
        return Batch(f"{self._clean}\n{sh('clean_rke2_host', *folders)}")
