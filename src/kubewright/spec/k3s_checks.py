"""Mistakes in a file whose distribution is k3s."""

from collections.abc import Iterator

from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import names_other_network, provider_name
from kubewright.spec.problems import Doubts, Fault, suggest

_AUTHENTICATION = ("jwt", "anonymous")
_OF_FLANNEL = ("flannel-cni-conf", "flannel-conf", "flannel-external-ip", "flannel-ipv6-masq")


def k3s_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    kubernetes = spec.kubernetes
    providers = (spec.providers.get(provider_name(spec, pool) or "") for pool in spec.pools.values())
    if any(provider and provider.type == "local" for provider in providers):
        fix = "Use kubeadm here, or a provider whose machines download."
        yield Fault(("kubernetes", "distribution"), "local machines have no k3s.", fix)
    for key in ("containerd", "runc", "cni_plugins"):
        if getattr(kubernetes.install, key):
            yield Fault(("kubernetes", "install", key), "k3s brings its own.", "Remove it.")
    if kubernetes.channel and "version" in kubernetes.model_fields_set:
        yield Fault(("kubernetes", "channel"), "A version is set too.", "Keep one of them.")
    for key in (key for key in kubernetes.authentication or () if key not in _AUTHENTICATION):
        yield Fault(("kubernetes", "authentication", key), "Unknown key.", suggest(key, _AUTHENTICATION), in_key=True)
    yield from _parts_have_their_needs(spec)
    yield from _logins_are_whole(spec, doubts)


def _parts_have_their_needs(spec: ClusterSpec) -> Iterator[Fault]:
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


def _logins_are_whole(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for name, registry in spec.kubernetes.registries.items():
        path = ("kubernetes", "registries", name)
        if doubts.about(*path, "*"):
            continue
        if bool(registry.username) != bool(registry.password):
            yield Fault(path, "A login needs both username and password.", "Add the other.")
        if registry.rewrites and not registry.mirrors:
            yield Fault((*path, "rewrites"), "Names are rewritten only for mirrors.", "Add mirrors.")
