"""The parts of the host image, from Debian and conda-forge, and Kubernetes' container images made from them."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kubewright.digests import digest
from kubewright.engine.gathering import all_of
from kubewright.engine.steps import Report
from kubewright.hosts.traits import BuiltInImages
from kubewright.providers.local.podman import require_program
from kubewright.tools import conda, oci, process
from kubewright.tools.cache import cache_folder
from kubewright.tools.upstream import pause_tag

# The newest patch of each minor release that conda-forge builds.
KUBERNETES = {"1.32": "1.32.3", "1.33": "1.33.4", "1.34": "1.34.3"}
CONTAINERD = "1.6.20"
IMAGES = BuiltInImages("localhost/kubewright", etcd_tag="3.5.16-0", coredns_tag="v1.8.4")

SYSTEM_PACKAGES = ("systemd", "dbus", "openssh-server", "sudo", "iproute2")
HOST_PACKAGES = (
    *SYSTEM_PACKAGES,
    *("containerd", "runc", "containernetworking-plugins", "haproxy", "nftables", "iptables"),
    *("busybox-static", "ca-certificates", "curl", "procps"),
    *("wireguard-tools", "wireguard-go", "iputils-ping", "nginx", "libnginx-mod-stream"),
)


@dataclass(frozen=True)
class Parts:
    root: Path  # Debian 12 with HOST_PACKAGES.
    kubernetes: Path  # The folder of its programs, and of CoreDNS.
    etcd: Path


async def debian(suite: str, variant: str, packages: Sequence[str], target: Path) -> None:
    """Unpack a Debian system with these packages into `target`. Its archive is made once."""
    archive = cache_folder() / f"debian-{suite}-{digest(f'{variant} {packages}')[:12]}.tar"
    if not archive.exists():
        require_program("mmdebstrap", "mmdebstrap debian-archive-keyring")
        draft = target.with_suffix(".tar")
        options = [f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "man", "locale")]
        options += [f"--variant={variant}", f"--include={','.join(packages)}"]
        mirror = os.environ.get("KUBEWRIGHT_DEBIAN_MIRROR", "").split()
        fix = "Check the network, and that debian-archive-keyring is installed and current."
        # In a mount namespace of its own, an interrupted build leaves no mount behind.
        await process.run("unshare", "--mount", "mmdebstrap", *options, suite, draft, *mirror, timeout=3600, fix=fix)
        draft.replace(archive)
    target.mkdir()
    await process.run("tar", "--numeric-owner", "--exclude=./dev/*", "-xpf", archive, "-C", target, timeout=600)


async def fetch(version: str, work: Path, report: Report) -> Parts:
    packages = [f"kubernetes-{part}=={version}" for part in ("server", "node", "client")]
    packages.append(f"coredns=={IMAGES.coredns_tag[1:]}")
    report(f"downloading Kubernetes {version}", 0.0)
    fix = f"local is known to work with kubernetes.version {', '.join(KUBERNETES.values())}."
    await conda.install(packages, work / "conda", work / "conda-cache", fix=fix)
    report("downloading and installing Debian", 0.1)
    # Debian 12's etcd is too old for kubeadm.
    system = debian("bookworm", "minbase", HOST_PACKAGES, work / "root")
    etcd = debian("trixie", "extract", ("etcd-server", "etcd-client"), work / "etcd")
    await all_of({"system": system, "etcd": etcd})
    return Parts(work / "root", work / "conda" / "bin", work / "etcd" / "usr" / "bin")


async def container_images(parts: Parts, version: str, work: Path) -> list[oci.Image]:
    """Each is a shared layer with a shell and libc, and a layer with its programs."""
    base = oci.write_layer(work / "base.tar", {".": await _base_system(parts.root, work / "base")})

    def image(name: str, tag: str, *programs: Path, entrypoint: tuple[str, ...] = ()) -> oci.Image:
        layer = oci.write_layer(work / f"{name}.tar", {f"usr/local/bin/{path.name}": path for path in programs})
        return oci.Image(f"{IMAGES.repository}/{name}:{tag}", (base, layer), entrypoint)

    names = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
    return [
        *(image(name, f"v{version}", parts.kubernetes / name) for name in names),
        image("etcd", IMAGES.etcd_tag, *sorted(parts.etcd.glob("etcd*"))),
        image("coredns", IMAGES.coredns_tag, parts.kubernetes / "coredns", entrypoint=("coredns",)),
        oci.Image(f"{IMAGES.repository}/pause:{pause_tag(version)}", (base,), ("sleep", "2147483647")),
        oci.Image(f"{IMAGES.repository}/busybox:1", (base,), command=("sh",)),
    ]


async def _base_system(root: Path, base: Path) -> Path:
    # kube-proxy runs nft. The other programs are position-independent, and so need libc and its loader.
    libraries = re.findall(r"/\S+", await process.run("chroot", root, "ldd", "/usr/sbin/nft"))
    libc = next(Path(path).parent for path in libraries if path.endswith("/libc.so.6"))
    libraries += [str(libc / name) for name in ("libresolv.so.2", "libpthread.so.0", "libdl.so.2")]
    # Without /etc/protocols nft lists "6" for "tcp", and kube-proxy deletes the rules that it then fails to recognise.
    paths = ["/usr/sbin/nft", "/etc/protocols", "/bin/busybox", *libraries]
    sources = (await process.run("chroot", root, "realpath", *paths)).split()
    for path, source in zip(paths, sources, strict=True):
        (base / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(root / source[1:], base / path[1:])
    for applet in set((await process.run(base / "bin" / "busybox", "--list")).split()) - {"busybox"}:
        (base / "bin" / applet).symlink_to("busybox")
    (base / "tmp").mkdir()
    for folder in (base, *(path for path in base.rglob("*") if path.is_dir())):
        folder.chmod(0o1777 if folder == base / "tmp" else 0o755)
    return base
