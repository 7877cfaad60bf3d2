"""One run at a time. The kernel holds the lock for the process, so it ends with its holder, however that dies."""

import contextlib
import fcntl
import getpass
import os
import socket
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from kubewright import files
from kubewright.errors import RefusedError


@contextlib.contextmanager
def hold(path: Path, cluster: str, command: str) -> Iterator[None]:
    # The file is never deleted: two runs could otherwise lock two different files of the same name.
    with contextlib.ExitStack() as stack:
        try:
            descriptor = files.open_private(path, os.O_RDWR)
            stack.callback(os.close, descriptor)
            _take(descriptor, cluster, command)
        except OSError as error:
            raise files.unusable(path, error) from None
        stack.callback(os.ftruncate, descriptor, 0)
        yield


def _take(descriptor: int, cluster: str, command: str) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        holder = os.pread(descriptor, 1000, 0).decode(errors="replace").strip() or "a run that is just starting"
        fix = "Wait for it to end. The lock goes with that process, so there is nothing to delete."
        raise RefusedError(f"{cluster} is locked by {holder}.", fix=fix) from None
    since = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    os.ftruncate(descriptor, 0)
    os.write(descriptor, f"{_user()}@{socket.gethostname()} ({command}, process {os.getpid()}) since {since}".encode())


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # In a container the user may have no name.
        return f"uid {os.getuid()}"
