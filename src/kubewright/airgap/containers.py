"""Runs a script in a container of the hosts' system, so that its own package manager chooses and checks packages."""

import contextlib
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

from kubewright.errors import KubewrightError
from kubewright.tools import process

_FOLDER = "/kubewright"


def _engine() -> str:
    if engine := next(filter(shutil.which, ("podman", "docker")), None):
        return engine
    fix = "Install one. Hosts that have all their packages already need no kubernetes.install.bundle.systems."
    raise KubewrightError("bundle needs Podman or Docker to fetch the systems' packages.", fix=fix)


async def run(image: str, architecture: str, folder: Path, command: Sequence[str], *, fix: str) -> str:
    """It runs in a copy of `folder`, which is then copied back. Returns its output."""
    engine = _engine()
    name = f"kubewright-bundle-{secrets.token_hex(4)}"
    # On this machine's network, so that it has the same way out.
    flags = [f"--name={name}", f"--platform=linux/{architecture}", "--network=host", "--user=0", f"--workdir={_FOLDER}"]
    try:
        await process.run(engine, "create", *flags, f"--entrypoint={command[0]}", image, *command[1:], timeout=1800)
        await process.run(engine, "cp", f"{folder}/.", f"{name}:{_FOLDER}", timeout=600)
        output = await process.run(engine, "start", "--attach", name, timeout=3600)
        await process.run(engine, "cp", f"{name}:{_FOLDER}/.", folder, timeout=600)
    except KubewrightError as error:
        what = f"A container of {image} for {architecture} failed."
        raise KubewrightError(what, cause=error.cause or error.what, fix=fix) from None
    finally:
        with contextlib.suppress(KubewrightError):
            await process.run(engine, "rm", "--force", "--volumes", name)
    return output
