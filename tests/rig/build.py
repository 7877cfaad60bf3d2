"""Builds what the real clusters need from the internet. All but the installs is cached."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from kubewright.providers.local import image, parts
from kubewright.providers.local.podman import require_machine
from kubewright.tools import programs
from kubewright.tools.cache import cache_folder
from tests.rig import cloud_hosts, mirror
from tests.rig.recipe import FOLDER, PLAIN_IMAGE

CHECKOUT = Path(__file__).parents[2]
VERSION, OLDER_VERSION = parts.KUBERNETES["1.34"], parts.KUBERNETES["1.33"]

INSTALLS = cache_folder() / "tests-installs"


def report(text, fraction=None):
    print(f"rig: {text}", file=sys.__stderr__)


def everything(*, installs, older_release, cloud_image):
    require_machine()
    asyncio.run(programs.fetch())
    asyncio.run(_images_and_mirror())
    if older_release and not (FOLDER / OLDER_VERSION).exists():
        asyncio.run(_older_release())
    if cloud_image and subprocess.run(["podman", "image", "exists", cloud_hosts.IMAGE]).returncode:
        asyncio.run(_cloud_image())
    if installs:
        _install_as_users_do()


async def _images_and_mirror():
    for version in (VERSION, OLDER_VERSION):
        if version not in await image.prepared_versions():
            await image.BuildImage(version).run(None, report)
    if FOLDER.exists() and subprocess.run(["podman", "image", "exists", PLAIN_IMAGE]).returncode == 0:
        return
    async with image.workshop(report) as work:
        report("building plain hosts and their mirror")
        await mirror.build(work / "site", work, VERSION, PLAIN_IMAGE, report)
        for old in cache_folder().glob("tests-????????"):
            shutil.rmtree(old)
        (work / "site").rename(FOLDER)


async def _older_release():
    async with image.workshop(report) as work:
        await mirror.add_release(FOLDER, work, await parts.fetch(OLDER_VERSION, work, report), OLDER_VERSION)
    (FOLDER / OLDER_VERSION).touch()


async def _cloud_image():
    async with image.workshop(report) as work:
        report("building hosts with cloud-init")
        await cloud_hosts.build(work)


def _install_as_users_do():
    report("installing kubewright from a wheel and from git")
    shutil.rmtree(INSTALLS, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "-qq"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", INSTALLS, CHECKOUT], check=True)
    installs = []
    for name, source in {"wheel": next(INSTALLS.glob("*.whl")), "git": f"git+{CHECKOUT.as_uri()}"}.items():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", INSTALLS / name], check=True)
        command = [*pip, "--python", INSTALLS / name, "install", "-c", CHECKOUT / "requirements.txt", source]
        installs.append(subprocess.Popen(command))
    assert [install.wait() for install in installs] == [0, 0]


if __name__ == "__main__":
    everything(installs=False, older_release=True, cloud_image=True)
