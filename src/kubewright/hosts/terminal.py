"""Joins this process's standard streams to a shell or a command on a host."""

import asyncio
import contextlib
import os
import shutil
import signal
import termios
import threading
import tty
from collections.abc import Iterator

import asyncssh

from kubewright.hosts.session import Session

_BROKEN = 255  # What ssh returns when the connection fails.


async def attach(session: Session, command: str | None) -> int:
    """Like ssh, this gives a terminal to a shell and none to a command. Returns the exit status."""
    interactive = command is None and os.isatty(0)
    try:
        process: asyncssh.SSHClientProcess[bytes] = await session.connection.create_process(
            command,
            encoding=None,
            request_pty=interactive,
            term_type=os.environ.get("TERM", "xterm"),
            term_size=tuple(shutil.get_terminal_size()),
        )
    except (asyncssh.Error, OSError) as error:
        raise session.broken([str(error)]) from None
    loop = asyncio.get_running_loop()
    if interactive:
        loop.add_signal_handler(signal.SIGWINCH, lambda: process.change_terminal_size(*shutil.get_terminal_size()))
    with _raw_terminal() if interactive else contextlib.nullcontext():
        # A thread reads files, pipes and terminals alike, and leaves them blocking for the caller's shell.
        threading.Thread(target=_send_input, args=(process, loop), daemon=True).start()
        with contextlib.suppress(asyncssh.Error):
            await asyncio.gather(_show(process.stdout, 1), _show(process.stderr, 2))
        await process.wait_closed()
    status = process.returncode
    return _BROKEN if status is None else 128 - status if status < 0 else status


def _send_input(process: asyncssh.SSHClientProcess[bytes], loop: asyncio.AbstractEventLoop) -> None:
    async def send(data: bytes) -> None:
        if data:
            process.stdin.write(data)
            await process.stdin.drain()
        else:
            process.stdin.write_eof()

    with contextlib.suppress(Exception):  # The command may end before its input does.
        data = b"."
        while data and not loop.is_closed():
            data = _read_input()
            asyncio.run_coroutine_threadsafe(send(data), loop).result()


def _read_input() -> bytes:
    try:
        return os.read(0, 65536)
    except OSError:  # nohup leaves an input that cannot be read. The command must still see it end.
        return b""


async def _show(stream: asyncssh.SSHReader[bytes], descriptor: int) -> None:
    while data := await stream.read(65536):
        while data:
            data = data[os.write(descriptor, data) :]


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    saved = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, saved)
