"""Runs a program on this machine."""

import asyncio
import contextlib
import logging
import os
import shlex
import signal
from pathlib import Path

from kubewright.errors import KubewrightError

log = logging.getLogger(__name__)


def last_lines(output: str, count: int = 25) -> str:
    return "\n".join(line[:400] for line in output.strip().splitlines()[-count:])


async def run(*command: str | Path, timeout: float = 120, fix: str = "") -> str:
    """Returns its standard output, or raises with the end of what it said."""
    words = [str(word) for word in command]
    log.debug("$ %s", shlex.join(words))
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *words, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
    )
    try:
        output, complaints = await asyncio.wait_for(process.communicate(), timeout)
    except TimeoutError:
        raise KubewrightError(f"{' '.join(words[:3])} did not end within {timeout:.0f} s.", fix=fix) from None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
    if complaints:
        log.debug("%s", complaints.decode(errors="replace").rstrip())
    if process.returncode:
        cause = last_lines((output + complaints).decode(errors="replace"))
        raise KubewrightError(f"{' '.join(words[:3])} failed.", cause=cause, fix=fix)
    return output.decode(errors="replace")
