"""The image of a local machine, built once for each Kubernetes version."""

import asyncio
import contextlib
import shutil
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from kubewright.digests import digest
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError
from kubewright.hosts.session import script
from kubewright.providers.local import parts
from kubewright.providers.local.podman import host_flags, podman
from kubewright.tools import oci, process
from kubewright.tools.cache import cache_folder, turn_at

_REVISION = 2  # Raise it when the code below changes what an image holds.
# These would act on the real machine's kernel, devices or console, or wake up for nothing.
_MASKED_UNITS = (
    *("getty.target", "console-getty.service", "proc-sys-fs-binfmt_misc.automount", "proc-sys-fs-binfmt_misc.mount"),
    *(f"systemd-{name}.service" for name in ("sysctl", "modules-load", "binfmt", "udevd", "pstore")),
    *(f"{name}.timer" for name in ("apt-daily", "apt-daily-upgrade", "fstrim", "e2scrub_all")),
    *("e2scrub_reap.service", "sys-kernel-config.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount"),
)
_PROGRAMS = ("kubeadm", "kubelet", "kubectl")
_UNPACK = """
containerd --config /dev/null >/containerd.log 2>&1 &
for attempt in $(seq 120); do ctr --timeout 1s version >/dev/null 2>&1 && break; sleep 0.25; done
ctr -n k8s.io images import /images.tar || { cat /containerd.log; exit 1; }
kill $!; wait $! || true
"""


def _host_init() -> str:
    return script("host-init.sh", __package__)


def tag_suffix() -> str:
    return "-" + digest(f"{_REVISION} {parts.HOST_PACKAGES} {parts.IMAGES} {_MASKED_UNITS} {_host_init()}")[:8]


def image_name(version: str) -> str:
    return f"{parts.IMAGES.repository}/host:{version}{tag_suffix()}"


def seed_folder(version: str) -> Path:
    """containerd's data with the images unpacked. Machines share it by hard links, which saves each an import."""
    return cache_folder() / f"containerd-{version}{tag_suffix()}"


def release_folder(version: str) -> Path:
    """Kubernetes' programs and images, for upgrading a running machine."""
    return cache_folder() / f"release-{version}{tag_suffix()}"


async def prepared_versions() -> frozenset[str]:
    names = await podman("images", "--format", "{{.Repository}}:{{.Tag}}")
    versions = {name.rpartition(":")[2].removesuffix(tag_suffix()): name for name in names.split()}
    built = (version for version, name in versions.items() if name == image_name(version))
    return frozenset(version for version in built if seed_folder(version).exists() and release_folder(version).exists())


@contextlib.asynccontextmanager
async def workshop(report: Report, prefix: str = "") -> AsyncIterator[Path]:
    """An empty folder in the cache, for one build at a time. Builds with another prefix run beside it."""
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    work = cache_folder() / f"{prefix}work"
    lock = cache_folder() / f"{prefix}lock"
    async with turn_at(lock, 3600, lambda: report("waiting for another build")) as has_turn:
        if not has_turn:
            raise KubewrightError(f"Another build has held {lock} for an hour.", fix="End it, and try again.")
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


async def import_machine(root: Path, name: str) -> None:
    """Make a Debian system boot as a container, and give it to Podman."""
    (root / "usr/sbin/host-init").write_text(_host_init())
    (root / "usr/sbin/host-init").chmod(0o755)
    for path in ("etc/machine-id", "etc/resolv.conf", "etc/hostname"):
        (root / path).write_text("")
    for key in root.glob("etc/ssh/ssh_host_*"):
        key.unlink()
    (root / "var/lib/dbus/machine-id").unlink(missing_ok=True)
    (root / "etc/systemd/system.conf.d").mkdir(exist_ok=True)
    # The pause container ignores SIGTERM, and would hold up every shutdown.
    (root / "etc/systemd/system.conf.d/stop.conf").write_text("[Manager]\nDefaultTimeoutStopSec=3s\n")
    await process.run("chroot", root, "systemctl", "mask", *_MASKED_UNITS)
    archive = root.with_suffix(".tar")
    await process.run("tar", "--numeric-owner", "-cf", archive, "-C", root, ".", timeout=600)
    await podman("import", "--change", 'CMD ["/usr/sbin/host-init"]', archive, name, timeout=600)


@dataclass(frozen=True)
class BuildImage:
    version: str

    async def run(self, context: object, report: Report) -> None:
        async with workshop(report) as work:
            if self.version in await prepared_versions():
                return
            fetched = await parts.fetch(self.version, work, report)
            report("making Kubernetes' container images", 0.65)
            images = await parts.container_images(fetched, self.version, work)
            await asyncio.to_thread(oci.write_archive, work / "images.tar", images)
            report("importing the host image", 0.72)
            await _add_kubernetes(fetched)
            await import_machine(fetched.root, image_name(self.version))
            report("unpacking the container images", 0.87)
            (work / "seed").mkdir()
            mounts = (f"--volume={work}/seed:/var/lib/containerd", f"--volume={work}/images.tar:/images.tar:ro")
            container = ("--rm", "--network=none", *host_flags(), "--stop-signal=KILL", *mounts)
            await podman("run", *container, image_name(self.version), "sh", "-ec", _UNPACK, timeout=600)
            (work / "release").mkdir()
            for path in (work / "images.tar", *(fetched.kubernetes / name for name in _PROGRAMS)):
                path.rename(work / "release" / path.name)
            for name, target in (("seed", seed_folder(self.version)), ("release", release_folder(self.version))):
                shutil.rmtree(target, ignore_errors=True)
                (work / name).rename(target)


async def _add_kubernetes(fetched: parts.Parts) -> None:
    """Put each program where a download would have, so that these hosts go the same way as any other."""
    root = fetched.root
    for name in _PROGRAMS:
        shutil.copy(fetched.kubernetes / name, root / "usr/local/bin")
    (root / "usr/local/bin/containerd").symlink_to("/usr/bin/containerd")
    (root / "opt/cni").mkdir(parents=True)
    (root / "opt/cni/bin").symlink_to("/usr/lib/cni")
    await process.run("chroot", root, "systemctl", "disable", "containerd", "haproxy", "nginx")
