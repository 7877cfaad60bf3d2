"""Builds what the real clusters need from the internet. All but the installs is cached."""

import asyncio
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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
    """In two threads, since each build keeps one core busy."""
    require_machine()
    asyncio.run(programs.fetch())
    with ThreadPoolExecutor(1) as beside:
        local_images = beside.submit(asyncio.run, _local_images())
        asyncio.run(_for_tests_alone(installs, older_release, cloud_image))
        local_images.result()


async def _for_tests_alone(installs, older_release, cloud_image):
    async with image.workshop(report, "tests-") as work:
        if cloud_image and not _has_image(cloud_hosts.IMAGE):
            await _build("building hosts with cloud-init", cloud_hosts.build, work / "cloud")
        if installs:
            _install_as_users_do()
        # By now the other thread has mostly made the Debian system that this needs. If not, it is made twice.
        if not (FOLDER.exists() and _has_image(PLAIN_IMAGE)):
            await _build("building plain hosts and their mirror", _mirror, work / "mirror")
        if older_release and not (FOLDER / OLDER_VERSION).exists():
            await _build(f"adding Kubernetes {OLDER_VERSION} to the mirror", _older_release, work / "older")


def _has_image(name):
    return subprocess.run(["podman", "image", "exists", name]).returncode == 0


async def _build(title, build, folder):
    report(title)
    folder.mkdir()
    await build(folder)


async def _local_images():
    for version in (VERSION, OLDER_VERSION):
        if version not in await image.prepared_versions():
            await image.BuildImage(version).run(None, report)


async def _mirror(work):
    await mirror.build(work / "site", work, VERSION, PLAIN_IMAGE, report)
    for old in cache_folder().glob("tests-" + "[0-9a-f]" * 8):
        shutil.rmtree(old)
    (work / "site").rename(FOLDER)


async def _older_release(work):
    await mirror.add_release(FOLDER, work, await parts.fetch(OLDER_VERSION, work, report), OLDER_VERSION)
    (FOLDER / OLDER_VERSION).touch()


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
