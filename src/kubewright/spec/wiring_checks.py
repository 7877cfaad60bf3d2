"""Settings of the nodes that clash with the add-ons."""

from collections.abc import Iterator

from kubewright.spec.kubernetes_checks import layers_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, provider_of
from kubewright.spec.problems import Doubts, Fault
from kubewright.spec.wiring import Wiring, wiring_of


def wiring_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    if doubts.about("addons", "*"):
        return
    wiring = wiring_of(spec)
    provider = provider_of(spec)
    yield from _replaced_parts(spec, wiring, doubts)
    if provider.network is False and not mesh_of(spec) and not (wiring.has_built_in_flannel or wiring.node_ports):
        message = "Between public addresses, the firewall has to know the pod network's ports."
        yield Fault(("network", "plugin"), message, "Leave its add-on on, or give the provider a network.")
    if provider.type == "local" and "iscsiadm" in wiring.host_programs:
        message = "An add-on needs iSCSI, which belongs to the kernel that local machines share."
        yield Fault(("addons",), message, "Use local-path for storage here.")


def _replaced_parts(spec: ClusterSpec, wiring: Wiring, doubts: Doubts) -> Iterator[Fault]:
    bundled, path = spec.kubernetes.bundled, ("kubernetes", "bundled")
    if wiring.replaces_kube_proxy:
        replaced = (
            f"{wiring.network or wiring.bundled_network} takes the place of kube-proxy.",
            "Remove one of the two.",
        )
        if bundled and bundled.kube_proxy:
            yield Fault((*path, "kube_proxy"), *replaced)
        if spec.kubernetes.config.get("ClusterConfiguration", {}).get("proxy", {}).get("disabled") is False:
            yield Fault(("kubernetes", "config", "ClusterConfiguration", "proxy"), *replaced)
        for where, layer, _ in layers_of(spec, doubts):
            for key in filter(layer.config.get, ("KubeProxyConfiguration", "kube-proxy-arg")):
                yield Fault((*where, "config", key), *replaced, in_key=True)
    if name := wiring.cloud_controller:
        taken = f"{name} is the cloud controller.", f"Remove this, or set addons.{name}: false."
        if bundled and bundled.cloud_controller:
            yield Fault((*path, "cloud_controller"), *taken)
        for where, layer, _ in layers_of(spec, doubts):
            if (layer.kubelet_args or {}).get("cloud-provider", "external") != "external":
                yield Fault((*where, "kubelet_args", "cloud-provider"), *taken)
