"""Mistakes that a file can have with both k3s and RKE2."""

from collections.abc import Iterator

from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_name
from kubewright.spec.problems import Doubts, Fault, suggest

_AUTHENTICATION = ("jwt", "anonymous")


def rancher_faults(spec: ClusterSpec, doubts: Doubts, title: str) -> Iterator[Fault]:
    kubernetes = spec.kubernetes
    providers = (spec.providers.get(provider_name(spec, pool) or "") for pool in spec.pools.values())
    if any(provider and provider.type == "local" for provider in providers):
        fix = "Use kubeadm here, or a provider whose machines download."
        yield Fault(("kubernetes", "distribution"), f"local machines have no {title}.", fix)
    for key in ("containerd", "runc", "cni_plugins"):
        if getattr(kubernetes.install, key):
            yield Fault(("kubernetes", "install", key), f"{title} brings its own.", "Remove it.")
    if kubernetes.channel and "version" in kubernetes.model_fields_set:
        yield Fault(("kubernetes", "channel"), "A version is set too.", "Keep one of them.")
    for key in (key for key in kubernetes.authentication or () if key not in _AUTHENTICATION):
        yield Fault(("kubernetes", "authentication", key), "Unknown key.", suggest(key, _AUTHENTICATION), in_key=True)
    if not kubernetes.version.partition("+")[2].startswith(kubernetes.distribution) and "+" in kubernetes.version:
        yield Fault(("kubernetes", "version"), f"This is no release of {title}.", "Leave out the + and what follows.")
    yield from _rewrites_have_mirrors(spec, doubts)


def _rewrites_have_mirrors(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for name, registry in spec.kubernetes.registries.items():
        path = ("kubernetes", "registries", name)
        if registry.rewrites and not registry.mirrors and not doubts.about(*path, "*"):
            yield Fault((*path, "rewrites"), "Names are rewritten only for mirrors.", "Add mirrors.")
