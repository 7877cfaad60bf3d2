"""Opens one SSH connection a host, and says exactly why when it cannot."""

import asyncio
import errno
import socket
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import asyncssh

from kubewright import files
from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.hosts.keys import Identities, Keyring, Offer
from kubewright.hosts.pins import HostKeys
from kubewright.hosts.session import Session, UnreachableError
from kubewright.spec.model import Login, Ssh
from kubewright.spec.values import with_port

CONNECT_SECONDS = 10.0
BASTION = "bastion "  # How the name begins under which one's host key is pinned.


@dataclass(frozen=True)
class Target:
    name: str
    address: str
    ssh: Ssh
    made_by_us: bool = False  # Then `~/.ssh` knows nothing of it, and is not asked.
    gateway: "Target | None" = None  # A machine of kubewright's own to jump through.


def real_host(target: Target) -> str:
    """The address behind any alias in `~/.ssh/config`."""
    return _resolve(target).host


def real_login(target: Target) -> tuple[int, str]:
    """The port and the user, with `~/.ssh/config` taken into account."""
    resolved = _resolve(target)
    return resolved.port, resolved.username


class _Client(asyncssh.SSHClient):
    def __init__(self, name: str, host_keys: HostKeys) -> None:
        self.name, self.host_keys = name, host_keys
        self.host_key = ""
        self.refusal: RefusedError | None = None

    def validate_host_public_key(self, host: str, addr: str, port: int, key: asyncssh.SSHKey) -> bool:
        self.host_key = " ".join(key.export_public_key().decode().split()[:2])
        try:
            self.host_keys.verify(self.name, self.host_key)
        except RefusedError as refusal:
            self.refusal = refusal
        return self.refusal is None


@dataclass
class Connections:
    keyring: Keyring
    host_keys: HostKeys
    connect_seconds: float = CONNECT_SECONDS
    used: dict[str, Target] = field(default_factory=dict)  # The last way that got in, by host.
    _sessions: dict[str, Session] = field(default_factory=dict)
    _failures: dict[str, KubewrightError] = field(default_factory=dict)
    _turns: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    _handshakes: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(50))

    async def unlock_keys(self, target: Target) -> Offer:
        """Call this before anything is created or timed: it may ask for a passphrase."""
        if bastion := _bastion_of(target):
            await self.unlock_keys(bastion)
        config: Any = _resolve(target).config
        agent = config.get("IdentityAgent", Identities.agent)
        if target.ssh.private_key:
            return await self.keyring.named(target.ssh.private_key, target.ssh.passphrase, agent)
        if target.made_by_us:
            return self.keyring.own()
        identities = Identities(tuple(config.get("IdentityFile", ())), config.get("IdentitiesOnly", False), agent)
        return await self.keyring.usual(target.ssh, identities)

    async def open(self, target: Target, *, patience: float = 0) -> Session:
        """With `patience`, keep trying for that many seconds, as for a machine that is booting."""
        deadline = time.monotonic() + patience
        pause = 0.2
        while True:
            try:
                return await self._attempt(target)
            except UnreachableError:
                if time.monotonic() + pause > deadline:
                    raise
            await asyncio.sleep(pause)
            pause = min(pause * 1.4, 5)

    def existing(self, name: str) -> Session | None:
        session = self._sessions.get(name)
        return session if session and not session.connection.is_closed() else None

    async def _attempt(self, target: Target) -> Session:
        """All who wait share one outcome, or fifty hosts would each sit out a dead bastion's timeout in turn."""
        name = target.name
        earlier = self._failures.get(target.name)
        async with self._turns[name]:
            if name not in self._sessions or self._sessions[name].connection.is_closed():
                if self._failures.get(name) is not earlier:
                    raise self._failures[name]
                try:
                    self._sessions[name] = await self._connect(target)
                except KubewrightError as error:
                    self._failures[name] = error
                    raise
            return self._sessions[name]

    async def switch(self, target: Target) -> Session:
        """Logs in afresh and becomes root, and only then lets go of the connection that there is."""
        if bastion := _bastion_of(target):  # It may use the host's key, and then has to take the new one too.
            (await self._connect(bastion)).connection.close()
        session = await self._connect(target)
        await session.run("true", timeout=60)
        if old := self._sessions.get(target.name):
            old.connection.close()
        self._sessions[target.name] = session
        return session

    async def close(self) -> None:
        for session in reversed(self._sessions.values()):
            session.connection.close()
        self.keyring.close()
        self._sessions.clear()
        await asyncio.sleep(0)

    async def _connect(self, target: Target) -> Session:
        offer = await self.unlock_keys(target)
        resolved = _resolve(target)
        options = _named_options(target)
        login = f"{resolved.username}@{with_port(resolved.host, resolved.port)}"
        if bastion := _bastion_of(target):
            options["tunnel"] = (await self.open(bastion)).connection
        client = _Client(target.name, self.host_keys)
        try:
            async with self._handshakes:
                connection = await asyncssh.connect(
                    target.address,
                    client_factory=lambda: client,
                    known_hosts=([], [], []),  # Trusts nothing, so that every key goes through _Client.
                    server_host_key_algs=self.host_keys.algorithms(target.name),
                    client_keys=list(offer.keys),
                    client_certs=_certificates(resolved),
                    agent_path=None,  # The offer already has those of the agent's keys that should be tried.
                    agent_identities=None,
                    pkcs11_provider=None,
                    preferred_auth="publickey",
                    agent_forwarding=False,
                    connect_timeout=self.connect_seconds,
                    keepalive_interval=10,
                    keepalive_count_max=4,
                    **options,
                )
        except (OSError, ValueError, asyncssh.Error) as error:
            raise client.refusal or self._explain(error, f"{target.name} ({login})", offer) from None
        try:
            self.host_keys.check(target.name, client.host_key)
        except KubewrightError:
            connection.close()
            raise
        self.used[target.name] = target
        return Session(target.name, connection, resolved.username, self.keyring.reader.masker, login)

    def _explain(self, error: Exception, who: str, offer: Offer) -> KubewrightError:
        if isinstance(error, asyncssh.ChannelOpenError) and error.code == asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED:
            fix = "Set AllowTcpForwarding and PermitOpen in the bastion's sshd."
            return UnreachableError(f"The bastion does not forward connections to {who}.", fix=fix)
        relayed = error.reason.lower() if isinstance(error, asyncssh.ChannelOpenError) else ""
        # The number is all that is left in the text when a name has several addresses.
        if "refused" in relayed or f"[Errno {errno.ECONNREFUSED}]" in str(error):
            return UnreachableError(f"{who} refused the connection.", fix="Check that sshd runs, and ssh.port.")
        if isinstance(error, TimeoutError) or "timed out" in relayed:
            what = f"{who} timed out: no answer within {self.connect_seconds:g} s."
            return UnreachableError(what, fix="Check that it is on, its address, and any firewall on the way.")
        if isinstance(error, asyncssh.PermissionDenied) or "Too many authentication failures" in str(error):
            fix = "Check ssh.user, and that the key is in that user's authorized_keys."
            return UnreachableError(f"{who} rejected the SSH key.", cause=f"Tried: {offer.described}.", fix=fix)
        if isinstance(error, socket.gaierror):
            return UnreachableError(f"{who} has a name that does not resolve.", fix="Check its address.")
        if isinstance(error, asyncssh.HostKeyNotVerifiable):
            fix = "Log in to the ProxyJump host once with ssh, or name it as ssh.bastion."
            return UnreachableError(f"The jump host of {who} is not in ~/.ssh/known_hosts.", fix=fix)
        return UnreachableError(f"Cannot reach {who}.", cause=str(error), fix="Check that it is on, and its address.")


