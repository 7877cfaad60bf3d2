"""The keys that log in: from the file, the agent, `~/.ssh`, or made by kubewright."""

import base64
import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import asyncssh

from kubewright import files
from kubewright.errors import InputError
from kubewright.spec.model import Login, Secret
from kubewright.spec.secrets import SecretReader

# Given the name of a locked key, returns its passphrase.
AskPassphrase = Callable[[str], str]

_USUAL_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")


def generate_key() -> str:
    return asyncssh.generate_private_key("ssh-ed25519", "kubewright").export_private_key().decode()


@dataclass(frozen=True)
class Offer:
    """The keys to try on a host."""

    options: dict[str, Any]
    described: str
    public_key: str = ""


@dataclass
class Keyring:
    reader: SecretReader
    ask: AskPassphrase | None = None
    generated: str | None = None
    _offers: dict[tuple[Secret, Secret | None], Offer] = field(default_factory=dict)
    _agents: dict[str, tuple[asyncssh.SSHAgentClient | None, list[Any]]] = field(default_factory=dict)

    async def named(self, key: Secret, passphrase: Secret | None) -> Offer:
        if (key, passphrase) not in self._offers:
            self._offers[key, passphrase] = await self._load(key, passphrase)
        return self._offers[key, passphrase]

    def own(self) -> Offer:
        if self.generated is None:
            raise InputError("The store has no SSH key for this cluster.", fix="Run kubewright apply.")
        return _only(asyncssh.import_private_key(self.generated), "the key that kubewright made")

    async def usual(self, login: Login, identity_files: list[str], agent_path: str | None) -> Offer:
        """What `ssh` would try. A locked key is unlocked only when there is nothing else, or a passphrase is given."""
        paths = [files.resolve(path, Path()) for path in identity_files or _USUAL_KEYS]
        texts = {path: path.read_bytes() for path in paths if path.is_file()}
        locked = [path for path, text in texts.items() if _is_locked(text)]
        keys: list[Any] = [str(path) for path in texts if path not in locked and _is_private(texts[path])]
        names = [*keys, *["the agent"] * bool(await self._agent_keys(agent_path))]
        if locked and (login.passphrase or not names):
            unlocked = await self.named(Secret(file=str(locked[0].absolute())), login.passphrase)
            keys, names = [*unlocked.options["client_keys"], *keys], [str(locked.pop(0)), *names]
        if not names:
            fix = "Set ssh.private_key, or add a key to your agent with ssh-add."
            raise InputError("There is no SSH key to log in with.", fix=fix)
        skipped = f" (not tried, because locked: {', '.join(map(str, locked))})" if locked else ""
        return Offer({"client_keys": keys, "ignore_encrypted": True}, ", ".join(names) + skipped)

    async def _load(self, key: Secret, passphrase: Secret | None) -> Offer:
        text, source = self.reader.read(key).replace("\r\n", "\n") + "\n", self.reader.source(key)
        if not _is_locked(text):
            if not _is_private(text):
                raise InputError(f"{source} is not a private SSH key.", fix="Name the private key, not its .pub.")
            return _only(asyncssh.import_private_key(text), source)
        if passphrase is None and (held := await self._held_by_agent(text)):
            return _only(held, f"{source}, through the agent")
        if passphrase is None and self.ask is None:
            fix = "Add it to your agent with ssh-add, set ssh.passphrase, or run in a terminal."
            raise InputError(f"The SSH key {source} is locked with a passphrase.", fix=fix)
        words = self.reader.read(passphrase) if passphrase else self.ask and self.ask(source)
        try:
            return _only(asyncssh.import_private_key(text, words), source)
        except (asyncssh.KeyImportError, asyncssh.KeyEncryptionError):
            raise InputError(f"The passphrase does not unlock {source}.", fix="Give the right one.") from None

    async def _held_by_agent(self, locked_key: str) -> Any:
        with contextlib.suppress(asyncssh.KeyImportError):  # Old formats lock the public half too.
            public = asyncssh.import_public_key(locked_key).public_data
            return next((pair for pair in await self._agent_keys(None) if pair.public_data == public), None)
        return None

    async def _agent_keys(self, path: str | None) -> list[Any]:
        path = path or os.environ.get("SSH_AUTH_SOCK", "")
        if path not in self._agents:
            self._agents[path] = (None, [])
            with contextlib.suppress(OSError, ValueError):  # A stale socket is as good as no agent.
                agent = await asyncssh.connect_agent(path)
                self._agents[path] = (agent, list(await agent.get_keys()))
        return self._agents[path][1]

    def close(self) -> None:
        for agent, _ in self._agents.values():
            if agent:
                agent.close()


def _only(key: Any, described: str) -> Offer:
    # No agent beside it: a full one would use up the server's few attempts.
    public = f"{key.algorithm.decode()} {base64.b64encode(key.public_data).decode()}"
    return Offer({"client_keys": [key], "agent_path": None}, described, public)


def _import_error(text: str | bytes) -> str:
    try:
        asyncssh.import_private_key(text)
    except asyncssh.KeyImportError as error:
        return str(error)
    return ""


def _is_private(text: str | bytes) -> bool:
    return not _import_error(text)


def _is_locked(text: str | bytes) -> bool:
    return "Passphrase must be specified" in _import_error(text)
