"""kubeadm's configuration: ours, then what the machines call for, then the user's."""

import base64
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from kubewright.distros.base import Layout, kubelet_args
from kubewright.hosts import containerd
from kubewright.hosts.api_address import PROXY_ADDRESS
from kubewright.hosts.batch import STATE
from kubewright.hosts.traits import Traits
from kubewright.spec.dns_names import api_names
from kubewright.spec.nodes import Node
from kubewright.spec.passthrough import overlay
from kubewright.spec.values import API_PORT, split_taint, with_port
from kubewright.tools.upstream import pause_tag

Settings = dict[str, Any]

PATCHES = f"{STATE}/patches"
DISCOVERY = f"{STATE}/discovery.conf"
ENCRYPTION = "/etc/kubernetes/encryption"

_API_VERSIONS = {
    "KubeletConfiguration": "kubelet.config.k8s.io/v1beta1",
    "KubeProxyConfiguration": "kubeproxy.config.k8s.io/v1alpha1",
}


def _arguments(**values: str) -> list[dict[str, str]]:
    return [{"name": name.replace("_", "-"), "value": value} for name, value in values.items()]


def for_machines(traits: Traits) -> Settings:
    """What unusual machines need, in the form of `kubernetes.config`. For a plain server that is nothing."""
    settings: Settings = {}
    if images := traits.built_in:
        cluster = {
            "imageRepository": images.repository,
            "dns": {"imageTag": images.coredns_tag},
            "etcd": {"local": {"imageTag": images.etcd_tag}},
        }
        kubelet = {"imageGCHighThresholdPercent": 100}  # These images cannot be pulled again.
        settings = overlay(settings, {"ClusterConfiguration": cluster, "KubeletConfiguration": kubelet})
    if traits.shares_kernel:
        checks = {"nodeRegistration": {"ignorePreflightErrors": ["SystemVerification", "NumCPU", "Mem"]}}
        conntrack = {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"}
        runtimes = {"runtimes": {"runc": {"privileged_without_host_devices": True}}}
        cri = {"restrict_oom_score_adj": True, "disable_apparmor": True, "containerd": runtimes}
        shared = {
            "InitConfiguration": checks,
            "JoinConfiguration": checks,
            "KubeletConfiguration": {"evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"}},
            "KubeProxyConfiguration": {"mode": "nftables", "conntrack": conntrack},
            "containerd": {"plugins": {containerd.CRI_1: cri}},
        }
        settings = overlay(settings, shared)
    if not traits.pod_cgroups:
        # kubeadm drops an empty enforceNodeAllocatable.
        no_limits = {"cgroupsPerQOS": False, "cpuCFSQuota": False, "enforceNodeAllocatable": ["none"]}
        no_weights = {
            "KubeletConfiguration": {"cgroupDriver": "cgroupfs", **no_limits},
            "containerd": {"plugins": {containerd.CRI_1: {"disable_cgroup": True}}},
        }
        settings = overlay(settings, no_weights)
    return settings


def _layered(kind: str, ours: Settings, layout: Layout, node: Node | None = None) -> Settings:
    layers = (for_machines(layout.traits), layout.spec.kubernetes.config, node.config if node else {})
    header = {"apiVersion": _API_VERSIONS.get(kind, "kubeadm.k8s.io/v1beta4"), "kind": kind}
    settings: Settings = overlay(header | ours, *(layer.get(kind, {}) for layer in layers))
    return settings


def cluster(layout: Layout) -> Settings:
    record, network = layout.record, layout.spec.network
    names = [*layout.api_names, *(layout.spec.kubernetes.tls_names or ()), *api_names(layout.spec)]
    names += [node.api_host for _, node in sorted(layout.routed.control_planes.items())]
    keys = {"name": "encryption", "hostPath": ENCRYPTION, "mountPath": ENCRYPTION, "readOnly": True}
    ours: Settings = {
        "clusterName": record.name,
        "kubernetesVersion": f"v{record.release.kubernetes}",
        "controlPlaneEndpoint": PROXY_ADDRESS,
        "encryptionAlgorithm": "ECDSA-P256",
        "networking": {"podSubnet": ",".join(network.pods), "serviceSubnet": ",".join(network.services)},
        "apiServer": {
            "certSANs": list(dict.fromkeys(filter(None, names))),
            "extraArgs": _arguments(
                encryption_provider_config=f"{ENCRYPTION}/config.yaml",
                # Otherwise open watches hold up every restart, until the API server is killed.
                shutdown_watch_termination_grace_period="5s",
            ),
            "extraVolumes": [keys],
        },
        # At the usual 20 requests a second, a new cluster waits seconds for its controllers to get their accounts.
        "controllerManager": {"extraArgs": _arguments(kube_api_qps="100", kube_api_burst="200")},
    }
    if record.plugin == "routes":
        # The ranges are in the store, so that the routes exist before the nodes do.
        ours["controllerManager"]["extraArgs"] += _arguments(allocate_node_cidrs="false")
    if layout.wiring.replaces_kube_proxy:
        ours["proxy"] = {"disabled": True}
    return _layered("ClusterConfiguration", ours, layout)


def lasting(layout: Layout) -> Settings:
    """The cluster's settings without what changes as control planes and versions come and go."""
    fronts = {name: node for name, node in layout.record.nodes.items() if node.fronts_api}
    nameless = replace(layout, record=layout.record.model_copy(update={"nodes": fronts}))
    return cluster(nameless) | {"kubernetesVersion": ""}


