"""A host for tests: an SSH server on loopback that runs bash as the current user, in a scratch folder."""

import asyncio
import contextlib
import os
import socket

import asyncssh

from kubewright.errors import KubewrightError
from kubewright.hosts.keys import Keyring
from kubewright.hosts.pins import HostKeys
from kubewright.hosts.ssh import Connections, Target
from kubewright.masking import Masker
from kubewright.spec.model import Ssh
from kubewright.spec.secrets import SecretReader


def new_key(algorithm="ssh-ed25519"):
    return asyncssh.generate_private_key(algorithm)


def save_key(key, path, passphrase=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    locking = {"passphrase": passphrase, "rounds": 1, "ignore_few_rounds": True} if passphrase else {}
    path.write_bytes(key.export_private_key(**locking))
    path.chmod(0o600)
    return path


class _Server(asyncssh.SSHServer):
    def __init__(self, host):
        self.host, self.attempts = host, 0

    def connection_made(self, connection):
        self.connection = connection
        self.host.connections.append(connection)

    def public_key_auth_supported(self):
        return True

    def validate_public_key(self, username, key):
        accepted = username == self.host.user and key.public_data == self.host.key.public_data
        self.attempts += not accepted
        if self.attempts >= 6:  # sshd's MaxAuthTries.
            self.connection.disconnect(asyncssh.DISC_PROTOCOL_ERROR, "Too many authentication failures")
        return accepted

    def validate_ca_key(self, username, key):
        return self.host.authority is not None and key.public_data == self.host.authority.public_data

    def connection_requested(self, *_):
        if not self.host.forwards:
            raise asyncssh.ChannelOpenError(asyncssh.OPEN_ADMINISTRATIVELY_PROHIBITED, "open failed")
        return True


class Host:
    def __init__(self, folder, key, *, user="root", host_keys=None, login="", forwards=True, authority=None):
        self.folder, self.key, self.user, self.login = folder, key, user, login
        self.host_keys, self.forwards, self.authority = host_keys or [new_key()], forwards, authority
        self.connections, self.commands, self.running = [], [], []

    async def start(self, port):
        self.server = await asyncssh.listen(
            "127.0.0.1",
            port,
            server_factory=lambda: _Server(self),
            server_host_keys=self.host_keys,
            process_factory=self._serve,
            encoding=None,
        )
        self.port = self.server.get_port()

    def drop_connections(self):
        for connection in self.connections:
            connection.abort()

    async def stop(self):
        self.server.close()
        self.drop_connections()
        await asyncio.gather(*self.running)

    async def _serve(self, channel):
        """Like sshd without a terminal: when the client goes, the command's pipes close and it gets no signal."""
        self.commands.append(channel.command)
        self.running.append(asyncio.current_task())
        environment = {"PATH": f"{self.folder}/bin:{os.defpath}", "HOME": str(self.folder)}
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        streams = dict(zip(("stdin", "stdout", "stderr"), theirs, strict=True))
        command = f"{self.login}\n{channel.command or 'sh'}"
        child = await asyncio.create_subprocess_exec("sh", "-c", command, cwd=self.folder, env=environment, **streams)
        for end in theirs:
            end.close()
        pipes = [await asyncio.open_connection(sock=end) for end in ours]
        feeding = asyncio.create_task(_feed(channel.stdin, pipes[0][1]))
        output = asyncio.gather(_copy(pipes[1][0], channel.stdout), _copy(pipes[2][0], channel.stderr))
        gone = asyncio.create_task(channel.wait_closed())
        await asyncio.wait([output, gone], return_when=asyncio.FIRST_COMPLETED)
        for _, writer in pipes:
            writer.close()
        channel.exit(await child.wait())
        feeding.cancel()
        await output


async def _copy(reader, writer):
    with contextlib.suppress(OSError, asyncssh.Error):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def _feed(reader, writer):
    await _copy(reader, writer)
    writer.close()


class Lab:
    """Hosts, and kubewright's connections to them. Each call runs the event loop until it has its answer."""

    def __init__(self, folder, runner):
        self.folder, self.run = folder, lambda work: runner.run(asyncio.wait_for(work, 30))
        self.key = new_key()
        self.key_file = save_key(self.key, folder / "key")
        self.hosts, self.clients = [], []
        self.reconnect()

    def reconnect(self, pins=None, ask=None, **options):
        """As in the next run of a command."""
        self.masker, self.pins = Masker(), pins or HostKeys({})
        self.connections = Connections(Keyring(SecretReader(self.folder, self.masker), ask), self.pins, **options)
        self.clients.append(self.connections)

    def host(self, key=None, port=0, **options):
        self.hosts.append(host := Host(self.folder, key or self.key, **options))
        self.run(host.start(port))
        return host

    def target(self, port, name="node", **ssh):
        return Target(name, "127.0.0.1", Ssh.model_validate({"port": port, "private_key": {"file": "key"}} | ssh))

    def session(self, **options):
        host = self.host(**options)
        return self.run(self.connections.open(self.target(host.port, user=host.user)))

    def program(self, name, text):
        path = self.folder / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    async def greeting(self, target, **options):
        session = await self.connections.open(target, **options)
        return await session.run("echo hello", timeout=20)

    def reaches(self, target, **options):
        return self.run(self.greeting(target, **options)) == "hello"

    def failure(self, target, **options):
        try:
            self.reaches(target, **options)
        except KubewrightError as error:
            return error
        raise AssertionError(f"{target.name} was reached.")

    def together(self, targets):
        async def greet_all():
            return await asyncio.gather(*map(self.greeting, targets), return_exceptions=True)

        return self.run(greet_all())

    async def close(self):
        for client in self.clients:
            await client.close()
        for host in self.hosts:
            await host.stop()
