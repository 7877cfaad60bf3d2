"""The files and scripts that make a kubeadm cluster."""

import functools
import json
from collections.abc import Mapping, Sequence

from kubewright.distros import flannel
from kubewright.distros.base import ApiView, Credentials, Layout, Part
from kubewright.distros.kubeadm import config, pki
from kubewright.hosts import containerd
from kubewright.hosts.api_address import API_PORT, PROXY_PORT
from kubewright.hosts.batch import STATE, Batch, Component, File, batch, digest, sh, unit
from kubewright.hosts.session import script
from kubewright.spec.nodes import Node
from kubewright.spec.passthrough import overlay
from kubewright.spec.writing import to_yaml

_CONFIG = f"{STATE}/kubeadm.yaml"
_KUBELET = (
    "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env",
    "ExecStart=/usr/local/bin/kubelet --config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf"
    " --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf $KUBELET_KUBEADM_ARGS",
    "Restart=always",
    "RestartSec=1",
)


def _script(name: str) -> str:
    return script(name, __package__)


def _yaml(*documents: object) -> str:
    return "---\n".join(_yaml_of_json(json.dumps(document)) for document in documents)


@functools.lru_cache(maxsize=512)
def _yaml_of_json(text: str) -> str:
    """Writing YAML is most of a plan's work, and nodes share most of their documents."""
    return to_yaml(json.loads(text))


