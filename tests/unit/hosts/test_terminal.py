import asyncio
import os
import sys
from asyncio.subprocess import PIPE

import pytest

CLIENT = """
import asyncio, sys, asyncssh
from kubewright.hosts.session import Session
from kubewright.hosts.terminal import attach
from kubewright.masking import Masker

async def main(port, key, command=None):
    login = dict(username="root", client_keys=[key], known_hosts=None)
    async with asyncssh.connect("127.0.0.1", int(port), **login) as connection:
        return await attach(Session("node", connection, "root", Masker()), command)

sys.exit(asyncio.run(main(*sys.argv[1:])))
"""


@pytest.fixture
def attached(lab):
    arguments = (sys.executable, "-c", CLIENT, str(lab.host().port), lab.key_file)

    async def run(command, data, stdin):
        client = await asyncio.create_subprocess_exec(*arguments, *command, stdin=stdin, stdout=PIPE, stderr=PIPE)
        return *await client.communicate(data), client.returncode

    return lambda *command, data=None, stdin=PIPE: lab.run(run(command, data, stdin))


def test_a_command_gets_the_three_streams_and_gives_its_status(attached):
    data = bytes(range(256)) * 2000
    assert attached("cat; echo complaint >&2; exit 7", data=data) == (data, b"complaint\n", 7)


def test_a_shell_may_end_before_its_input(attached):
    assert attached(data=b"echo hello; exit 0\n" + b"#\n" * 500_000) == (b"hello\n", b"", 0)


def test_an_unreadable_input_counts_as_empty(attached):
    with open(os.devnull, "wb") as as_under_nohup:  # noqa: PTH123
        assert attached("cat; echo ended", stdin=as_under_nohup) == (b"ended\n", b"", 0)
