"""Runs a program on this machine."""

import asyncio
import contextlib
import logging
import os
import shlex
import signal
from collections.abc import Mapping
from pathlib import Path

from kubewright.errors import KubewrightError

log = logging.getLogger(__name__)

GRACE_SECONDS = 5.0


def last_lines(output: str, count: int = 25) -> str:
    return "\n".join(line[:3000] for line in output.strip().splitlines()[-count:])


async def run(
    *command: str | Path,
    timeout: float = 120,
    fix: str = "",
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
) -> str:
    """Returns its standard output, or raises with the end of what it said."""
    words = [str(word) for word in command]
    log.debug("$ %s", shlex.join(words))
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *words,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
            env=environment,
            cwd=folder,
        )
    except OSError as error:
        raise KubewrightError(f"Cannot run {words[0]}: {error.strerror}.", fix=fix or "Install it.") from None
    talk = asyncio.create_task(process.communicate())
    title = " ".join(words[:3])
    try:
        in_time, _ = await asyncio.wait([talk], timeout=timeout)
    finally:
        await _end_group(process.pid, talk)
    output, complaints = (data.decode(errors="replace") for data in (talk.result() if talk.done() else (b"", b"")))
    if complaints:
        log.debug("%s", complaints.rstrip())
    if not in_time or process.returncode:
        what = f"{title} failed." if in_time else f"{title} did not end within {timeout:g} s."
        raise KubewrightError(what, cause=last_lines(output + complaints), fix=fix)
    return output


async def _end_group(group: int, talk: asyncio.Task[tuple[bytes, bytes]]) -> None:
    """The program and its children get a moment to clean up, then no choice."""
    for request in (signal.SIGTERM, signal.SIGKILL):
        if talk.done() and not talk.cancelled():
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, request)
        await asyncio.wait([talk], timeout=GRACE_SECONDS)
