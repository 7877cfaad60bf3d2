"""Mistakes in `os`. A key that would have no effect is refused."""

from collections.abc import Iterator

from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_name
from kubewright.spec.problems import Doubts, Fault, KeyPath

_OF_THE_KERNEL = ("swap", "zram", "selinux")


def os_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    paths: set[KeyPath] = set()
    for name, pool in spec.pools.items():
        provider_key = provider_name(spec, pool) or ""
        provider = spec.providers.get(provider_key)
        if not provider or provider.type != "local" or doubts.about("providers", provider_key, "type"):
            continue
        for key in _OF_THE_KERNEL:
            if getattr(pool.os, key, None):
                paths.add(("pools", name, "os", key))
            elif getattr(pool.os, key, None) is None and getattr(spec.os, key, None):
                paths.add(("os", key))
    for path in sorted(paths):
        yield Fault(path, "local machines are containers, and this belongs to the kernel they share.", "Remove it.")
