"""Asks upstream, or a mirror, for a release's exact version, its checksums and its files."""

import asyncio
import hashlib
import re
import ssl
from pathlib import Path
from urllib.parse import unquote

import httpx

from kubewright.errors import KubewrightError
from kubewright.spec.values import version_numbers
from kubewright.tools.upstream import TAG_SUFFIXES, Download, Release, downloads, satisfies, url


def checksum_in(listing: str, name: str) -> str | None:
    """Reads a bare checksum, or the line for `name` in the output of sha256sum, signed or not."""
    match = re.fullmatch(r"\s*([0-9a-f]{64})\s*", listing) or re.search(
        rf"^([0-9a-f]{{64}}) [ *]{re.escape(name)}\s*$", listing, re.MULTILINE
    )
    return match[1] if match else None


async def complete(
    release: Release, architectures: set[str], mirror: str | None, *, strict: bool = True, authority: str | None = None
) -> Release:
    """Look up what is not pinned yet. Unless `strict`, one architecture that the mirror has is enough."""
    is_exact = len(version_numbers(release.kubernetes)) >= 3
    if is_exact and all(item.path in release.checksums for name in architectures for item in downloads(release, name)):
        return release
    async with _client(authority) as client:
        if not is_exact:
            newest = _newest_tag if release.distribution in TAG_SUFFIXES else _newest_patch
            release = release.model_copy(update={"kubernetes": await newest(client, release, mirror)})
        checksums = dict(release.checksums)
        failures = []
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
    address = url(download.path, mirror)
    digest = hashlib.sha256()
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
            cause = str(error).partition("\n")[0]
            fix = "Check this machine's way out, and any mirror."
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
    wanted, suffix = release.kubernetes, TAG_SUFFIXES[release.distribution]
    is_minor = bool(version_numbers(wanted))
    address = url(f"update.{release.distribution}.io/v1-release/channels/{'v' * is_minor}{wanted}", mirror)
    answer = await _get(client, address, stop_at_redirect=True)
    match = re.search(rf"(?:^|/)v(1\.\d+\.\d+\+{suffix}\d+)$", unquote(answer.strip()))
    if not match or (is_minor and not satisfies(match[1], wanted)):
        raise KubewrightError(f"{address} names no {wanted} release.", fix="Give kubernetes.version all three numbers.")
    return match[1]


async def _checksum(client: httpx.AsyncClient, download: Download, mirror: str | None) -> str:
    address = url(download.checksum_path, mirror)
    name = download.path.rpartition("/")[2]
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
