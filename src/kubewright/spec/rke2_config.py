"""The keys of RKE2's config.yaml. It has most of k3s's, and its own for the static pods."""

from kubewright.spec import k3s_config
from kubewright.spec.rancher_config import ConfigKeys, Shape, shaped

_ONLY_K3S = """advertise-port apiserver-bind-address apiserver-port cluster-init default-local-storage-path
    disable-apiserver-lb disable-helm-controller disable-network-policy docker flannel-backend flannel-cni-conf
    flannel-conf flannel-external-ip flannel-iface flannel-ipv6-masq https-listen-port image-service-endpoint kine-tls
    kube-cloud-controller-arg kube-controller-arg prefer-bundled-bin rootless supervisor-port vpn-auth vpn-auth-file"""
_CONTROL_PLANE = ("cloud-controller-manager", "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


def _kept(keys: dict[str, Shape]) -> dict[str, Shape]:
    return {key: shape for key, shape in keys.items() if key not in _ONLY_K3S.split()}


def _of_static_pods(*names: str) -> dict[str, Shape]:
    ends: dict[str, Shape] = {"image": "text", "extra-env": "list", "extra-mount": "list"}
    return {f"{name}-{end}": shape for name in names for end, shape in ends.items()}


EVERY_NODE = (
    _kept(k3s_config.EVERY_NODE)
    | _of_static_pods("kube-proxy")
    | shaped(
        flags="",
        # kube-proxy has its share of these.
        lists="control-plane-probe-configuration control-plane-resource-limits control-plane-resource-requests",
        texts="cloud-provider-config cloud-provider-name kubelet-path runtime-image",
    )
)
# An agent accepts some of these, and does nothing with them.
SERVERS_ONLY = (
    _kept(k3s_config.SERVERS_ONLY)
    | _of_static_pods(*_CONTROL_PLANE)
    | shaped(flags="prime", lists="", texts="audit-policy-file pod-security-admission-config-file")
)
AGREED = tuple(key for key in k3s_config.AGREED if key in SERVERS_ONLY)
SINCE = k3s_config.SINCE | {"prime": 36}
OWNED = {key: instead for key, instead in k3s_config.OWNED.items() if key not in _ONLY_K3S.split()} | {
    "cni": "network.plugin",
    "enable-servicelb": "kubernetes.bundled",
    "ingress-controller": "kubernetes.bundled",
    "node-name-from-cloud-provider-metadata": "",
    "profile": "kubernetes.rke2.profile",
    "server": "kubernetes.rke2.join",
    "token": "kubernetes.token or kubernetes.rke2.join",
}
KEYS = ConfigKeys(
    title="RKE2", every_node=EVERY_NODE, servers_only=SERVERS_ONLY, cluster_wide=AGREED, since=SINCE, owned=OWNED
)
