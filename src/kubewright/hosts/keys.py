"""The keys that log in: from the file, the agent, `~/.ssh`, or made by kubewright."""

import asyncio
import base64
import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import asyncssh

from kubewright import files
from kubewright.errors import InputError
from kubewright.spec.base import Secret
from kubewright.spec.model import Login
from kubewright.spec.secrets import SecretReader

# Given the name of a locked key, returns its passphrase.
AskPassphrase = Callable[[str], str]

_USUAL_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")


def generate_key() -> str:
    return asyncssh.generate_private_key("ssh-ed25519", "kubewright").export_private_key().decode()


@dataclass(frozen=True)
class Offer:
    """The keys to try on a host, in order."""

    keys: tuple[asyncssh.SSHKeyPair, ...]
    described: str

    @property
    def public_key(self) -> str:
        plain = self.keys[-1]  # Any certificate comes before its key.
        return f"{plain.algorithm.decode()} {base64.b64encode(plain.public_data).decode()}"


@dataclass(frozen=True)
class Identities:
    """What `~/.ssh/config` says about the keys for one host."""

    files: tuple[str, ...] = ()
    only: bool = False
    agent: str | None = "SSH_AUTH_SOCK"


@dataclass
class Keyring:
    reader: SecretReader
    ask: AskPassphrase | None = None
    generated: str | None = None
    _named: dict[tuple[Secret, Secret | None], Offer] = field(default_factory=dict)
    _usual: dict[tuple[Identities, Secret | None], Offer] = field(default_factory=dict)
    _held: dict[str, list[asyncssh.SSHKeyPair]] = field(default_factory=dict)  # By the agent's socket.
    _agents: list[asyncssh.SSHAgentClient] = field(default_factory=list)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # Hosts that open together ask only once.

    async def named(self, key: Secret, passphrase: Secret | None, agent: str | None = Identities.agent) -> Offer:
        """That key alone: a full agent beside it would use up the server's few attempts."""
        async with self._turn:
            return await self._load(key, passphrase, agent)

    def own(self) -> Offer:
        if self.generated is None:
            raise InputError("The store has no SSH key for this cluster.", fix="Run kubewright apply.")
        return _offer(asyncssh.import_private_key(self.generated), "the key that kubewright made")

    async def usual(self, login: Login, identities: Identities) -> Offer:
        """What `ssh` would try. A locked key is unlocked only when there is nothing else, or a passphrase is given."""
        async with self._turn:
            if (identities, login.passphrase) not in self._usual:
                self._usual[identities, login.passphrase] = await self._collect(identities, login.passphrase)
            return self._usual[identities, login.passphrase]

    async def _collect(self, identities: Identities, passphrase: Secret | None) -> Offer:
        paths = [files.resolve(path, Path.cwd()) for path in identities.files or _USUAL_KEYS]
        held = await self._agent_keys(identities.agent)
        offers, locked = [], []
        for path in filter(_is_readable, paths):
            text = path.read_text(errors="replace")
            if pair := _among(held, text):
                offers.append(Offer((pair,), f"{path}, through the agent"))
            elif _is_locked(text):
                locked.append(path)
            elif _is_private(text):
                offers.append(await self._load(Secret(file=str(path)), None, None))
        others = tuple(pair for pair in held if all(pair not in offer.keys for offer in offers))
        if others and not identities.only:
            offers.append(Offer(others, "the agent"))
        if locked and (passphrase or not offers):
            offers.insert(0, await self._load(Secret(file=str(locked.pop(0))), passphrase, identities.agent))
        if not offers:
            cause = f"Looked in the agent, and at {', '.join(map(str, paths))}."
            fix = "Set ssh.private_key, or add a key to your agent with ssh-add."
            raise InputError("There is no SSH key to log in with.", cause=cause, fix=fix)
        skipped = f" (not tried, because locked: {', '.join(map(str, locked))})" if locked else ""
        keys = tuple(pair for offer in offers for pair in offer.keys)
        return Offer(keys, ", ".join(offer.described for offer in offers) + skipped)

    async def _load(self, key: Secret, passphrase: Secret | None, agent: str | None) -> Offer:
        if (key, passphrase) not in self._named:
            self._named[key, passphrase] = await self._unlock(key, passphrase, agent)
        return self._named[key, passphrase]

    async def _unlock(self, key: Secret, passphrase: Secret | None, agent: str | None) -> Offer:
        text = self.reader.read(key).replace("\r\n", "\n") + "\n"
        source = self.reader.source(key)
        certificate = Path(f"{source}-cert.pub") if key.file else None
        if not _is_locked(text):
            if not _is_private(text):
                raise InputError(f"{source} is not a private SSH key.", fix="Name the private key, not its .pub.")
            return _offer(asyncssh.import_private_key(text), source, certificate)
        if passphrase:
            words = self.reader.read(passphrase)
        elif pair := _among(await self._agent_keys(agent), text):
            return Offer((pair,), f"{source}, through the agent")
        elif self.ask:
            words = self.ask(source)
        else:
            fix = "Add it to your agent with ssh-add, set ssh.passphrase, or run in a terminal."
            raise InputError(f"The SSH key {source} is locked with a passphrase.", fix=fix)
        try:
            return _offer(asyncssh.import_private_key(text, words), source, certificate)
        except ValueError:  # asyncssh's own two kinds, and bcrypt's for an empty passphrase.
            raise InputError(f"The passphrase does not unlock {source}.", fix="Give the right one.") from None

    async def _agent_keys(self, agent: str | None) -> list[asyncssh.SSHKeyPair]:
        """`agent` is written as for IdentityAgent: a path, SSH_AUTH_SOCK or another variable with its $."""
        if agent and (agent == Identities.agent or agent.startswith("$")):
            agent = os.environ.get(agent.removeprefix("$"))
        if not agent:
            return []
        if agent not in self._held:
            self._held[agent] = []
            with contextlib.suppress(OSError, ValueError):  # A stale socket is as good as no agent.
                self._agents.append(client := await asyncssh.connect_agent(str(files.resolve(agent, Path()))))
                self._held[agent] = list(await client.get_keys())
        return self._held[agent]

    def close(self) -> None:
        for agent in self._agents:
            agent.close()


def _offer(key: asyncssh.SSHKey, described: str, certificate: Path | None = None) -> Offer:
    if certificate and _is_readable(certificate):
        with contextlib.suppress(ValueError):  # Like ssh, go on with the plain key when it does not fit.
            return Offer(tuple(asyncssh.load_keypairs([(key, asyncssh.read_certificate(certificate))])), described)
    return Offer(tuple(asyncssh.load_keypairs([key])), described)


def _among(held: list[asyncssh.SSHKeyPair], key: str) -> asyncssh.SSHKeyPair | None:
    with contextlib.suppress(asyncssh.KeyImportError):  # Old formats lock the public half too.
        public = asyncssh.import_public_key(key).public_data
        return next((pair for pair in held if pair.public_data == public), None)
    return None


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _import_error(text: str) -> str:
    try:
        asyncssh.import_private_key(text)
    except ValueError as error:
        return str(error)
    return ""


def _is_private(text: str) -> bool:
    return not _import_error(text)


def _is_locked(text: str) -> bool:
    return "Passphrase must be specified" in _import_error(text)
