"""Where downloads and built images are kept between runs."""

import asyncio
import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Callable
from pathlib import Path


def cache_folder() -> Path:
    """Root has its own, so that sudo leaves nothing in the caller's that they could not replace."""
    users = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kubewright")
    return Path(os.environ.get("KUBEWRIGHT_CACHE") or (users if os.geteuid() else "/var/cache/kubewright")).absolute()


@contextlib.asynccontextmanager
async def turn_at(lock: Path, patience: int, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[bool]:
    """Gives whether it is this run's turn, after at most `patience` seconds of another's."""
    with lock.open("w") as stream:
        for _ in range(patience):
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                await asyncio.sleep(1)
            else:
                yield True
                return
        yield False
