"""What a run has while it holds the lock, on disk or in a bucket."""

import getpass
import os
import socket
from datetime import UTC, datetime
from typing import Protocol


class Lease(Protocol):
    @property
    def holder(self) -> str:
        """Who, where, which command and process, and since when."""

    def check(self) -> None:
        """Raises RefusedError once the lock is lost or cannot be trusted. Cheap, and safe from any thread."""


def this_run(command: str) -> str:
    return f"{_user()}@{socket.gethostname()} ({command}, process {os.getpid()}) since {moment(datetime.now(UTC))}"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # In a container the user may have no name.
        return f"uid {os.getuid()}"
