"""One run's lease on one host. The host's kernel and its own clock decide, so no two clocks have to agree."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from kubewright.hosts.batch import sh
from kubewright.hosts.session import Conversation, Session, UnreachableError, script

PATH = "/run/kubewright.lease"
SECONDS = 60
_ANSWER_SECONDS = 20


@dataclass(frozen=True)
class Answer:
    state: Literal["ours", "held", "lost"]  # Lost: another run has had it since we did.
    holder: str = ""


@dataclass
class HostLease:
    run: str
    holder: str
    _conversation: Conversation | None = None
    had_it: bool = False
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def renew(self, session: Session) -> Answer:
        """Takes it, or keeps it. Raises UnreachableError when the host does not say."""
        async with self._turn:
            if self._conversation and await self._conversation.ask("", _ANSWER_SECONDS) == "ours":
                return Answer("ours")
            self.release()
            arguments = (PATH, self.run, self.holder, SECONDS, "again" * self.had_it)
            self._conversation = await session.converse(script("lease.sh"), *arguments)
            state, _, rest = (await self._conversation.ask(None, _ANSWER_SECONDS)).partition(" ")
            if state == "ours":
                self.had_it = True
                return Answer("ours")
            self.release()
            run, holder = _parts(rest)
            # Our own earlier connection may still hold it, until the host notices that it is dead.
            if state not in ("held", "lost") or run == self.run:
                raise UnreachableError(f"{session.name} does not hand out its lease.", fix="It needs bash and flock.")
            return Answer("held" if state == "held" else "lost", holder)

    def release(self) -> None:
        if self._conversation:
            self._conversation.close()
        self._conversation = None


def _parts(line: str) -> tuple[str, str]:
    run, _, holder = [*line.split(" ", 2), "", ""][:3]
    return run, holder or "a run that is just starting"


def _if_held(commands: str) -> str:
    return f"file={sh(PATH)}\nif [ -e $file ] && ! flock -n $file true; then {commands}; fi"


async def holder_of(session: Session) -> str | None:
    line = (await session.run(_if_held("cat $file"), timeout=60, quiet=True)).strip()
    return _parts(line)[1] if line else None


async def take_away(session: Session, by: str) -> None:
    """The name in the file is how the holder learns of it, should it still live."""
    note = sh("printf", r"none 0 %s\n", by)
    await session.run(
        _if_held(f'read -r _ process _ <$file; {note} >$file; kill "$process"; flock -w 5 $file true'), timeout=60
    )
