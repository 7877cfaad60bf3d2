"""Turns a temporary server into an openSUSE MicroOS image."""

from typing import Literal

from kubewright.hosts.batch import Batch


def write_image(architecture: Literal["amd64", "arm64"], mirror: str | None) -> Batch:
    raise NotImplementedError


def finish() -> Batch:
    raise NotImplementedError
