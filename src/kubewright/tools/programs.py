"""Helm, kustomize and kubectl, at pinned versions, fetched once into the cache."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from kubewright import files
from kubewright.tools import conda

PINS = {"kubernetes-helm": "4.2.0", "kustomize": "5.8.1", "kubernetes-client": "1.34.3"}


def cache_folder() -> Path:
    """Root has its own, so that sudo leaves nothing in the caller's that they could not replace."""
    users = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kubewright")
    return Path(os.environ.get("KUBEWRIGHT_CACHE") or (users if os.geteuid() else "/var/cache/kubewright")).absolute()


def folder() -> Path:
    return cache_folder() / f"programs-{'-'.join(PINS.values())}" / "bin"


async def fetch() -> None:
    if folder().exists():
        return
    with files.named(cache_folder()):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder()) as work:
            packages = [f"{name}=={version}" for name, version in PINS.items()]
            await conda.install(packages, Path(work, "new"), Path(work), fix="Add-ons need Linux or macOS.")
            if not folder().exists():  # Another run may have been faster.
                await asyncio.to_thread(shutil.move, Path(work, "new"), folder().parent)
