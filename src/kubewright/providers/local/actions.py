"""What `local` asks of Podman. Each action can run twice."""

import asyncio
import ipaddress
import shutil
from dataclasses import dataclass
from pathlib import Path

from kubewright.digests import digest
from kubewright.engine.steps import Report
from kubewright.hosts.system import staging_folder
from kubewright.providers.local import image
from kubewright.providers.local.podman import container_flags, host_flags, label_flags, podman, require_bridge_filter
from kubewright.tools import oci, process

# overlayfs cannot stack on the container's own root, and the kubelet and etcd want a real file system.
VOLUMES = {"containerd": "/var/lib/containerd", "kubelet": "/var/lib/kubelet", "etcd": "/var/lib/etcd"}
_STATIC_PODS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


@dataclass(frozen=True)
class Attachment:
    network: str
    addresses: tuple[str, ...]

    def flags(self) -> list[str]:
        # A fixed hardware address keeps neighbours' caches right across a restart.
        packed = ipaddress.ip_address(min(self.addresses, key=lambda address: ":" in address)).packed
        flags = [f"--network={self.network}", f"--mac-address=02:6b:{packed.hex(':')}"]
        return flags + [f"--ip6={text}" if ":" in text else f"--ip={text}" for text in self.addresses]


@dataclass(frozen=True)
class CreateNetwork:
    name: str
    ranges: tuple[str, ...]
    labels: dict[str, str]

    async def run(self, context: object, report: Report) -> None:
        subnets = [f"--subnet={text}" for text in self.ranges]
        await podman("network", "create", "--disable-dns", *subnets, *label_flags(self.labels), self.name)


async def _forward_rules(network: str, *, wanted: bool) -> None:
    """Docker and ufw drop what the machine forwards, and with it pods' packets between our machines."""
    bridge = (await podman("network", "inspect", "--format", "{{.NetworkInterface}}", network)).strip()
    rule = ("FORWARD", "-i", bridge, "-o", bridge, "-m", "comment", "--comment", network, "-j", "ACCEPT")
    for program in filter(shutil.which, ("iptables", "ip6tables")):
        rules = await process.run(program, "--wait", "--list-rules", "FORWARD")
        present = " ".join(rule) in rules.replace('"', "")
        if wanted and not present and "-P FORWARD DROP" in rules:
            await process.run(program, "--wait", "--insert", *rule)
        elif present and not wanted:
            await process.run(program, "--wait", "--delete", *rule)


@dataclass(frozen=True)
class OpenNetwork:
    """Needed again after this machine reboots."""

    name: str

    async def run(self, context: object, report: Report) -> None:
        require_bridge_filter()
        await _forward_rules(self.name, wanted=True)


async def _containerd_volume(machine: str) -> Path:
    return Path((await podman("volume", "inspect", "--format={{.Mountpoint}}", f"{machine}-containerd")).strip())


async def _share(source: Path, target: Path) -> None:
    how = "--link" if source.stat().st_dev == target.stat().st_dev else "--reflink=auto"
    await process.run("cp", "--archive", how, f"{source}/.", target)


@dataclass(frozen=True, kw_only=True)
class CreateMachine:
    name: str
    version: str
    attachment: Attachment
    labels: dict[str, str]
    user: str
    port: int
    public_key: str
    leftover_volumes: tuple[str, ...]

    async def run(self, context: object, report: Report) -> None:
        if self.leftover_volumes:
            await podman("volume", "rm", *self.leftover_volumes)
        for suffix in VOLUMES:
            await podman("volume", "create", *label_flags(self.labels), f"{self.name}-{suffix}")
        await self._share_images()
        await podman(
            *("run", "--detach", f"--name={self.name}", f"--hostname={self.name}"),
            *(*host_flags(), *self.attachment.flags(), *label_flags(self.labels)),
            *(f"--volume={self.name}-{suffix}:{path}" for suffix, path in VOLUMES.items()),
            *(f"--env=SSH_USER={self.user}", f"--env=SSH_PORT={self.port}", f"--env=SSH_KEY={self.public_key}"),
            image.image_name(self.version),
        )

    async def _share_images(self) -> None:
        volume = await _containerd_volume(self.name)
        seed = image.seed_folder(self.version)
        await _share(seed, volume)
        # Image contents never change, but each containerd writes to its databases.
        for database in volume.glob("*/*.db"):
            database.unlink()
            shutil.copy2(seed / database.relative_to(volume), database)


