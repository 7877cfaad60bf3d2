"""The file's `os` section as components."""

from collections.abc import Iterable

from kubewright.hosts.batch import Batch, Component
from kubewright.spec.os_keys import Os

PREFIX = "os-"


def components(os: Os, *, family: str, is_immutable: bool, user: str) -> list[Component]:
    return []


def after_join(os: Os) -> list[Component]:
    return []


def removal(names: Iterable[str]) -> Batch:
    raise NotImplementedError


def volume(name: str, device: str, mount: str, filesystem: str, size: int) -> Component:
    raise NotImplementedError


def floating_ip(address: str) -> Component:
    raise NotImplementedError


def default_route(gateway: str) -> Component:
    raise NotImplementedError


def nat_router(network_range: str) -> Component:
    raise NotImplementedError
