"""Helm, kustomize and kubectl, at pinned versions, fetched once into the cache."""

import asyncio
import platform
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from kubewright import files
from kubewright.notices import notices
from kubewright.tools import conda, oci
from kubewright.tools.cache import cache_folder, turn_at

PINS = {"kubernetes-helm": "4.2.0", "kustomize": "5.8.1", "kubernetes-client": "1.34.3"}
NAMES = ("helm", "kustomize", "kubectl")
_PATIENCE_SECONDS = 900


def this_platform() -> str:
    system = "macos" if sys.platform == "darwin" else sys.platform
    return f"{system}-{oci.ARCHITECTURES.get(platform.machine(), platform.machine())}"


def folder(pins: Mapping[str, str] = PINS, other_platform: str | None = None) -> Path:
    return cache_folder() / "-".join(filter(None, ["programs", *pins.values(), other_platform])) / "bin"


async def fetch(pins: Mapping[str, str] = PINS, other_platform: str | None = None) -> None:
    if (target := folder(pins, other_platform)).exists():
        return
    notices.warning("Fetching %s. This happens once.", ", ".join(f"{name} {version}" for name, version in pins.items()))
    with files.named(cache_folder()):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        # A run that takes longer is stuck, and a second download does no harm.
        async with turn_at(target.parent.with_name(f"{target.parent.name}.lock"), _PATIENCE_SECONDS):
            if target.exists():  # Another run, or another cluster of this one, was faster.
                return
            with tempfile.TemporaryDirectory(dir=cache_folder()) as work:
                packages = [f"{name}=={version}" for name, version in pins.items()]
                fix = "They need Linux or macOS."
                await conda.install(packages, Path(work, "new"), Path(work), fix=fix, other_platform=other_platform)
                if not target.exists():  # A bundle may have brought them.
                    await asyncio.to_thread(shutil.move, Path(work, "new"), target.parent)
