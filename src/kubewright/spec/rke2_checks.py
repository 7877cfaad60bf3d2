"""Mistakes in a file whose distribution is RKE2, and RKE2's keys in any other."""

from collections.abc import Iterator, Mapping

from kubewright.spec.autoscale_checks import own_label_faults
from kubewright.spec.kubernetes_keys import Bundled, Kubernetes, PoolKubernetes
from kubewright.spec.model import ClusterSpec, Host, NodeSettings, Pool
from kubewright.spec.nodes import takes_system_pods
from kubewright.spec.problems import Doubts, Fault, KeyPath
from kubewright.spec.rke2_keys import Rke2
from kubewright.spec.values import version_numbers

Layers = Mapping[KeyPath, Kubernetes | PoolKubernetes]

_OWN, _BUNDLED = ("kubernetes", "rke2"), ("kubernetes", "bundled")
_OWN_PARTS = ("ingress_nginx", "multus", "snapshot_controller", "security_responder")
_ADMISSION = "pod-security-admission-config-file"


def foreign_faults(spec: ClusterSpec) -> Iterator[Fault]:
    bundled = spec.kubernetes.bundled if spec.kubernetes.distribution == "k3s" else None
    used: dict[KeyPath, object] = {
        _OWN: spec.kubernetes.rke2,
        ("network", "plugin"): spec.network.plugin == "canal",
        **{(*_BUNDLED, name): getattr(bundled, name, None) is not None for name in _OWN_PARTS},
    }
    for path in filter(used.get, used):
        yield Fault(path, "Only RKE2 takes this.", "Remove it, or set kubernetes.distribution: rke2.")


def rke2_faults(spec: ClusterSpec, doubts: Doubts, layers: Layers) -> Iterator[Fault]:
    own = spec.kubernetes.rke2 or Rke2()
    yield from _layer_faults(own, layers)
    if not doubts.about(*_OWN, "*"):
        yield from _own_faults(spec.kubernetes, own, doubts)
    if own.join:
        yield from _guest_faults(spec, own, doubts)
    else:
        yield from _part_faults(spec.kubernetes.bundled or Bundled())
        yield from _network_faults(spec)
        yield from _charts_have_a_node(spec)


def _layer_faults(own: Rke2, layers: Layers) -> Iterator[Fault]:
    for path, layer in layers.items():
        for name in (name for name in layer.environment or () if name.startswith(("RKE2_", "RKE_"))):
            message = "This would set one of RKE2's keys unchecked."
            yield Fault((*path, "environment", name), message, "Use kubernetes.config.", in_key=True)
        config, where = layer.config, (*path, "config")
        if config.get("cloud-provider-name") == "aws":
            yield Fault((*where, "cloud-provider-name"), "With this, RKE2 renames the node.", "Use external.")
        if own.profile and config.get("protect-kernel-defaults") is False:
            yield Fault((*where, "protect-kernel-defaults"), "The CIS profile needs this on.", "Remove it.")
        if own.exempt_namespaces and config.get(_ADMISSION):
            yield Fault((*where, _ADMISSION), "kubernetes.rke2.exempt_namespaces sets this too.", "Keep one of them.")


def _own_faults(kubernetes: Kubernetes, own: Rke2, doubts: Doubts) -> Iterator[Fault]:
    if own.rpm_channel and own.method != "rpm":
        yield Fault((*_OWN, "rpm_channel"), "Only packages come from a repository.", "Remove it, or set method: rpm.")
    if own.exempt_namespaces and not own.profile:
        yield Fault((*_OWN, "exempt_namespaces"), "No namespace is restricted.", "Remove it, or set profile: cis.")
    if doubts.about("kubernetes", "version"):
        return
    if own.method == "image" and len(version_numbers(kubernetes.version)) < 3:
        fix = "Set kubernetes.version to what rke2 --version says there, like 1.34.3+rke2r1."
        yield Fault((*_OWN, "method"), "An image has one exact version, which the file has to name.", fix)
    elif own.join and "version" not in kubernetes.model_fields_set:
        message = "A worker may not be newer than the servers, and kubewright cannot see those."
        yield Fault((*_OWN, "join"), message, "Set kubernetes.version to theirs.", in_key=True)