class Kubeadm:
    def new_secrets(self) -> dict[str, str]:
        return pki.generate()

    def placeholder_secrets(self) -> dict[str, str]:
        return {name: f"<secret {name}>" for name in pki.NAMES}

    def admin(self, secrets: Mapping[str, str]) -> Credentials:
        return pki.admin(secrets)

    def ports(self, node: Node) -> Sequence[int]:
        control_plane = (API_PORT, 2379, 2380, 2381, 10257, 10259) if node.is_control_plane else ()
        return (PROXY_PORT, 10248, 10249, 10250, 10256, *control_plane)

    def facts_script(self) -> str:
        return _script("api.sh") + _script("facts.sh")

    def read_api(self, sections: Mapping[str, str]) -> ApiView | None:
        names = {name.replace(".apps/", "/") for name in sections.get("names", "").split()}
        if "whole" not in names:
            return None
        items = json.loads(sections["objects"])["items"]
        by_name = {f"{item['kind'].lower()}/{item['metadata']['name']}": item for item in items}
        nodes = {item["metadata"]["name"]: item for item in items if item["kind"] == "Node"}
        dns_replicas = by_name.get("deployment/coredns", {}).get("status", {}).get("availableReplicas", 0)
        return ApiView(nodes, frozenset(by_name.keys() | names), dns_replicas)

    def api_complaint(self, sections: Mapping[str, str]) -> str | None:
        answer = sections.get("readyz", "it has no API server")
        return None if answer == "ok" else answer

    def components(self, layout: Layout, node: Node) -> Sequence[Component]:
        version = layout.record.release.containerd
        systemd = config.kubelet(layout, node)["cgroupDriver"] == "systemd"
        ours = containerd.config(version, config.pause_image(layout), systemd_cgroups=systemd)
        ours = overlay(ours, config.for_machines(layout.traits).get("containerd", {}))
        users = overlay({}, *(layer.get("containerd", {}) for layer in (layout.spec.kubernetes.config, node.config)))
        condition = "ConditionPathExists=/var/lib/kubelet/config.yaml"
        kubelet = unit("kubelet", "Kubernetes node agent", *_KUBELET, after="containerd.service", more=condition)
        start = "mkdir -p /etc/kubernetes/manifests\nstart_unit kubelet"
        return [
            containerd.registries(layout.spec.kubernetes.registries),
            containerd.service(version, ours, users),
            Component("kubelet", (kubelet,), start, "systemctl -q is-active kubelet"),
        ]

    def membership(self, layout: Layout, node: Node) -> str:
        return digest("".join(file.content for file in self._settings(layout, node)))

    def rehearse(self, layout: Layout, node: Node) -> Batch:
        return batch(self._settings(layout, node), _script("node.sh"), "rehearse")

    def found(self, layout: Layout, node: Node) -> Batch:
        etcd = _yaml(config.init(layout, node), config.cluster_with_members(layout))
        files = [
            *self._settings(layout, node),
            File(f"{STATE}/kubeadm-etcd.yaml", etcd, 0o600),
            File(f"{config.ENCRYPTION}/config.yaml", _yaml(config.encryption(layout)), 0o600),
            *(
                File(f"/etc/kubernetes/pki/{name}", layout.secrets[name], 0o600 if name.endswith(".key") else 0o644)
                for name in pki.FILES
            ),
        ]
        return batch(files, _script("node.sh"), sh("found", self.membership(layout, node)))

    def join(self, layout: Layout, node: Node) -> Batch:
        files = [*self._settings(layout, node), File(config.DISCOVERY, _yaml(config.discovery(layout)))]
        return batch(files, _script("node.sh"), sh("join", self.membership(layout, node)))

    def parts(self, layout: Layout) -> Sequence[Part]:
        settings = config.cluster(layout)
        phase = f"kubeadm init phase {{}} --config {_CONFIG}".format
        token = f"secret/bootstrap-token-{layout.secrets['join-token'].partition('.')[0]}"
        publish = batch((), phase("upload-config kubeadm"), phase("bootstrap-token --skip-token-print"))
        parts = [
            Part("settings", "publish the cluster's settings", publish, frozenset({"configmap/kubeadm-config", token}))
        ]
        if not settings.get("proxy", {}).get("disabled"):
            install = batch((), phase("addon kube-proxy"))
            parts.append(Part("kube-proxy", "install kube-proxy", install, frozenset({"daemonset/kube-proxy"})))
        if layout.record.plugin == "flannel":
            manifest = File(f"{STATE}/flannel.yaml", _yaml(*flannel.objects(layout.spec.network.pods)))
            install = batch([manifest], sh("kube", "apply", "-f", manifest.path))
            objects = frozenset({f"daemonset/{flannel.DAEMON_SET}"})
            parts.append(Part("flannel", f"install flannel {flannel.RELEASE}", install, objects))
        if not settings.get("dns", {}).get("disabled"):
            corefile = config.old_corefile(layout)
            files = [File(f"{STATE}/corefile.yaml", _yaml(corefile))] if corefile else []
            install = batch(files, *(sh("kube", "apply", "-f", file.path) for file in files), phase("addon coredns"))
            parts.append(Part("dns", "install cluster DNS", install, frozenset({"deployment/coredns"})))
        return parts

    def api_script(self, body: str) -> str:
        return f"{_script('api.sh')}\nwait_for_api\n{body}"

    def wait_for_node(self, layout: Layout, node: Node) -> str:
        apps = ["kube-proxy"] * (not config.cluster(layout).get("proxy", {}).get("disabled"))
        return sh("wait_for_node", node.name, *apps, *["flannel"] * (layout.record.plugin == "flannel"))

    def wait_for_dns(self) -> str:
        return "wait_for_dns"

    def data_folders(self) -> Sequence[str]:
        return ("/etc/kubernetes", "/var/lib/etcd", "/run/kubewright-kubectl")

    def _settings(self, layout: Layout, node: Node) -> list[File]:
        if node.is_control_plane:
            shared = (config.cluster(layout), config.kubelet(layout), config.kube_proxy(layout))
            text = _yaml(config.init(layout, node), *shared)
        else:
            text = _yaml(config.join(layout, node))
        # The cluster has one kubelet configuration. A pool's own reaches its nodes as a patch.
        patch = json.dumps(node.config.get("KubeletConfiguration", {}), indent=2) + "\n"
        return [File(_CONFIG, text, 0o600), File(f"{config.PATCHES}/kubeletconfiguration+merge.json", patch)]
