"""Pulls images with crane, from where the hosts would, into archives that containerd imports."""

import base64
import json
import os
import re
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from kubewright import files
from kubewright.errors import KubewrightError
from kubewright.spec.kubernetes_keys import Registry
from kubewright.spec.secrets import SecretReader
from kubewright.tools import process, programs
from kubewright.tools.oci import add_json

CRANE = {"crane": "0.21.6"}
_SYSTEM_AUTHORITIES = "/etc/ssl/certs:/etc/pki/tls/certs"


def crane() -> Path:
    return programs.folder(CRANE) / "crane"


@dataclass(frozen=True)
class Source:
    reference: str
    is_plain_http: bool = False

    @property
    def host(self) -> str:
        return self.reference.partition("/")[0]


@dataclass(frozen=True)
class Puller:
    registries: Mapping[str, Registry]
    reader: SecretReader
    authority: str | None = None

    def sources(self, name: str) -> Iterator[Source]:
        """The file's mirrors, then the registry itself. crane cannot ask a mirror whose API is not at /v2."""
        host, path, version = re.split(r"/([^:@]+)", name, maxsplit=1)
        registry = self.registries.get(host, Registry())
        for mirror in map(urlsplit, registry.mirrors):
            if re.fullmatch(r"(/v2(/.*)?)?", mirror.path):
                reference = f"{mirror.netloc}{mirror.path[3:]}/{_rewritten(path, registry)}{version}"
                yield Source(reference, mirror.scheme == "http")
        yield Source(name)

    async def pull(self, name: str, architecture: str, target: Path) -> bool:
        """False if the image is not built for that architecture."""
        complaints = []
        for source in self.sources(name):
            with tempfile.TemporaryDirectory(dir=target.parent) as work, tempfile.TemporaryDirectory() as private:
                flags = ["--format=oci", f"--platform=linux/{architecture}", *["--insecure"] * source.is_plain_http]
                environment = os.environ | self._access(source.host, Path(private))
                try:
                    await process.run(
                        crane(), "pull", *flags, source.reference, work, timeout=3600, environment=environment
                    )
                except KubewrightError as error:
                    if "no child with platform" in error.cause:
                        return False
                    complaints.append(process.last_lines(error.cause, 1) or error.what)
                    continue
                return write_archive(Path(work), name, architecture, target)
        fix = "Check its name and kubernetes.registries, or add it to kubernetes.install.bundle.leave_out."
        raise KubewrightError(f"Cannot pull {name}.", cause="\n".join(complaints), fix=fix)

    def _access(self, host: str, private: Path) -> dict[str, str]:
        """With no login in the file, crane uses what `docker login` has saved."""
        registry = self.registries.get(host, Registry())
        variables = {}
        if registry.password:
            login = base64.b64encode(f"{registry.username}:{self.reader.read(registry.password)}".encode()).decode()
            key = "https://index.docker.io/v1/" if host == "docker.io" else host
            files.write(private / "config.json", json.dumps({"auths": {key: {"auth": login}}}))
            variables["DOCKER_CONFIG"] = str(private)
        own = self.reader.read(registry.authority) if registry.authority else None
        if trusted := [text for text in (self.authority, own) if text]:
            files.write(private / "trusted" / "own.pem", "\n".join(trusted) + "\n")
            variables["SSL_CERT_DIR"] = f"{private / 'trusted'}:{os.environ.get('SSL_CERT_DIR', _SYSTEM_AUTHORITIES)}"
        return variables


def _rewritten(path: str, registry: Registry) -> str:
    """As k3s does it, whose replacements have $1 and ${1} for a group."""
    for pattern, replacement in (registry.rewrites or {}).items():
        try:
            if re.search(pattern, path):
                return re.sub(pattern, re.sub(r"\$\{?(\w+)\}?", r"\\g<\1>", replacement), path)
        except (re.error, IndexError):
            continue  # It is in a syntax that only Go has. The registry itself is still tried.
    return path


def write_archive(layout: Path, name: str, architecture: str, target: Path) -> bool:
    """The same image always gives the same bytes, so that a host knows it again in a later bundle."""

    def blob(descriptor: dict[str, str]) -> Path:
        return layout / "blobs" / descriptor["digest"].replace(":", "/")

    (entry,) = json.loads((layout / "index.json").read_text())["manifests"]
    manifest = json.loads(blob(entry).read_text())
    if json.loads(blob(manifest["config"]).read_text()).get("architecture") != architecture:
        return False
    named = {key: entry[key] for key in ("mediaType", "digest", "size")}
    named["annotations"] = {"io.containerd.image.name": name}
    texts = {"oci-layout": {"imageLayoutVersion": "1.0.0"}, "index.json": {"schemaVersion": 2, "manifests": [named]}}
    with tarfile.open(target, "w") as archive:
        for path, data in texts.items():
            add_json(archive, path, data)
        for source in sorted({blob(x) for x in (entry, manifest["config"], *manifest["layers"])}):
            member = tarfile.TarInfo(str(source.relative_to(layout)))
            member.size = source.stat().st_size
            with source.open("rb") as stream:
                archive.addfile(member, stream)
    return True
