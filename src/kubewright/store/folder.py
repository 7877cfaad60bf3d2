"""A shelf on the user's disk."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kubewright.files import named, replacing


def _copy(source: Path, target: Path) -> None:
    with named(source), source.open("rb") as stream, replacing(target) as draft:
        shutil.copyfileobj(stream, draft)


def _below(folder: Path) -> Iterator[Path]:
    # Not `rglob`, which takes a folder that it cannot read for an empty one.
    with named(folder), contextlib.suppress(FileNotFoundError):
        for path in folder.iterdir():
            if not path.name.startswith("."):
                yield from _below(path) if path.is_dir() else [path]


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def place(self) -> str:
        return str(self.path)

    def below(self, folder: str) -> "Folder":
        return Folder(self.path / folder)

    def names(self) -> list[str]:
        """Without drafts, whose names start with a dot."""
        return sorted(path.relative_to(self.path).as_posix() for path in _below(self.path))

    def read(self, name: str) -> bytes | None:
        with named(self.path / name), contextlib.suppress(FileNotFoundError):
            return (self.path / name).read_bytes()
        return None

    def write(self, name: str, data: bytes) -> None:
        with replacing(self.path / name) as draft:
            draft.write(data)

    def upload(self, name: str, source: Path) -> None:
        _copy(source, self.path / name)

    def download(self, name: str, target: Path) -> None:
        _copy(self.path / name, target)

    def delete(self, name: str) -> None:
        with named(self.path / name):
            (self.path / name).unlink(missing_ok=True)
