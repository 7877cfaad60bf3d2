"""Makes a bundle, from the file alone: it needs neither the hosts nor the store."""

import asyncio
import platform
import sys
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from kubewright import files
from kubewright.addons import sources
from kubewright.addons.building import Built, build
from kubewright.addons.bundles import bundles_of
from kubewright.airgap import bundle_file, containers, pulling
from kubewright.airgap.bundle_file import Writer, checksum_of
from kubewright.airgap.contents import Contents, Image, Packages, Programs, key_of, system_name
from kubewright.cluster import offline, rendering
from kubewright.cluster.planning import components
from kubewright.distros import own_images
from kubewright.distros.kubeadm import images as of_kubeadm
from kubewright.engine.runner import Listener, run_steps
from kubewright.engine.steps import Report, Step, in_turn
from kubewright.errors import InputError, KubewrightError, combined
from kubewright.hosts.facts import System
from kubewright.hosts.preflight import family_of
from kubewright.hosts.session import script
from kubewright.masking import Masker
from kubewright.spec.base import Secret
from kubewright.spec.install_keys import full_image_name
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import nodes_of, provider_of
from kubewright.spec.secrets import SecretReader
from kubewright.tools import lookups, oci, process, programs, upstream
from kubewright.tools.upstream import Download, Release

_PULLS_AT_ONCE = 4
_DESCRIBE = '. /etc/os-release; printf "%s\\n" "$ID" "${ID_LIKE-}" "${VERSION_ID-}"'


@dataclass(frozen=True)
class MadeBundle:
    path: Path
    size: int
    sha256: str
    kubernetes: tuple[str, ...]
    systems: tuple[str, ...]
    images: tuple[str, ...]
    warnings: tuple[str, ...]


def make(spec: ClusterSpec, folder: Path, out: Path | None, listener: Listener | None) -> MadeBundle:
    if provider_of(spec).type == "local":
        raise InputError("local machines download nothing, so they take no bundle.", fix="Run kubewright prepare.")
    if out is None and spec.kubernetes.install.bundle is None:
        raise InputError("The bundle has no name.", fix="Give --out FILE, or set kubernetes.install.bundle.")
    path = out or files.resolve(offline.settings_of(spec).file, folder)
    reader = SecretReader(folder, Masker())
    with bundle_file.writing(path) as writer, tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as work:
        gathering = _Gathering(spec, reader, offline.authority_of(spec, reader), writer, Path(work).absolute())
        steps = in_turn(Step(id=title, title=title, reason="", action=_Part(x)) for title, x in _PARTS.items())
        for ending in asyncio.run(run_steps(steps, gathering, listener or (lambda event: None))):
            if ending.error:
                raise ending.error.masked(reader.masker.mask)
        writer.finish(contents := gathering.contents())
    return MadeBundle(
        path=path,
        size=path.stat().st_size,
        sha256=checksum_of(path),
        kubernetes=tuple(release.kubernetes for release in contents.releases),
        systems=tuple(dict.fromkeys(item.system for item in contents.packages)),
        images=tuple(sorted({image.name for image in contents.images})),
        warnings=tuple(gathering.warnings),
    )


class _MadeUpSecrets(SecretReader):
    """A chart is rendered only to find its images, so the machine that bundles need not have the cluster's secrets."""

    def read(self, secret: Secret) -> str:
        try:
            return super().read(secret)
        except InputError:
            return "unknown"


