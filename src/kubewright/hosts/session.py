"""Runs scripts on one host, as root."""

import asyncio
import contextlib
import functools
import logging
import shlex
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from importlib import resources
from typing import IO, BinaryIO

import asyncssh

from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError
from kubewright.masking import LineMasker, Masker
from kubewright.tools.process import last_lines

log = logging.getLogger(__name__)

_BEGIN, _SAY, _FAIL, _FIX = "@@begin", "@@say ", "@@fail ", "@@fix "


class UnreachableError(KubewrightError):
    """A host could not be seen. That says nothing about whether it exists."""


@functools.cache
def script(name: str, package: str = "kubewright.hosts") -> str:
    return resources.files(package).joinpath("scripts", name).read_text()


def program(body: str) -> str:
    """The text for bash. It runs only once it has arrived whole, and to its end even if nobody is listening.

    The second `cat` takes over when the first loses its connection, so that no command meets a broken pipe.
    """
    relay = "{ trap '' PIPE; cat || cat >/dev/null; } 2>/dev/null"
    begin = f"printf '\\n{_BEGIN}\\n'"  # What the login printed may lack its last line end.
    # Only `main` keeps the trap. Out here it would blame the relay for a script's own `exit`.
    run = f'{{ on_error=$(trap -p ERR); trap - ERR; {{ eval "$on_error"; main; }} </dev/null 2>&1 | {relay}; }}'
    return f"{script('prelude.sh')}\nmain() {{\n{begin}\n{body}\n}}\n{run}\n"


@dataclass(frozen=True)
class Conversation:
    """A script that keeps running, and answers each line with one that begins with @@."""

    process: asyncssh.SSHClientProcess[str]

    async def ask(self, line: str | None, timeout: float) -> str:
        """Empty if it has ended or does not answer. With None it only listens."""
        with contextlib.suppress(asyncssh.Error, OSError):
            async with asyncio.timeout(timeout):
                if line is not None:
                    self.process.stdin.write(f"{line}\n")
                async for answer in _whole_lines(self.process.stdout):
                    if "@@" in answer:
                        return answer.partition("@@")[2]
        return ""

    def close(self) -> None:
        self.process.close()


