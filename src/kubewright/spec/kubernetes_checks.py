"""Mistakes under `kubernetes`, at any level of the file. What the distribution would not act on is refused."""

from collections.abc import Iterator

from kubewright.spec import k3s_config, passthrough, rke2_config
from kubewright.spec.k3s_checks import k3s_faults
from kubewright.spec.kubernetes_keys import Kubernetes, PoolKubernetes
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import names_other_network
from kubewright.spec.problems import Doubts, Fault, KeyPath
from kubewright.spec.rancher_checks import rancher_faults
from kubewright.spec.rke2_checks import foreign_faults, rke2_faults
from kubewright.spec.values import version_numbers

_OWNED_BY_THE_KUBELET = ("config", "container-runtime-endpoint", "healthz-port", "hostname-override", "kubeconfig")
_Layer = tuple[KeyPath, Kubernetes | PoolKubernetes, bool]


def kubernetes_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for name, registry in spec.kubernetes.registries.items():
        path: KeyPath = ("kubernetes", "registries", name)
        if not any(value for _, value in registry) and not doubts.about(*path, "*"):
            yield Fault(path, "This sets nothing.", "Add mirrors: [https://mirror.example.com].")
    if doubts.about("kubernetes", "distribution"):
        return
    layers = list(layers_of(spec, doubts))
    for path, layer, _ in layers:
        for name in filter((layer.kubelet_args or {}).__contains__, (*_OWNED_BY_THE_KUBELET, "node-ip", "root-dir")):
            yield Fault((*path, "kubelet_args", name), "kubewright sets this itself.", "Remove it.", in_key=True)
    is_rke2 = spec.kubernetes.distribution == "rke2"
    yield from () if is_rke2 else foreign_faults(spec)
    if spec.kubernetes.distribution == "kubeadm":
        yield from _kubeadm_faults(spec, layers)
        return
    minor = 99 if doubts.about("kubernetes", "version") else version_numbers(spec.kubernetes.version)[1]
    keys = rke2_config.KEYS if is_rke2 else k3s_config.KEYS
    for path, layer, has_servers in layers:
        yield from keys.faults(layer.config, (*path, "config"), minor=minor, has_servers=has_servers)
    yield from rancher_faults(spec, doubts, keys.title)
    yield from rke2_faults(spec, doubts, {path: x for path, x, _ in layers}) if is_rke2 else k3s_faults(spec)


def layers_of(spec: ClusterSpec, doubts: Doubts) -> Iterator[_Layer]:
    """Each with its place, and whether it may reach a control plane."""
    yield ("kubernetes",), spec.kubernetes, not spec.kubernetes.is_guest
    for role, settings in (spec.kubernetes.roles or {}).items():
        yield ("kubernetes", "roles", role), settings, role == "control-plane"
    for name, pool in spec.pools.items():
        has_servers = pool.role != "worker" or doubts.about("pools", name, "role")
        yield ("pools", name, "kubernetes"), pool.kubernetes, has_servers
        for kind in ("hosts", "nodes"):
            for key, node in (getattr(pool, kind, None) or {}).items():
                if node.kubernetes:
                    yield ("pools", name, kind, key, "kubernetes"), node.kubernetes, has_servers


def _kubeadm_faults(spec: ClusterSpec, layers: list[_Layer]) -> Iterator[Fault]:
    kubernetes = spec.kubernetes
    for path, layer, has_servers in layers:
        where = (*path, "config")
        for kind in {"ClusterConfiguration", "KubeProxyConfiguration"} & layer.config.keys() if path[1:] else ():
            fix = f"Move it to the top-level kubernetes.config. A pool takes {', '.join(passthrough.POOL_KINDS)}."
            yield Fault((*where, kind), "This holds for the whole cluster.", fix, in_key=True)
        if not has_servers and "InitConfiguration" in layer.config:
            yield Fault((*where, "InitConfiguration"), "Workers only join.", "Use JoinConfiguration.")
        yield from passthrough.config_faults(layer.config, where)
    if spec.network.wireguard and not names_other_network(spec):
        fix = "Set network.plugin: cilium or calico, or use k3s."
        yield Fault(("network", "wireguard"), "kubeadm's built-in pod networks do not encrypt.", fix)
    of_k3s: dict[KeyPath, object] = {
        ("kubernetes", "version"): "+" in kubernetes.version,
        **{("kubernetes", key): getattr(kubernetes, key) for key in ("channel", "token", "bundled", "authentication")},
        **{(*path, "environment"): layer.environment for path, layer, _ in layers},
        **{
            ("kubernetes", "registries", name, key): value
            for name, registry in kubernetes.registries.items()
            for key, value in registry
            if key == "rewrites"
        },
    }
    for path in filter(of_k3s.get, of_k3s):
        yield Fault(path, "Only k3s and RKE2 take this.", "Remove it, or set kubernetes.distribution.")
    if (kubernetes.install.containerd or "").startswith("1.") and version_numbers(kubernetes.version) >= (1, 36):
        message = "Kubernetes 1.36 and newer need containerd 2."
        yield Fault(("kubernetes", "install", "containerd"), message, "Remove this key, or name a 2.x release.")