def _bastion_of(target: Target) -> Target | None:
    if target.gateway or (bastion := target.ssh.bastion) is None:
        return target.gateway
    settings = {key: getattr(bastion, key) for key in bastion.model_fields_set & Login.model_fields.keys()}
    if bastion.private_key is None:
        settings = {"private_key": target.ssh.private_key, "passphrase": target.ssh.passphrase} | settings
    name = f"{BASTION}{with_port(bastion.address, bastion.port)}"
    return Target(name, bastion.address, Ssh.model_construct(**settings))


def _certificates(resolved: asyncssh.SSHClientConnectionOptions) -> list[Path]:
    """Like ssh, pass over a CertificateFile that is not there."""
    named: Any = resolved.config.get("CertificateFile", ())
    return [path for name in named if (path := files.resolve(name, Path())).is_file()]


def _named_options(target: Target) -> dict[str, Any]:
    """What the file says, which goes before `~/.ssh/config`."""
    config = files.home() / ".ssh" / "config"
    options: dict[str, Any] = {"config": [config] if config.is_file() and not target.made_by_us else None}
    if "port" in target.ssh.model_fields_set:
        options["port"] = target.ssh.port
    if "user" in target.ssh.model_fields_set or not _read_config(target, options).config.get("User"):
        options["username"] = target.ssh.user
    return options


def _resolve(target: Target) -> asyncssh.SSHClientConnectionOptions:
    return _read_config(target, _named_options(target))


def _read_config(target: Target, options: dict[str, Any]) -> asyncssh.SSHClientConnectionOptions:
    try:
        return asyncssh.SSHClientConnectionOptions(host=target.address, client_keys=None, known_hosts=None, **options)
    except (ValueError, OSError) as error:
        raise InputError("Cannot use ~/.ssh/config.", cause=str(error), fix="Correct it.") from None
