"""A bundle on disk: a ZIP archive of `files/<sha256>`, and last `contents.json` with its own checksum."""

import contextlib
import hashlib
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from kubewright import files
from kubewright.airgap.contents import FORMAT, MAKE_ANOTHER, Contents, key_of
from kubewright.errors import InputError, RefusedError
from kubewright.tools import programs
from kubewright.tools.cache import cache_folder

_CONTENTS, _SEAL, _MARKER = "contents.json", "contents.sha256", "kubewright-bundle"
_UNREADABLE = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError)


def checksum_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _begins_as_bundle(path: Path) -> bool:
    """Also true of one that was cut short."""
    with path.open("rb") as stream:
        return _MARKER.encode() in stream.read(100)


@dataclass
class Writer:
    archive: zipfile.ZipFile
    _written: set[str] = field(default_factory=set)

    def add(self, source: Path) -> str:
        """Returns its checksum."""
        if (checksum := checksum_of(source)) not in self._written:
            entry = zipfile.ZipInfo(f"files/{checksum}")
            with source.open("rb") as stream, self.archive.open(entry, "w", force_zip64=True) as target:
                shutil.copyfileobj(stream, target, 1 << 20)
            self._written.add(checksum)
        return checksum

    def finish(self, contents: Contents) -> None:
        text = contents.model_dump_json(indent=1).encode()
        self.archive.writestr(zipfile.ZipInfo(_CONTENTS), text)
        self.archive.writestr(zipfile.ZipInfo(_SEAL), f"{hashlib.sha256(text).hexdigest()}  {_CONTENTS}\n")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """An earlier bundle stays until the new one is whole."""
    with files.named(path):
        if path.exists() and not (path.is_file() and (_begins_as_bundle(path) or not path.stat().st_size)):
            raise RefusedError(f"{path} exists, and is no bundle. It is unchanged.", fix="Choose another --out.")
    with files.replacing(path, 0o644) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MARKER), "")
        yield Writer(archive)


@dataclass(frozen=True)
class BundleFile:
    path: Path
    contents: Contents = field(repr=False)
    digest: str

    @classmethod
    def open(cls, path: Path) -> "BundleFile":
        """It is checked to its last byte."""
        try:
            is_bundle = _begins_as_bundle(path)
        except OSError as error:
            fix = "Correct kubernetes.install.bundle, or make the file with kubewright bundle."
            raise InputError(f"Cannot read the bundle {path}: {error.strerror}.", fix=fix) from None
        if not is_bundle:
            raise RefusedError(
                f"{path} is no bundle, or its start is damaged.", fix="Name what kubewright bundle wrote."
            )
        with _reading(path) as archive:
            text = archive.read(_CONTENTS)
            if (digest := hashlib.sha256(text).hexdigest()).encode() != archive.read(_SEAL)[:64]:
                raise _damaged(path, "Its list of contents does not match its checksum.")
            if not isinstance(data := json.loads(text), dict) or data.get("format") != FORMAT:
                what = f"The bundle {path} has another format than {FORMAT}, which this release reads."
                raise RefusedError(what, fix="Use the release of kubewright that made it.")
            contents = Contents.model_validate(data)
            for checksum, name in contents.all_files().items():
                if not _is_intact(archive, checksum):
                    raise _damaged(path, f"{name} does not match its checksum.")
        return cls(path, contents, digest)

    @contextlib.contextmanager
    def reading(self, checksum: str) -> Iterator[IO[bytes]]:
        with _reading(self.path) as archive, archive.open(f"files/{checksum}") as stream:
            yield stream

    def download(self, address: str, called: str) -> Path:
        """A chart or a manifest, in the cache under its checksum."""
        if (checksum := self.contents.downloads.get(key_of(address))) is None:
            fix = f"If the cluster keeps an older version than the catalogue's, name it in the file. {MAKE_ANOTHER}"
            raise RefusedError(f"The bundle lacks {called}.", fix=fix)
        if not (path := cache_folder() / "downloads" / f"{checksum}.bundled").exists():
            self._extract(checksum, path, 0o600)
        return path

    def unpack_programs(self) -> None:
        if programs.folder().exists():
            return
        here = programs.this_platform()
        found = next((x for x in self.contents.programs if (x.platform, x.pins) == (here, programs.PINS)), None)
        if found is None:
            what = f"The bundle lacks this release's Helm, kustomize and kubectl for {here}."
            raise RefusedError(what, fix=f"Add that to kubernetes.install.bundle.platforms. {MAKE_ANOTHER}")
        with files.named(cache_folder()):
            cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache_folder()) as work:
                for name, checksum in found.files.items():
                    self._extract(checksum, Path(work, "new", "bin", name), 0o755)
                try:
                    Path(work, "new").rename(programs.folder().parent)
                except OSError:
                    if not programs.folder().exists():  # Or another run was faster.
                        raise

    def _extract(self, checksum: str, target: Path, mode: int) -> None:
        with self.reading(checksum) as stream, files.replacing(target, mode) as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _UNREADABLE:
        raise _damaged(path, "It is cut short, or its list of contents cannot be read.") from None


def _is_intact(archive: zipfile.ZipFile, checksum: str) -> bool:
    digest = hashlib.sha256()
    with contextlib.suppress(*_UNREADABLE), archive.open(f"files/{checksum}") as stream:
        while piece := stream.read(1 << 20):
            digest.update(piece)
        return digest.hexdigest() == checksum
    return False


def _damaged(path: Path, cause: str) -> RefusedError:
    fix = "Copy it again, and compare its SHA-256 with the one that kubewright bundle printed."
    return RefusedError(f"The bundle {path} is damaged. Nothing was changed.", cause=cause, fix=fix)
