"""Mistakes in a file whose distribution is k3s."""

from collections.abc import Iterator

from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import names_other_network
from kubewright.spec.problems import Fault

_OF_FLANNEL = ("flannel-cni-conf", "flannel-conf", "flannel-external-ip", "flannel-ipv6-masq")


def k3s_faults(spec: ClusterSpec) -> Iterator[Fault]:
    bundled, path = spec.kubernetes.bundled, ("kubernetes", "bundled")
    if bundled and bundled.traefik and not bundled.helm_controller:
        yield Fault((*path, "traefik"), "k3s installs Traefik through its Helm controller.", "Leave that on.")
    if spec.network.plugin != "routes" and not names_other_network(spec):
        return
    needs_flannel = "This needs network.plugin: flannel, with no add-on in its place.", "Remove one of the two."
    if spec.network.wireguard and spec.network.plugin == "routes":
        yield Fault(("network", "wireguard"), *needs_flannel)
    if bundled and bundled.network_policy:
        yield Fault((*path, "network_policy"), *needs_flannel)
    for key in filter(spec.kubernetes.config.get, _OF_FLANNEL):
        yield Fault(("kubernetes", "config", key), *needs_flannel)