def _part_faults(bundled: Bundled) -> Iterator[Fault]:
    if bundled.local_storage:
        yield Fault((*_BUNDLED, "local_storage"), "RKE2 brings no storage.", "Use addons.local-path.")
    if bundled.network_policy is not None:
        yield Fault((*_BUNDLED, "network_policy"), "With RKE2, this is up to network.plugin.", "Remove it.")
    if not bundled.helm_controller:
        yield Fault((*_BUNDLED, "helm_controller"), "RKE2 installs its own parts through it.", "Remove it.")
    if bundled.traefik and bundled.ingress_nginx:
        yield Fault((*_BUNDLED, "ingress_nginx"), "Traefik has ports 80 and 443 of the nodes.", "Keep one of them.")


def _network_faults(spec: ClusterSpec) -> Iterator[Fault]:
    network = spec.network
    bundled = spec.kubernetes.bundled or Bundled()
    if network.plugin == "routes":
        yield Fault(("network", "plugin"), "RKE2 lacks the CNI plugins that routes needs.", "Use canal.")
    if any(addon and addon.role == "network" for _, addon in spec.addons or ()):
        if bundled.multus:
            yield Fault((*_BUNDLED, "multus"), "This needs one of RKE2's own pod networks.", "Remove the add-on.")
        return
    if network.wireguard and network.plugin == "flannel":
        yield Fault(("network", "wireguard"), "RKE2's flannel has only VXLAN.", "Use network.plugin: canal.")
    if bundled.kube_proxy is False and network.plugin != "cilium":
        yield Fault((*_BUNDLED, "kube_proxy"), "No service would work.", "Remove it, or set network.plugin: cilium.")
    if network.plugin == "calico" and any(provider.network is False for provider in spec.providers.values()):
        message = "Calico would leave some traffic between the public addresses unencrypted."
        yield Fault(("network", "plugin"), message, "Give the provider a network, or use canal or cilium.")


def _charts_have_a_node(spec: ClusterSpec) -> Iterator[Fault]:
    planes = {name: pool for name, pool in spec.pools.items() if pool.role == "control-plane"}
    if planes and not any(map(takes_system_pods, planes.values())):
        message = "RKE2 installs its network and DNS from a control plane, by jobs that do not tolerate this."
        yield Fault(("pools", min(planes), "taints"), message, "Use CriticalAddonsOnly=true:NoExecute, or none.")


def _guest_faults(spec: ClusterSpec, own: Rke2, doubts: Doubts) -> Iterator[Fault]:
    kubernetes = spec.kubernetes
    of_the_host_cluster: dict[KeyPath, object] = {
        **{(key,): getattr(spec, key) for key in ("backups", "addons", "workloads")},
        **{("api", key): value is not None for key, value in spec.api},
        **{("network", key): getattr(spec.network, key) for key in ("plugin", "wireguard")},
        **{
            ("kubernetes", key): getattr(kubernetes, key) for key in ("token", "bundled", "tls_names", "authentication")
        },
        ("kubernetes", "roles", "control-plane"): "control-plane" in (kubernetes.roles or ()),
        **{(*_OWN, key): getattr(own, key) for key in ("chart_values", "exempt_namespaces")},
        **{("pools", name, "role"): pool.role != "worker" for name, pool in spec.pools.items()},
        **{("pools", name, "autoscale"): pool.autoscale for name, pool in spec.pools.items()},
    }
    for path in filter(of_the_host_cluster.get, of_the_host_cluster):
        yield Fault(path, "With kubernetes.rke2.join, this is up to the cluster that the workers join.", "Remove it.")
    if not spec.pools and not doubts.about("pools", "*"):
        yield Fault(("pools",), "There is no worker to join.", "Add a pool.")
    for name, pool in spec.pools.items():
        places: dict[KeyPath, Pool | Host | NodeSettings] = {("pools", name): pool}
        for kind in ("hosts", "nodes"):
            places |= {("pools", name, kind, key): node for key, node in (getattr(pool, kind) or {}).items()}
        for path, marked in places.items():
            yield from own_label_faults(path, marked.labels, "A node that joins another's cluster")
            if marked.annotations:
                message = "kubewright has no rights in the cluster that the workers join."
                yield Fault((*path, "annotations"), message, "Set them with kubectl.")
