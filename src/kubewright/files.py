"""Files on the user's machine: private, written atomically, and the caller's own even under sudo."""

import contextlib
import os
import pwd
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from kubewright.errors import KubewrightError


def _sudo_id(variable: str) -> int | None:
    number = os.environ.get(variable, "")
    return int(number) if os.geteuid() == 0 and number.isdecimal() else None


def home() -> Path:
    """The home of the person at the keyboard, which under sudo is not root's."""
    if (uid := _sudo_id("SUDO_UID")) is not None:
        with contextlib.suppress(KeyError):  # In a container the caller may have no passwd entry.
            return Path(pwd.getpwuid(uid).pw_dir)
    return Path.home()


def unusable(path: Path, error: OSError) -> KubewrightError:
    fix = "Check the path, its permissions and the free space."
    return KubewrightError(f"Cannot use {path}: {error.strerror}.", fix=fix)


def resolve(path: str, start: Path) -> Path:
    """Where a path from the file points: `~/` is the caller's home, and relative paths begin at `start`."""
    return home() / path[2:] if path.startswith("~/") else start / path


def give_to_caller(descriptor_or_path: int | Path) -> None:
    uid = _sudo_id("SUDO_UID")
    gid = _sudo_id("SUDO_GID")
    if uid is not None:
        os.chown(descriptor_or_path, uid, -1 if gid is None else gid)


def make_folder(path: Path, mode: int = 0o700) -> None:
    if not path.exists():
        make_folder(path.parent, mode)
        path.mkdir(mode=mode, exist_ok=True)
        give_to_caller(path)


def open_private(path: Path, flags: int) -> int:
    make_folder(path.parent)
    descriptor = os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    give_to_caller(descriptor)
    return descriptor


def write(path: Path, text: str, mode: int = 0o600) -> None:
    with replacing(path, mode) as stream:
        stream.write(text.encode())


@contextlib.contextmanager
def named(path: Path) -> Iterator[None]:
    """Turns the system's complaints about it into an error that a user can act on."""
    try:
        yield
    except OSError as error:
        raise unusable(path, error) from None


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[BinaryIO]:
    """A draft that takes the file's place in one step: after a crash it holds either the old content or the new."""
    with named(path):
        make_folder(path.parent, 0o755 if mode & 0o044 else 0o700)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as stream:
                os.fchmod(descriptor, mode)
                give_to_caller(descriptor)
                yield stream
                stream.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
