"""Runs scripts on one host, as root."""

import asyncio
import contextlib
import functools
import logging
from dataclasses import dataclass, field
from importlib import resources

import asyncssh

from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError
from kubewright.masking import Masker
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
    relay = "{ trap '' PIPE; cat; cat >/dev/null; } 2>/dev/null"
    return f"{script('prelude.sh')}\nmain() {{\necho {_BEGIN}\n{body}\n}}\n{{ main </dev/null 2>&1 | {relay}; }}\n"


@dataclass
class Session:
    name: str
    connection: asyncssh.SSHClientConnection
    user: str
    masker: Masker
    # sshd allows ten sessions on a connection.
    _channels: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(8))

    async def run(self, body: str, *, timeout: float, report: Report | None = None, quiet: bool = False) -> str:
        """Returns what the script printed. It travels on standard input, so no secret is on a command line."""
        lines: list[str] = []
        try:
            async with self._channels, asyncio.timeout(timeout):
                status = await self._stream(body, lines, report, quiet=quiet)
        except TimeoutError:
            what = f"{self.name} did not finish within {timeout:.0f} s."
            raise KubewrightError(what, cause=self._evidence(lines), fix="Run the command again.") from None
        except (asyncssh.Error, OSError):
            status = None
        if status is None:
            fix = "Run the command again: it waits for whatever is still running there."
            raise UnreachableError(f"The connection to {self.name} broke.", cause=self._evidence(lines), fix=fix)
        if _BEGIN not in lines:
            raise self._never_began(lines)
        lines = lines[lines.index(_BEGIN) + 1 :]
        if status:
            what, fix = (next((x.removeprefix(tag) for x in lines if x.startswith(tag)), "") for tag in (_FAIL, _FIX))
            what = self.masker.mask(what) or f"A script ended with status {status}."
            raise KubewrightError(f"{self.name}: {what}", cause=self._evidence(lines), fix=fix)
        return "\n".join(lines)

    async def _stream(self, body: str, lines: list[str], report: Report | None, *, quiet: bool) -> int | None:
        command = "bash -s" if self.user == "root" else "sudo -n bash -s"
        process: asyncssh.SSHClientProcess[str] = await self.connection.create_process(
            command, input=program(body), stderr=asyncssh.STDOUT, request_pty=False, errors="replace"
        )
        with contextlib.closing(process):
            async for line in process.stdout:
                lines.append(text := line.rstrip("\r\n"))
                if report and text.startswith(_SAY):
                    report(self.masker.mask(text.removeprefix(_SAY)))
                elif text and text != _BEGIN and not quiet:
                    log.debug("%s| %s", self.name, self.masker.mask(text))
            await process.wait_closed()
        return process.returncode

    def _never_began(self, lines: list[str]) -> KubewrightError:
        if self.user == "root":
            fix = "It needs bash, and a user who may run commands: check ssh.user."
            return UnreachableError(f"{self.name} lets root run no script.", cause=self._evidence(lines), fix=fix)
        fix = f"Allow it in /etc/sudoers.d with `{self.user} ALL=(ALL) NOPASSWD: ALL`, or log in as root."
        what = f"{self.user} on {self.name} cannot use sudo without a password."
        return UnreachableError(what, cause=self._evidence(lines), fix=fix)

    def _evidence(self, lines: list[str]) -> str:
        return last_lines(self.masker.mask("\n".join(line for line in lines if not line.startswith("@@"))), 40)
