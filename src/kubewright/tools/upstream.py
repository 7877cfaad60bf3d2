"""Where the makers of Kubernetes, k3s, RKE2 and the programs around them publish these, and with which checksums."""

import asyncio
import hashlib
import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

import httpx
from pydantic import BaseModel, ConfigDict

from kubewright.errors import KubewrightError
from kubewright.spec.kubernetes_keys import DistributionName, Kubernetes
from kubewright.spec.values import version_numbers

DEFAULT_CONTAINERD = "2.3.4"
DEFAULT_RUNC = "1.4.3"
DEFAULT_CNI_PLUGINS = "1.9.1"
ETCD_TOOLS = "/usr/local/lib/kubewright"
RKE2_IMAGES = "/var/lib/rancher/rke2/agent/images"
_TAG_SUFFIXES = {"k3s": "k3s", "rke2": "rke2r"}


class Release(BaseModel):
    """The exact versions of a cluster. Pinned in the store, so that a node added next year gets the same bytes."""

    model_config = ConfigDict(frozen=True)

    distribution: DistributionName = "kubeadm"
    kubernetes: str  # For k3s and RKE2 with its suffix, as the kubelet reports it.
    channel: str | None = None  # The one that gave that version.
    containerd: str = ""
    runc: str = ""
    cni_plugins: str = ""
    checksums: dict[str, str] = {}  # By the download's path.


@dataclass(frozen=True)
class Download:
    path: str  # Upstream's address without its scheme, which is also the path on a mirror.
    checksum_path: str
    target: str
    form: Literal["program", "archive"]

    @property
    def is_kubernetes(self) -> bool:
        return self.path.startswith("dl.k8s.io/")


def url(path: str, mirror: str | None) -> str:
    return f"{mirror}/{path}" if mirror else f"https://{path}"


def downloads(release: Release, architecture: str) -> list[Download]:
    if release.distribution == "k3s":
        return [k3s_program(release, architecture), etcd_tools(release, architecture)]
    if release.distribution == "rke2":
        return [rke2_archive(release, architecture), etcd_tools(release, architecture)]
    kubernetes = f"dl.k8s.io/release/v{release.kubernetes}/bin/linux/{architecture}"
    # The usual archive needs glibc 2.35, which RHEL 9 and SUSE 15 lack. Static ones exist from 1.7.
    flavour = "containerd-static" if version_numbers(release.containerd) >= (1, 7) else "containerd"
    containerd = _github("containerd/containerd", release.containerd)
    containerd += f"/{flavour}-{release.containerd}-linux-{architecture}.tar.gz"
    runc = _github("opencontainers/runc", release.runc)
    plugins = _github("containernetworking/plugins", release.cni_plugins)
    plugins += f"/cni-plugins-linux-{architecture}-v{release.cni_plugins}.tgz"
    return [
        Download(containerd, f"{containerd}.sha256sum", "/usr/local", "archive"),
        Download(f"{runc}/runc.{architecture}", f"{runc}/runc.sha256sum", "/usr/local/sbin/runc", "program"),
        Download(plugins, f"{plugins}.sha256", "/opt/cni/bin", "archive"),
        *(
            Download(f"{kubernetes}/{name}", f"{kubernetes}/{name}.sha256", f"/usr/local/bin/{name}", "program")
            for name in ("kubeadm", "kubelet", "kubectl")
        ),
    ]


def k3s_program(release: Release, architecture: str) -> Download:
    folder = _github("k3s-io/k3s", quote(release.kubernetes, safe="<>"))
    name = "k3s" if architecture == "amd64" else f"k3s-{architecture}"
    return Download(f"{folder}/{name}", f"{folder}/sha256sum-{architecture}.txt", "/usr/local/bin/k3s", "program")


def rke2_archive(release: Release, architecture: str) -> Download:
    """Of all that it holds, hosts use only bin/rke2."""
    return _of_rke2(release, architecture, f"rke2.linux-{architecture}.tar.gz", "/var/lib/kubewright/rke2", "archive")


def rke2_images(release: Release, architecture: str, part: str) -> Download:
    """`part` is core, a pod network or the like. RKE2 imports the file as it starts, so it stays packed."""
    name = f"rke2-images-{part}.linux-{architecture}.tar.zst"
    return _of_rke2(release, architecture, name, f"{RKE2_IMAGES}/{name}", "program")