@dataclass
class Session:
    name: str
    connection: asyncssh.SSHClientConnection
    user: str
    masker: Masker
    login: str = ""  # As user@host:port.
    # sshd allows ten sessions on a connection.
    _channels: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(8))

    async def run(self, body: str, *, timeout: float, report: Report | None = None, quiet: bool = False) -> str:
        """Returns what the script printed. It travels on standard input, so no secret is on a command line."""
        lines: list[str] = []
        try:
            async with self._channels, asyncio.timeout(timeout):
                status = await self._stream(body, lines, report, quiet=quiet)
        except TimeoutError:
            what = f"{self.name} did not finish within {timeout:g} s."
            raise KubewrightError(what, cause=self._evidence(lines), fix="Run the command again.") from None
        except (asyncssh.Error, OSError) as error:
            raise self.broken([*lines, str(error)]) from None
        if status is None:
            raise self.broken(lines)
        if _BEGIN not in lines:
            raise self._never_began(lines)
        lines = lines[lines.index(_BEGIN) + 1 :]
        if status:
            raise self._failed(lines, status)
        return "\n".join(lines)

    async def transfer(self, command: str, *, send: IO[bytes] | None = None, into: BinaryIO | None = None) -> None:
        """Moves bytes through a short command, as root. The command is visible on the host, so it holds no secret."""
        line = self._as_root("bash", "-o", "pipefail", "-ec", command)
        try:
            async with self._channels, asyncio.timeout(3600):
                process: asyncssh.SSHClientProcess[bytes] = await self.connection.create_process(
                    line, encoding=None, request_pty=False
                )
                while send and (data := send.read(1 << 18)):
                    process.stdin.write(data)
                    await process.stdin.drain()
                process.stdin.write_eof()
                while data := await process.stdout.read(1 << 18):
                    if into:
                        into.write(data)
                complaints = (await process.stderr.read()).decode(errors="replace").splitlines()
                await process.wait_closed()
        except (asyncssh.Error, TimeoutError, BrokenPipeError, ConnectionError) as error:
            raise self.broken([str(error)]) from None
        if process.returncode != 0:
            raise KubewrightError(f"{self.name}: a transfer failed.", cause=self._evidence(complaints))

    async def converse(self, text: str, *arguments: object) -> Conversation:
        """The script is visible on the host, so it holds no secret."""
        line = self._as_root("bash", "-c", text, "kubewright", *map(str, arguments))
        try:
            async with asyncio.timeout(60):
                process: asyncssh.SSHClientProcess[str] = await self.connection.create_process(
                    line, stderr=asyncssh.STDOUT, request_pty=False, errors="replace"
                )
        except (asyncssh.Error, OSError) as error:
            raise self.broken([str(error)]) from None
        return Conversation(process)

    def _as_root(self, *words: str) -> str:
        return shlex.join(words if self.user == "root" else ("sudo", "-n", *words))

    def broken(self, lines: list[str]) -> UnreachableError:
        fix = "Run the command again: it waits for whatever is still running there."
        return UnreachableError(f"The connection to {self._who} broke.", cause=self._evidence(lines), fix=fix)

    @property
    def _who(self) -> str:
        return f"{self.name} ({self.login or self.user})"

    async def _stream(self, body: str, lines: list[str], report: Report | None, *, quiet: bool) -> int | None:
        command = self._as_root("bash", "-s")
        process: asyncssh.SSHClientProcess[str] = await self.connection.create_process(
            command, input=program(body), stderr=asyncssh.STDOUT, request_pty=False, errors="replace"
        )
        masker = LineMasker(self.masker)
        with contextlib.closing(process):
            async for line in _whole_lines(process.stdout):
                lines.append(line)
                if report and line.startswith(_SAY):
                    report(self.masker.mask(line.removeprefix(_SAY)))
                elif line and line != _BEGIN and not quiet:
                    log.debug("%s| %s", self.name, masker.mask(line))
            await process.wait_closed()
        return process.returncode

    def _failed(self, lines: list[str], status: int) -> KubewrightError:
        # Masked as a whole, since a secret may run on past the line. A tag may follow output with no line end.
        masked = self.masker.mask("\n".join(lines))
        what, fix = (masked.partition(tag)[2].partition("\n")[0] for tag in (_FAIL, _FIX))
        what = what or f"A script ended with status {status}."
        return KubewrightError(f"{self.name}: {what}", cause=self._evidence(lines), fix=fix)

    def _never_began(self, lines: list[str]) -> KubewrightError:
        if self.user == "root":
            fix = "It needs bash, and a user who may run commands: check ssh.user."
            return UnreachableError(f"{self._who} lets root run no script.", cause=self._evidence(lines), fix=fix)
        fix = f"Allow it in /etc/sudoers.d with `{self.user} ALL=(ALL) NOPASSWD: ALL`, or log in as root."
        what = f"{self._who} cannot use sudo without a password."
        return UnreachableError(what, cause=self._evidence(lines), fix=fix)

    def _evidence(self, lines: list[str]) -> str:
        masked = self.masker.mask("\n".join(lines)).split("\n")
        return last_lines("\n".join(line.partition(_FAIL)[0] for line in masked if not line.startswith("@@")), 40)


async def _whole_lines(stream: asyncssh.SSHReader[str]) -> AsyncIterator[str]:
    """asyncssh hands over a line that is longer than its buffer in pieces."""
    line = ""
    async for piece in stream:
        line += piece
        if line.endswith("\n"):
            yield line.rstrip("\r\n")
            line = ""
    if line:
        yield line
