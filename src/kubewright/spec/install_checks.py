"""Mistakes in how hosts get their software: from a bundle, through a proxy, or with a registry's login."""

from collections.abc import Iterator

from kubewright.spec.model import ClusterSpec
from kubewright.spec.problems import Doubts, Fault, KeyPath
from kubewright.spec.workload_keys import is_remote

_INSTALL = ("kubernetes", "install")
_HALF_A_LOGIN = "A login needs both username and password.", "Add the other."


def install_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    yield from _proxy_faults(spec, doubts)
    yield from _bundle_faults(spec)
    for name, registry in spec.kubernetes.registries.items():
        path = ("kubernetes", "registries", name)
        if bool(registry.username) != bool(registry.password) and not doubts.about(*path, "*"):
            yield Fault(path, *_HALF_A_LOGIN)


def _proxy_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    proxy, path = spec.kubernetes.install.proxy, (*_INSTALL, "proxy")
    if proxy is None:
        return
    if bool(proxy.username) != bool(proxy.password) and not doubts.about(*path, "*"):
        yield Fault(path, *_HALF_A_LOGIN)
    if proxy.password and any(pool.autoscale for pool in spec.pools.values()):
        message = "Autoscaled nodes would get this in their cloud-init data, which is no place for it."
        yield Fault((*path, "password"), message, "Let the proxy admit the nodes by their addresses.")


def _bundle_faults(spec: ClusterSpec) -> Iterator[Fault]:
    bundle, path = spec.kubernetes.install.bundle, (*_INSTALL, "bundle")
    if bundle is None:
        return
    if not bundle.architectures:
        yield Fault((*path, "architectures"), "This is empty.", "Write [amd64], [arm64] or both.")
    for version in (x for x in bundle.versions if "+" in x and f"+{spec.kubernetes.distribution}" not in x):
        yield Fault((*path, "versions"), f"{version} is another distribution's.", "Write it like 1.33 or 1.33.4.")
    if spec.kubernetes.rke2 and spec.kubernetes.rke2.method == "rpm":
        message = "A bundle holds RKE2's archive, and not Rancher's packages."
        yield Fault(("kubernetes", "rke2", "method"), message, "Use tar, or a mirror in place of the bundle.")
    for name in (name for name, pool in spec.pools.items() if pool.autoscale):
        message = "Autoscaled nodes set themselves up, so no bundle reaches them."
        yield Fault(("pools", name, "autoscale"), message, "Use count, or a mirror in place of the bundle.")
    for name, workload in (spec.workloads or {}).items():
        for key in ("kustomize", "components"):
            if any(map(is_remote, getattr(workload, key) or ())):
                where: KeyPath = ("workloads", name, key)
                yield Fault(where, "A bundle holds no remote base.", "Copy it here with kustomize localize.")
