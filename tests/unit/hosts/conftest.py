import asyncio
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.unit.hosts.stand_in import Lab, save_key


@pytest.fixture
def lab(tmp_path):
    with asyncio.Runner() as runner:
        lab = Lab(tmp_path, runner)
        yield lab
        lab.run(lab.close())


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def agent(monkeypatch):
    """A real ssh-agent. Call it with the keys that it should hold."""
    with tempfile.TemporaryDirectory() as folder:  # tmp_path can be too long for a socket.
        address = f"{folder}/agent"

        def hold(*keys):
            paths = [save_key(key, Path(folder, f"key{number}")) for number, key in enumerate(keys)]
            subprocess.run(["ssh-add", "-q", *paths], check=True)
            return address

        with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            monkeypatch.setenv("SSH_AUTH_SOCK", address)
            yield hold
            process.terminate()