def _of_rke2(
    release: Release, architecture: str, name: str, target: str, form: Literal["program", "archive"]
) -> Download:
    folder = _github("rancher/rke2", quote(release.kubernetes, safe="<>"))
    return Download(f"{folder}/{name}", f"{folder}/sha256sum-{architecture}.txt", target, form)


def etcd_tools(release: Release, architecture: str) -> Download:
    """k3s and RKE2 bring etcd, but put no etcdctl and no etcdutl on the host. These are of the same minor release."""
    numbers = version_numbers(release.kubernetes)
    version = "3.7.1" if numbers >= (1, 37) else "3.5.21" if () < numbers < (1, 34) else "3.6.4"
    folder = _github("etcd-io/etcd", version)
    name = f"etcd-v{version}-linux-{architecture}.tar.gz"
    return Download(f"{folder}/{name}", f"{folder}/SHA256SUMS", ETCD_TOOLS, "archive")


def _github(repository: str, version: str) -> str:
    return f"github.com/{repository}/releases/download/v{version}"


def pause_tag(kubernetes: str) -> str:
    """The pause image that this release's kubeadm pulls."""
    return {"32": "3.10", "33": "3.10", "34": "3.10.1", "35": "3.10.1"}.get(kubernetes.split(".")[1], "3.10.2")


def checksum_in(listing: str, name: str) -> str | None:
    """Reads a bare checksum, or the line for `name` in the output of sha256sum, signed or not."""
    match = re.fullmatch(r"\s*([0-9a-f]{64})\s*", listing) or re.search(
        rf"^([0-9a-f]{{64}}) [ *]{re.escape(name)}\s*$", listing, re.MULTILINE
    )
    return match[1] if match else None


def satisfies(exact: str, wanted: str) -> bool:
    return exact == wanted or exact.startswith((f"{wanted}.", f"{wanted}+"))


def is_ahead(exact: str, wanted: str) -> bool:
    return not satisfies(exact, wanted) and version_numbers(wanted) < version_numbers(exact)


def wanted_release(wanted: Kubernetes, pinned: Release | None) -> Release:
    """The pinned versions wherever the file allows them. Kubernetes' may still lack its last number."""
    if pinned and pinned.distribution != wanted.distribution:
        pinned = None
    if wanted.distribution in _TAG_SUFFIXES:
        return _wanted_tag(wanted, pinned)
    install = wanted.install
    return Release(
        kubernetes=pinned.kubernetes if pinned and satisfies(pinned.kubernetes, wanted.version) else wanted.version,
        containerd=install.containerd or (pinned.containerd if pinned else DEFAULT_CONTAINERD),
        runc=install.runc or (pinned and pinned.runc) or DEFAULT_RUNC,
        cni_plugins=install.cni_plugins or (pinned and pinned.cni_plugins) or DEFAULT_CNI_PLUGINS,
        checksums=pinned.checksums if pinned else {},
    )


def _wanted_tag(wanted: Kubernetes, pinned: Release | None) -> Release:
    """A channel's name stands for the version until it is looked up."""
    version = wanted.channel or wanted.version
    if pinned and (pinned.channel == wanted.channel if wanted.channel else satisfies(pinned.kubernetes, version)):
        version = pinned.kubernetes
    elif len(version_numbers(version)) == 3:
        version += f"+{_TAG_SUFFIXES[wanted.distribution]}1"
    checksums = pinned.checksums if pinned else {}
    return Release(distribution=wanted.distribution, kubernetes=version, channel=wanted.channel, checksums=checksums)


async def complete(
    release: Release, architectures: set[str], mirror: str | None, *, strict: bool = True, authority: str | None = None
) -> Release:
    """Look up what is not pinned yet. Unless `strict`, one architecture that the mirror has is enough."""
    is_exact = len(version_numbers(release.kubernetes)) >= 3
    if is_exact and all(item.path in release.checksums for name in architectures for item in downloads(release, name)):
        return release
    async with _client(authority) as client:
        if not is_exact:
            newest = _newest_tag if release.distribution in _TAG_SUFFIXES else _newest_patch
            release = release.model_copy(update={"kubernetes": await newest(client, release, mirror)})
        checksums, failures = dict(release.checksums), []
        for architecture in sorted(architectures):
            missing = [item for item in downloads(release, architecture) if item.path not in checksums]
            found = await asyncio.gather(*(_checksum(client, item, mirror) for item in missing), return_exceptions=True)
            failures += [result for result in found if isinstance(result, BaseException)][:1]
            checksums |= {item.path: text for item, text in zip(missing, found, strict=True) if isinstance(text, str)}
    if failures and (strict or len(failures) == len(architectures)):
        raise failures[0]
    return release.model_copy(update={"checksums": checksums})


