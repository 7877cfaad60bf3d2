"""What a bundle holds. Each file in it is known by its SHA-256. Users keep bundles: add fields with defaults."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from kubewright.digests import digest
from kubewright.errors import RefusedError
from kubewright.spec.values import version_numbers
from kubewright.tools import upstream
from kubewright.tools.upstream import Release

FORMAT = 1
MAKE_ANOTHER = "Make a new one from this file with kubewright bundle."

Checksum = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
# It becomes a path on a host, so no part of it may lead upwards.
FileName = Annotated[str, StringConstraints(pattern=r"^\w[-\w.+~^]*(/\w[-\w.+~^]*)*$")]


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True)


class Image(_Entry):
    """An archive that containerd imports: one image, or a distribution's own set."""

    name: str
    architecture: str
    checksum: Checksum
    suffix: FileName = "tar"
    kubernetes: str = ""  # The release that it belongs to. Empty for one that every node gets.
    is_for_control_planes: bool = False


class Packages(_Entry):
    """A repository for one system, with all that the named packages depend on."""

    system: str  # Like "debian 12".
    architecture: str
    names: tuple[str, ...]
    files: dict[FileName, Checksum]


class Programs(_Entry):
    """Helm, kustomize and kubectl."""

    platform: str
    pins: dict[str, str]
    files: dict[FileName, Checksum]


class Contents(_Entry):
    format: int = FORMAT
    architectures: tuple[str, ...]
    releases: tuple[Release, ...]
    image_settings: str = ""  # Those of the file that named the distribution's images.
    images: tuple[Image, ...] = ()
    packages: tuple[Packages, ...] = ()
    programs: tuple[Programs, ...] = ()
    downloads: dict[str, Checksum] = {}  # Charts and manifests, by `key_of` their address.

    @property
    def checksums(self) -> dict[str, str]:
        """Of upstream's files, by path."""
        return {path: checksum for release in self.releases for path, checksum in release.checksums.items()}

    def all_files(self) -> dict[str, str]:
        """What each is called, by its checksum."""
        tables = (self.checksums, *(x.files for x in self.packages), *(x.files for x in self.programs))
        named = {checksum: name for table in tables for name, checksum in table.items()}
        images = {image.checksum: image.name for image in self.images}
        return dict.fromkeys(self.downloads.values(), "A chart or a manifest") | named | images

    def images_for(self, version: str, architecture: str, *, is_control_plane: bool) -> list[Image]:
        fitting = (x for x in self.images if x.architecture == architecture and x.kubernetes in ("", version))
        return list({x.checksum: x for x in fitting if is_control_plane or not x.is_for_control_planes}.values())

    def packages_for(self, system: str, architecture: str) -> Packages | None:
        return next((x for x in self.packages if (x.system, x.architecture) == (system, architecture)), None)

    def complete(self, release: Release, architectures: Iterable[str]) -> Release:
        """In place of asking upstream. What the store has pinned stays."""
        wanted = release.kubernetes
        own = [x for x in self.releases if x.distribution == release.distribution]
        if len(version_numbers(wanted)) < 3:
            fitting = [x.kubernetes for x in own if upstream.satisfies(x.kubernetes, wanted) or x.channel == wanted]
            if not fitting:
                raise self.lacks_release(release)
            release = release.model_copy(update={"kubernetes": max(fitting, key=version_numbers)})
        for architecture in architectures:
            paths = [item.path for item in upstream.downloads(release, architecture)]
            known = {path: self.checksums[path] for path in paths if path in self.checksums}
            release = release.model_copy(update={"checksums": known | release.checksums})
            if not release.checksums.keys() >= set(paths):
                raise next(self.lacks_of(release, architecture, paths))
        return release

    def lacks_release(self, release: Release) -> RefusedError:
        held = ", ".join(f"{x.distribution} {x.kubernetes}" for x in self.releases)
        fix = "A bundle has kubernetes.version, and those in kubernetes.install.bundle.versions."
        what = f"The bundle lacks {release.distribution} {release.kubernetes}. It has {held}."
        return RefusedError(what, fix=f"{fix} {MAKE_ANOTHER}")

    def lacks_of(self, release: Release, architecture: str, paths: Iterable[str] = ()) -> Iterator[RefusedError]:
        """Why it cannot give a host this release, with these of upstream's files."""
        if architecture not in self.architectures:
            what = f"The bundle lacks {architecture}. It is for {' and '.join(self.architectures)}."
            yield RefusedError(what, fix=f"Add that to kubernetes.install.bundle.architectures. {MAKE_ANOTHER}")
        elif not any(
            (x.distribution, x.kubernetes) == (release.distribution, release.kubernetes) for x in self.releases
        ):
            yield self.lacks_release(release)
        else:
            for path in paths:
                if path not in self.checksums:
                    fix = f"Name the cluster's versions under kubernetes.install. {MAKE_ANOTHER}"
                    yield RefusedError(f"The bundle lacks {path}.", fix=fix)
                elif release.checksums.get(path, self.checksums[path]) != self.checksums[path]:
                    what = f"The bundle's {path} is not the one that the cluster has pinned."
                    yield RefusedError(what, fix="Check the mirror that it was made from.")


def key_of(address: str) -> str:
    """An address may hold a token, so a bundle has only its digest."""
    return digest(address)


def system_name(system: str, version: str, family: str | None) -> str:
    """The minor releases of RHEL and its relatives share their packages."""
    return f"{system} {version.partition('.')[0] if family == 'rhel' else version}".strip()
