"""Gets charts and manifests. What has a version or an address is downloaded once, into the cache."""

import asyncio
import base64
import hashlib
import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path

import httpx

from kubewright import files
from kubewright.addons import helm, kustomize
from kubewright.addons.bundles import Bundle
from kubewright.airgap.bundle_file import BundleFile
from kubewright.digests import digest
from kubewright.errors import InputError, KubewrightError
from kubewright.spec.base import Secret
from kubewright.spec.catalogue.entry import Chart
from kubewright.spec.secrets import SecretReader
from kubewright.spec.writing import to_yaml
from kubewright.tools import programs
from kubewright.tools.cache import cache_folder

_LARGEST_DOWNLOAD = 50 << 20


def _cached(address: str, suffix: str) -> Path:
    return cache_folder() / "downloads" / f"{digest(address)[:32]}{suffix}"


def _keep(path: Path, content: bytes) -> None:
    with files.replacing(path) as stream:
        stream.write(content)


async def chart(bundle: Bundle, reader: SecretReader, offline: BundleFile | None = None) -> bytes:
    """As an archive, so that what is installed is what was planned."""
    assert bundle.chart
    if not bundle.chart.repository:
        return await _packaged(bundle.name, kustomize.existing(bundle.chart.name, reader.folder, _key(bundle)))
    if offline:
        called = f"the chart {bundle.chart.name} {bundle.version} of {bundle.called}"
        return offline.download(_address(bundle.chart, bundle.version), called).read_bytes()
    return (await _cached_chart(bundle, bundle.chart, reader)).read_bytes()


async def downloads(bundle: Bundle, reader: SecretReader) -> dict[str, Path]:
    """All that it takes from elsewhere, by address, but for what has a secret one."""
    if bundle.chart and bundle.chart.repository:
        return {_address(bundle.chart, bundle.version): await _cached_chart(bundle, bundle.chart, reader)}
    return {x: await download(x) for x in _locations(bundle) if isinstance(x, str) and "://" in x}


def _address(source: Chart, version: str) -> str:
    return f"{source.repository}/{source.name} {version}"


async def _cached_chart(bundle: Bundle, source: Chart, reader: SecretReader) -> Path:
    if not (path := _cached(_address(source, bundle.version), ".tgz")).exists():
        _keep(path, await _pulled(bundle, source, reader))
    return path


def _key(bundle: Bundle) -> str:
    return f"{'workloads' if bundle.workload else 'addons'}.{bundle.name}"


async def _packaged(name: str, path: Path) -> bytes:
    if path.is_file():
        with files.named(path):
            return path.read_bytes()
    with helm.workbench() as bench:
        try:
            await helm.run(bench, "package", path, "--destination", bench)
        except KubewrightError as error:
            lacks_charts = "missing in charts/" in error.cause
            fix = f"Run {programs.folder()}/helm dependency update there." if lacks_charts else "Correct the chart."
            raise InputError(f"workloads.{name}: {path} is not a usable chart.", cause=error.cause, fix=fix) from None
        return next(bench.glob("*.tgz")).read_bytes()


async def _pulled(bundle: Bundle, source: Chart, reader: SecretReader) -> bytes:
    own = bundle.workload
    login = {"username": own.username, "password": reader.read(own.password)} if own and own.password else {}
    with helm.workbench() as bench:
        flags = [
            "--version",
            bundle.version,
            "--destination",
            str(bench),
            *["--plain-http"] * bool(own and own.plain_http),
        ]
        try:
            if source.repository.startswith("oci://"):
                address = f"{source.repository}/{source.name}"
                await helm.run(bench, "pull", address, *flags, *_registry_login(bench, source.repository, login))
            else:
                # Through a file, since a command line is open to every user of the machine.
                entry = {"name": "source", "url": source.repository, **login}
                files.write(bench / "repositories.yaml", to_yaml({"repositories": [entry]}))
                await helm.run(bench, "repo", "update", "source")
                await helm.run(bench, "pull", f"source/{source.name}", *flags)
        except KubewrightError as error:
            what = f"Cannot get the chart {source.name} {bundle.version} from {source.repository}."
            fix = f"Check the network, and the name, version and repository of {_key(bundle)}."
            raise KubewrightError(what, cause=error.cause, fix=fix) from None
        return next(bench.glob("*.tgz")).read_bytes()


def _registry_login(bench: Path, repository: str, login: dict[str, str | None]) -> Iterator[str]:
    """Without one, Helm uses what `helm registry login` or `docker login` has saved."""
    if login:
        secret = base64.b64encode(f"{login['username']}:{login['password']}".encode()).decode()
        files.write(path := bench / "login.json", json.dumps({"auths": {repository.split("/")[2]: {"auth": secret}}}))
        yield f"--registry-config={path}"


def contents(archive: bytes, called: str) -> str:
    """A digest that the times of packing do not change."""
    running = hashlib.sha256()
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            for member in sorted(tar, key=lambda member: member.name):
                stream = tar.extractfile(member) if member.isfile() else None
                running.update(f"{member.name} {member.size} ".encode() + (stream.read() if stream else b""))
    except (tarfile.TarError, EOFError):
        raise InputError(f"The chart of {called} is no archive.", fix="Name the chart's folder, or a .tgz.") from None
    return running.hexdigest()


async def download(url: str) -> Path:
    if (path := _cached(url, ".yaml")).exists():
        return path
    content = bytearray()
    try:
        async with httpx.AsyncClient(follow_redirects=True, timeout=30) as client, client.stream("GET", url) as answer:
            answer.raise_for_status()
            async for chunk in answer.aiter_bytes():
                content += chunk
                if len(content) > _LARGEST_DOWNLOAD:
                    raise InputError(f"{url} is larger than 50 MB.", fix="Check that it is a manifest.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise KubewrightError(
            f"Cannot download {url}.", cause=cause, fix="Check the address and the network."
        ) from None
    _keep(path, bytes(content))
    return path


def _locations(bundle: Bundle) -> list[str | Secret]:
    urls = (x.replace("{version}", bundle.version) if isinstance(x, str) else x for x in bundle.urls)
    return [*urls, *((bundle.workload and bundle.workload.manifests) or ())]


async def manifests(bundle: Bundle, reader: SecretReader, offline: BundleFile | None = None) -> list[Path]:
    paths: list[Path] = []
    for given in _locations(bundle):
        location = given if isinstance(given, str) else reader.read(given)
        if "://" not in location:
            paths += kustomize.manifest_files(location, reader.folder, _key(bundle))
        elif offline and isinstance(given, str):
            paths.append(offline.download(location, f"the manifest {location} of {bundle.called}"))
        else:
            paths.append(await download(location))
    return paths


async def fetch_programs(offline: BundleFile | None) -> None:
    if offline:
        await asyncio.to_thread(offline.unpack_programs)
    else:
        await programs.fetch()
