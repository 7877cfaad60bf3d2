"""What a provider tells a distribution about its machines. It is all that the two know of each other."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuiltInImages:
    """Kubernetes' programs and images are on the machine already, under these names."""

    repository: str
    etcd_tag: str
    coredns_tag: str


@dataclass(frozen=True)
class Traits:
    built_in: BuiltInImages | None = None
    shares_kernel: bool = False  # A container: kernel-wide settings and the disk belong to someone else.
    pod_cgroups: bool = True  # Without them, pods get no CPU weights, and their limits are not enforced.
