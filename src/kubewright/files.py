"""Files on the user's machine: private, written atomically, and the caller's own even under sudo."""

import os
import pwd
import tempfile
from pathlib import Path


def _sudo_caller() -> pwd.struct_passwd | None:
    uid = os.environ.get("SUDO_UID", "")
    return pwd.getpwuid(int(uid)) if os.geteuid() == 0 and uid.isdigit() else None


def home() -> Path:
    """The home of the person at the keyboard, which under sudo is not root's."""
    caller = _sudo_caller()
    return Path(caller.pw_dir) if caller else Path.home()


def resolve(path: str, start: Path) -> Path:
    """Where a path from the file points: `~/` is the caller's home, and relative paths begin at `start`."""
    return home() / path[2:] if path.startswith("~/") else start / path


def give_to_caller(descriptor_or_path: int | Path) -> None:
    if caller := _sudo_caller():
        os.chown(descriptor_or_path, caller.pw_uid, caller.pw_gid)


def make_folder(path: Path, mode: int = 0o700) -> None:
    if not path.is_dir():
        make_folder(path.parent, mode)
        path.mkdir(mode=mode, exist_ok=True)
        give_to_caller(path)


def open_private(path: Path, flags: int) -> int:
    make_folder(path.parent)
    descriptor = os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    give_to_caller(descriptor)
    return descriptor


def write(path: Path, text: str, mode: int = 0o600) -> None:
    """Replace the file in one step: after a crash it holds either the old text or the new."""
    make_folder(path.parent, 0o755 if mode & 0o044 else 0o700)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as stream:
            os.fchmod(descriptor, mode)
            give_to_caller(descriptor)
            stream.write(text)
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
