"""Names a process so that a later one on the same machine can prove that it has ended. Only Linux allows that."""

import os
import socket
from pathlib import Path

from pydantic import BaseModel


class Process(BaseModel):
    scope: str  # Within it, a number and a start time name one process.
    number: int
    started: str


def current() -> Process | None:
    try:
        if Path("/proc/self").readlink().name != str(os.getpid()):
            return None  # This /proc is another namespace's.
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        # A time namespace shifts the start times that /proc shows.
        links = [Path("/proc/self/ns/pid"), *Path("/proc/self/ns").glob("time")]
        scope = " ".join([socket.gethostname(), boot, *(str(link.readlink()) for link in links)])
        return Process(scope=scope, number=os.getpid(), started=_state_and_start(os.getpid())[1])
    except OSError:
        return None


def has_ended(process: Process | None) -> bool:
    """False when in doubt."""
    if not process or not (own := current()) or own.scope != process.scope:
        return False
    try:
        os.kill(process.number, 0)  # /proc alone may hide other users' processes.
        state, started = _state_and_start(process.number)
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return state == "Z" or started != process.started


def _state_and_start(number: int) -> tuple[str, str]:
    fields = Path(f"/proc/{number}/stat").read_text(errors="replace").rpartition(")")[2].split()
    return fields[0], fields[19]