async def fetch(download: Download, target: Path, mirror: str | None, authority: str | None) -> None:
    """To this machine, checked against upstream's checksum."""
    address, digest = url(download.path, mirror), hashlib.sha256()
    async with _client(authority) as client:
        checksum = await _checksum(client, download, mirror)
        try:
            async with client.stream("GET", address) as response:
                response.raise_for_status()
                with target.open("wb") as stream:
                    async for piece in response.aiter_bytes():
                        digest.update(piece)
                        stream.write(piece)
        except httpx.HTTPError as error:
            cause, fix = str(error).partition("\n")[0], "Check this machine's way out, and any mirror."
            raise KubewrightError(f"Cannot fetch {address}.", cause=cause or type(error).__name__, fix=fix) from None
    if digest.hexdigest() != checksum:
        raise KubewrightError(
            f"{address} does not match its checksum.", fix="Check the mirror or any proxy on the way."
        )


def _client(authority: str | None = None) -> httpx.AsyncClient:
    """It trusts that authority beside the system's."""
    trust = ssl.create_default_context()
    if authority:
        trust.load_verify_locations(cadata=authority)
    try:
        return httpx.AsyncClient(follow_redirects=True, timeout=30, verify=trust)
    except (ImportError, ValueError, httpx.InvalidURL):  # No detail: it would quote the proxy's password.
        fix = "Give HTTPS_PROXY, HTTP_PROXY and ALL_PROXY an http:// or https:// address, or unset them."
        raise KubewrightError("Cannot use the proxy that the environment names.", fix=fix) from None


async def _newest_patch(client: httpx.AsyncClient, release: Release, mirror: str | None) -> str:
    minor = release.kubernetes
    address = url(f"dl.k8s.io/release/stable-{minor}.txt", mirror)
    match = re.fullmatch(rf"v({re.escape(minor)}\.\d+)", (await _get(client, address)).strip())
    if not match:
        raise KubewrightError(f"{address} names no {minor} release.", fix="Give kubernetes.version all three numbers.")
    return match[1]


async def _newest_tag(client: httpx.AsyncClient, release: Release, mirror: str | None) -> str:
    """A channel redirects to its release's page. A mirror of plain files may answer with the tag instead."""
    wanted, suffix = release.kubernetes, _TAG_SUFFIXES[release.distribution]
    is_minor = bool(version_numbers(wanted))
    address = url(f"update.{release.distribution}.io/v1-release/channels/{'v' * is_minor}{wanted}", mirror)
    answer = await _get(client, address, stop_at_redirect=True)
    match = re.search(rf"(?:^|/)v(1\.\d+\.\d+\+{suffix}\d+)$", unquote(answer.strip()))
    if not match or (is_minor and not satisfies(match[1], wanted)):
        raise KubewrightError(f"{address} names no {wanted} release.", fix="Give kubernetes.version all three numbers.")
    return match[1]


async def _checksum(client: httpx.AsyncClient, download: Download, mirror: str | None) -> str:
    address, name = url(download.checksum_path, mirror), download.path.rpartition("/")[2]
    if checksum := checksum_in(await _get(client, address), name):
        return checksum
    raise KubewrightError(f"{address} holds no checksum for {name}.", fix="Check what the mirror or a proxy serves.")


async def _get(client: httpx.AsyncClient, address: str, *, stop_at_redirect: bool = False) -> str:
    """The text, or where the redirect leads."""
    try:
        response = await client.get(address, follow_redirects=not stop_at_redirect)
    except httpx.HTTPError as error:
        fix = "Check this machine's way out, or set kubernetes.install.mirror."
        raise KubewrightError(f"Cannot fetch {address}.", cause=str(error) or type(error).__name__, fix=fix) from None
    if response.has_redirect_location:
        return response.headers["location"]
    if not response.is_success:
        fix = "Check the versions under kubernetes, and that any mirror has them."
        raise KubewrightError(f"{address} answers {response.status_code} {response.reason_phrase}.", fix=fix)
    return response.text