def peer_url(layout: Layout, name: str) -> str:
    return f"https://{with_port(layout.record.nodes[name].node_addresses[0], 2380)}"


def cluster_with_members(layout: Layout, founders: Iterable[str]) -> Settings:
    """Only for writing etcd's first manifest. Uploaded, this list would override every later control plane's join."""
    members = ",".join(f"{name}={peer_url(layout, name)}" for name in sorted(founders))
    own = _arguments(initial_cluster=members, initial_cluster_token=layout.record.id)
    settings: Settings = overlay(cluster(layout), {"etcd": {"local": {"extraArgs": own}}})
    return settings


def kubelet(layout: Layout, node: Node | None = None) -> Settings:
    # Pods get no swap either way, so a host may keep its own.
    ours: Settings = {"cgroupDriver": "systemd", "failSwapOn": False}
    if layout.spec.kubernetes.install.bundle and not containerd.pins_images(layout.record.release.containerd):
        ours["imageGCHighThresholdPercent"] = 100  # Nothing else keeps images that cannot be pulled again.
    return _layered("KubeletConfiguration", ours, layout, node)


def kube_proxy(layout: Layout) -> Settings:
    return _layered("KubeProxyConfiguration", {}, layout)


def _registration(layout: Layout, node: Node) -> Settings:
    taints = [dict(zip(("key", "value", "effect"), split_taint(taint), strict=True)) for taint in node.taints]
    addresses = ",".join(layout.record.nodes[node.name].node_addresses)
    registration = {"name": node.name, "criSocket": containerd.SOCKET, "taints": taints}
    flags = _arguments(node_ip=addresses, **kubelet_args(layout, node))
    return {
        "nodeRegistration": registration | {"kubeletExtraArgs": flags},
        "patches": {"directory": PATCHES},
    }


def init(layout: Layout, node: Node) -> Settings:
    endpoint = {"advertiseAddress": layout.record.nodes[node.name].node_addresses[0], "bindPort": API_PORT}
    token = {"token": layout.secrets["join-token"], "ttl": "0s", "description": "Lets kubewright add workers."}
    ours = _registration(layout, node) | {"localAPIEndpoint": endpoint, "bootstrapTokens": [token]}
    return _layered("InitConfiguration", ours, layout, node)


def join(layout: Layout, node: Node) -> Settings:
    # With the authority in a file, the node need not wait for the cluster to sign its own description.
    discovery = {"file": {"kubeConfigPath": DISCOVERY}, "tlsBootstrapToken": layout.secrets["join-token"]}
    ours = _registration(layout, node) | {"discovery": discovery}
    if node.is_control_plane:
        ours["controlPlane"] = {"localAPIEndpoint": init(layout, node)["localAPIEndpoint"]}
    return _layered("JoinConfiguration", ours, layout, node)


def kubelet_flags(layout: Layout, node: Node) -> list[str]:
    """As kubeadm writes them when the node joins. A control plane takes those of both ways in."""
    kinds = (init(layout, node), join(layout, node)) if node.is_control_plane else (join(layout, node),)
    flags = {item["name"]: item["value"] for kind in kinds for item in kind["nodeRegistration"]["kubeletExtraArgs"]}
    return [f"--{name}={value}" for name, value in ({"hostname-override": node.name} | flags).items()]


def discovery(layout: Layout) -> Settings:
    authority = base64.b64encode(layout.secrets["ca.crt"].encode()).decode()
    entry = {"name": "", "cluster": {"server": f"https://{PROXY_ADDRESS}", "certificate-authority-data": authority}}
    return {"apiVersion": "v1", "kind": "Config", "clusters": [entry]}


def encryption(layout: Layout) -> Settings:
    providers = [{"secretbox": {"keys": [{"name": "key1", "secret": layout.secrets["encryption-key"]}]}}]
    resources = [{"resources": ["secrets"], "providers": providers}]
    return {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": resources}


def pause_image(layout: Layout) -> str:
    repository = cluster(layout).get("imageRepository", "registry.k8s.io")
    return f"{repository}/pause:{pause_tag(layout.record.release.kubernetes)}"


def dns_patch() -> Settings:
    """A new pod would otherwise wait up to 10 s for its next probe. It still takes 30 s of failures to lose traffic."""
    container = {"name": "coredns", "readinessProbe": {"periodSeconds": 1, "failureThreshold": 30}}
    return {"spec": {"template": {"spec": {"containers": [container]}}}}


def old_corefile(layout: Layout) -> Settings | None:
    """CoreDNS before 1.10 rejects the Corefile that kubeadm writes. kubeadm keeps one that it finds.

    With `lameduck`, a pod that ends goes on answering until kube-proxy has stopped sending it questions.
    """
    settings = cluster(layout)
    if not re.match(r"v?1\.\d\.", settings.get("dns", {}).get("imageTag", "")):
        return None
    domain = settings["networking"].get("dnsDomain", "cluster.local")
    corefile = f"""\
.:53 {{
    errors
    health {{
        lameduck 5s
    }}
    ready
    kubernetes {domain} in-addr.arpa ip6.arpa {{
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }}
    prometheus :9153
    forward . /etc/resolv.conf
    cache 5
    reload
    loadbalance
}}
"""
    metadata = {"name": "coredns", "namespace": "kube-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"Corefile": corefile}}
