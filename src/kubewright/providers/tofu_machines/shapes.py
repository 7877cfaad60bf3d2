"""Tells which machines the file has outgrown."""

from collections.abc import Iterator

from kubewright.digests import digest_of
from kubewright.providers.tofu_machines.sight import SHAPE_LABEL, Machine
from kubewright.spec.nodes import Node

_KEYS = ("image", "disk", "spot", "gpu", "public_ipv4", "cloud_init", "extra")


def shape_of(node: Node) -> dict[str, str]:
    """As labels: what only a new machine can change, and a cloud does not tell as the file has it."""
    given = node.server.model_dump(mode="json", include=set(_KEYS), exclude_defaults=True, warnings=False)
    usual = {"image": "debian-13", "disk": {}, "spot": False, "public_ipv4": True, "extra": {}}
    values = {key: usual.get(key) if given.get(key) is None else given[key] for key in _KEYS}
    return {f"{SHAPE_LABEL}{key}": digest_of(value)[:6] for key, value in values.items()}


def differences(machine: Machine, node: Node) -> Iterator[str]:
    """A newer image of the same name is none of them, nor is another way to log in."""
    server = node.server
    if machine.type.lower() != (server.machine or "").lower():
        yield f"its machine changes from {machine.type} to {server.machine}"
    if server.location and machine.location not in server.location:
        yield f"its pool is no longer in {machine.location}"
    for label, value in shape_of(node).items():
        if machine.labels.get(label, value) != value:
            yield f"its {label.removeprefix(SHAPE_LABEL)} changes"