@dataclass
class _Gathering:
    spec: ClusterSpec
    reader: SecretReader
    authority: str | None
    writer: Writer
    work: Path
    releases: list[Release] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    packages: list[Packages] = field(default_factory=list)
    programs: list[Programs] = field(default_factory=list)
    downloads: dict[str, str] = field(default_factory=dict)
    builts: list[Built] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def architectures(self) -> tuple[str, ...]:
        return tuple(sorted(set(offline.settings_of(self.spec).architectures)))

    def contents(self) -> Contents:
        return Contents(
            architectures=self.architectures,
            releases=tuple(self.releases),
            image_settings=own_images.settings(self.spec),
            images=tuple(sorted(self.images, key=lambda image: (image.name, image.architecture, image.kubernetes))),
            packages=tuple(self.packages),
            programs=tuple(self.programs),
            downloads=self.downloads,
        )

    async def fetch(self, item: Download, report: Report) -> Path:
        name = item.path.rpartition("/")[2]
        # kubeadm is needed again, and all others can go as soon as they are in the bundle.
        target = self.work / (key_of(item.path) if name == "kubeadm" else "download")
        if name != "kubeadm" or not target.exists():
            report(f"downloading {name}")
            await lookups.fetch(item, target, self.spec.kubernetes.install.mirror, self.authority)
        return target

    async def gather_releases(self, report: Report) -> None:
        kubernetes = self.spec.kubernetes
        more = ({"version": version, "channel": None} for version in offline.settings_of(self.spec).versions)
        for wanted in (kubernetes, *(kubernetes.model_copy(update=other) for other in more)):
            release = upstream.wanted_release(wanted, None)
            mirror = kubernetes.install.mirror
            release = await lookups.complete(release, set(), mirror, authority=self.authority)
            if any(other.kubernetes == release.kubernetes for other in self.releases):
                continue
            checksums = {}
            for architecture in self.architectures:
                for item in upstream.downloads(release, architecture):
                    checksums[item.path] = self.writer.add(await self.fetch(item, report))
                for item in own_images.archives(self.spec, release, architecture):
                    name = item.path.rpartition("/")[2]
                    checksum = self.writer.add(await self.fetch(item, report))
                    archive = {"name": name, "architecture": architecture, "checksum": checksum}
                    self.images.append(Image(**archive, suffix="tar.zst", kubernetes=release.kubernetes))
            self.releases.append(release.model_copy(update={"checksums": checksums}))

    async def gather_programs(self, report: Report) -> None:
        await programs.fetch()
        for name in dict.fromkeys(offline.settings_of(self.spec).platforms or [programs.this_platform()]):
            other = None if name == programs.this_platform() else name
            await programs.fetch(other_platform=other)
            found = {x: self.writer.add(programs.folder(other_platform=other) / x) for x in programs.NAMES}
            self.programs.append(Programs(platform=name, pins=programs.PINS, files=found))

    async def gather_charts(self, report: Report) -> None:
        version = self.releases[0].kubernetes.partition("+")[0]
        lenient = _MadeUpSecrets(self.reader.folder, self.reader.masker)
        for bundle in bundles_of(self.spec):
            report(bundle.name)
            for address, path in (await sources.downloads(bundle, self.reader)).items():
                self.downloads[key_of(address)] = self.writer.add(path)
            if any(isinstance(url, Secret) for url in bundle.urls):
                built = None  # What such an address serves is a secret too.
            else:
                built = await build(bundle, lenient, None, version, is_early=True, is_upgrade=False)
                self.builts.append(built)
            if built is None or (bundle.chart and built.released is None):
                self.warnings.append(
                    f"The images of {bundle.called} cannot be found without the cluster. "
                    "List them in kubernetes.install.bundle.images."
                )
        self.warnings += offline.warnings(self.spec, self.builts)

    async def gather_packages(self, report: Report) -> None:
        systems = offline.settings_of(self.spec).systems
        fix = "Check kubernetes.install.bundle.systems and os.packages."
        if not systems:
            self.warnings.append(
                f"The bundle has no packages, so hosts must have {', '.join(self._package_names('debian'))} or their "
                "like. To add them, name the hosts' systems in kubernetes.install.bundle.systems, like [debian:12]."
            )
        for image, architecture in ((full_image_name(x) or x, y) for x in systems for y in self.architectures):
            report(f"{image} for {architecture}")
            folder = Path(tempfile.mkdtemp(dir=self.work))
            answer = await containers.run(image, architecture, folder, ["sh", "-c", _DESCRIBE], fix=fix)
            name, like, version, *_ = f"{answer}\n\n".split("\n")
            if (family := family_of(System(name, tuple(like.split()), version, name))) is None:
                raise InputError(f"{image} is {name}, which cannot be a node.", fix=fix)
            names = self._package_names(family)
            (folder / "packages.sh").write_text(script("packages.sh", "kubewright.airgap"))
            await containers.run(image, architecture, folder, ["bash", "packages.sh", *names], fix=fix)
            root = folder / "repository"
            found = {str(x.relative_to(root)): self.writer.add(x) for x in sorted(root.rglob("*")) if x.is_file()}
            system = system_name(name, version, family)
            self.packages.append(Packages(system=system, architecture=architecture, names=names, files=found))

    def _package_names(self, family: str) -> tuple[str, ...]:
        layout, distribution = rendering.layout_of(self.spec)
        machine = components.Machine(family, rendering.UNKNOWN_MACHINE.architecture)
        wanted = (
            component
            for node in nodes_of(self.spec)
            for component in (
                *components.of_system(layout, node, machine),
                *components.mesh_key(layout, machine),
                *components.software(layout, node, machine, distribution),
                *components.services(layout, node, machine, distribution),
                *components.proxies(layout, node.pool, machine),
            )
        )
        return tuple(sorted({pair.partition(":")[2] for component in wanted for pair in component.packages}))

    async def gather_images(self, report: Report) -> None:
        wanted = [(name, "", False) for name in offline.wanted_images(self.spec, self.builts)]
        for release in (x for x in self.releases if x.distribution == "kubeadm"):
            own = of_kubeadm.names(self.spec, release.kubernetes, await self._ask_kubeadm(release, report))
            wanted += ((full_image_name(name) or name, release.kubernetes, only) for name, only in own.items())
        names = list(dict.fromkeys(x[0] for x in wanted if not offline.settings_of(self.spec).leaves_out(x[0])))
        if names:
            await programs.fetch(pulling.CRANE)
        slots = asyncio.Semaphore(_PULLS_AT_ONCE)
        pulled: dict[str, dict[str, str]] = {}

        async def pull(name: str) -> KubewrightError | None:
            async with slots:
                report(name, len(pulled) / len(names))
                try:
                    pulled[name] = await self._pull(name, is_vital=any(x[0] == name and x[1] for x in wanted))
                except KubewrightError as error:
                    return error
            return None

        if errors := list(filter(None, await asyncio.gather(*map(pull, names)))):
            raise combined("Some images cannot be had, so no bundle was written.", errors)
        self.images += (
            Image(name=name, architecture=x, checksum=checksum, kubernetes=version, is_for_control_planes=only)
            for name, version, only in wanted
            for x, checksum in pulled.get(name, {}).items()
        )

    async def _pull(self, name: str, *, is_vital: bool) -> dict[str, str]:
        """Checksums by architecture. A workload may well be meant for only one of the cluster's."""
        puller = pulling.Puller(self.spec.kubernetes.registries, self.reader, self.authority)
        found = {}
        archive = self.work / f"{key_of(name)}.tar"
        for architecture in self.architectures:
            if await puller.pull(name, architecture, archive):
                found[architecture] = self.writer.add(archive)
                archive.unlink()
        if others := " or ".join(x for x in self.architectures if x not in found):
            if is_vital or not found:
                fix = "Check its name, and kubernetes.install.bundle.architectures."
                raise KubewrightError(f"{name} is not built for {others}.", fix=fix)
            self.warnings.append(f"{name} is not built for {others}, so those nodes do not get it.")
        return found

    async def _ask_kubeadm(self, release: Release, report: Report) -> str:
        is_linux = sys.platform == "linux"
        systems = offline.settings_of(self.spec).systems
        architecture = oci.ARCHITECTURES.get(platform.machine(), "amd64")
        if not (is_linux or systems):
            fix = "Name the hosts' system in kubernetes.install.bundle.systems, and it runs in a container of that."
            raise InputError("Only kubeadm knows its images, and it runs only on Linux.", fix=fix)
        item = next(x for x in upstream.downloads(release, architecture) if x.path.endswith("/kubeadm"))
        folder = Path(tempfile.mkdtemp(dir=self.work))
        (await self.fetch(item, report)).replace(folder / "kubeadm")
        (folder / "kubeadm").chmod(0o755)
        (folder / "images.yaml").write_text(of_kubeadm.question(self.spec, release.kubernetes))
        command = ["./kubeadm", "config", "images", "list", "--config=images.yaml"]
        fix = "Check the images' names in kubernetes.config."
        if is_linux:
            return await process.run(*command, folder=folder, fix=fix)
        return await containers.run(full_image_name(systems[0]) or "", architecture, folder, command, fix=fix)


@dataclass(frozen=True)
class _Part:
    gather: Callable[[_Gathering, Report], Awaitable[None]]

    async def run(self, gathering: _Gathering, report: Report) -> None:
        with files.named(gathering.work.parent):
            await self.gather(gathering, report)


_PARTS = {
    "fetch Kubernetes": _Gathering.gather_releases,
    "fetch Helm, kustomize and kubectl": _Gathering.gather_programs,
    "fetch charts and manifests": _Gathering.gather_charts,
    "fetch the systems' packages": _Gathering.gather_packages,
    "fetch images": _Gathering.gather_images,
}