@dataclass(frozen=True, kw_only=True)
class CreateBalancer:
    name: str
    version: str
    attachment: Attachment
    labels: dict[str, str]
    config: str

    async def run(self, context: object, report: Report) -> None:
        await podman(
            *("run", "--detach", f"--name={self.name}", *container_flags(), *self.attachment.flags()),
            *label_flags(self.labels),
            *(f"--env=CONFIG={self.config}", image.image_name(self.version)),
            *(
                "sh",
                "-c",
                '[ -e /haproxy.cfg ] || printf %s "$CONFIG" >/haproxy.cfg; exec haproxy -W -db -f /haproxy.cfg',
            ),
        )


async def balancer_digest(name: str) -> str:
    return digest(await podman("exec", name, "cat", "/haproxy.cfg"))


@dataclass(frozen=True)
class Retarget:
    """haproxy reloads, and keeps the connections that it has."""

    name: str
    config: str
    start: bool = False

    async def run(self, context: object, report: Report) -> None:
        if self.start:
            await Start(self.name).run(context, report)
        if await balancer_digest(self.name) != digest(self.config):
            reload = 'printf %s "$1" >/haproxy.new && mv /haproxy.new /haproxy.cfg && kill -USR2 1'
            await podman("exec", self.name, "sh", "-c", reload, "sh", self.config)


@dataclass(frozen=True)
class Deliver:
    name: str
    version: str

    async def run(self, context: object, report: Report) -> None:
        # Unlike the machine's root, a volume can take hard links.
        volume = await _containerd_volume(self.name)
        release = image.release_folder(self.version)
        draft = volume / "delivery"
        folder = volume / f"release-{self.version}"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        await _share(release, draft)
        (draft / "images.tar").unlink()
        await self._import_images(release / "images.tar", draft / "images.tar")
        # Each program appears whole, since an earlier run may still be upgrading from this folder.
        folder.mkdir(exist_ok=True)
        for program in draft.iterdir():
            program.replace(folder / program.name)
        shutil.rmtree(draft)
        link, inside = 'mkdir -p "${2%/*}" && ln -sfn "$1" "$2"', f"{VOLUMES['containerd']}/{folder.name}"
        await podman("exec", self.name, "sh", "-c", link, "sh", inside, staging_folder(self.version))

    async def _import_images(self, archive: Path, selection: Path) -> None:
        listing = "ctr -n k8s.io images ls -q && ls /etc/kubernetes/manifests"
        present = (await podman("exec", self.name, "sh", "-c", listing)).split()

        def is_needed(name: str) -> bool:
            program = name.rpartition("/")[2].partition(":")[0]
            return name not in present and (program not in _STATIC_PODS or f"{program}.yaml" in present)

        if await asyncio.to_thread(oci.copy_archive, archive, selection, is_needed):
            inside = f"{VOLUMES['containerd']}/{selection.parent.name}/{selection.name}"
            await podman("exec", self.name, "ctr", "-n", "k8s.io", "images", "import", inside, timeout=900)
        selection.unlink()


@dataclass(frozen=True)
class Start:
    name: str

    async def run(self, context: object, report: Report) -> None:
        state = (await podman("container", "inspect", "--format={{.State.Status}}", self.name)).strip()
        await podman("unpause" if state == "paused" else "start", self.name)


@dataclass(frozen=True)
class Remove:
    containers: tuple[str, ...] = ()
    volumes: tuple[str, ...] = ()
    network: str | None = None

    async def run(self, context: object, report: Report) -> None:
        if self.containers:
            await podman("rm", "--force", "--time=0", *self.containers)
        if self.volumes:
            await podman("volume", "rm", *self.volumes)
        if self.network:
            await _forward_rules(self.network, wanted=False)
            await podman("network", "rm", self.network)
