"""One run at a time. The kernel holds the lock for the process, so it ends with its holder, however that dies."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kubewright import files
from kubewright.errors import RefusedError
from kubewright.files import named
from kubewright.store.lease import this_run


@dataclass(frozen=True)
class FileLease:
    holder: str

    def check(self) -> None:
        """Nothing can take it from a living process."""


@contextlib.contextmanager
def hold(path: Path, cluster: str, command: str) -> Iterator[FileLease]:
    lease = FileLease(this_run(command))
    # The file is never deleted: two runs could otherwise lock two different files of the same name.
    with contextlib.ExitStack() as stack:
        with named(path):
            descriptor = files.open_private(path, os.O_RDWR)
            stack.callback(os.close, descriptor)
            _take(descriptor, cluster, lease.holder)
        stack.callback(os.ftruncate, descriptor, 0)
        yield lease


def holder(path: Path) -> str | None:
    with named(path), contextlib.suppress(FileNotFoundError), path.open("rb") as stream:
        # Trying the lock could turn away a run that is just starting, so only a note is reason to.
        if note := _note(stream.fileno()):
            try:
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return note
    return None


def _note(descriptor: int) -> str:
    return os.pread(descriptor, 1000, 0).decode(errors="replace").strip()


def _take(descriptor: int, cluster: str, note: str) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        other = _note(descriptor) or "a run that is just starting"
        fix = "Wait for it to end. The lock goes with that process, so there is nothing to delete."
        raise RefusedError(f"{cluster} is locked by {other}.", fix=fix) from None
    os.ftruncate(descriptor, 0)
    os.write(descriptor, note.encode())
