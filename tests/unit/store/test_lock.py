import getpass
import os
import subprocess
import sys

import pytest

from kubewright.errors import KubewrightError, RefusedError
from kubewright.store.lock import hold
from kubewright.store.store import Store

HOLDER = """
import pathlib, sys
from kubewright.store.lock import hold
with hold(pathlib.Path(sys.argv[1]), "shop", "apply"):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "locks" / "shop"


@pytest.fixture
def holder(path):
    command, pipe = [sys.executable, "-c", HOLDER, path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | {"SUDO_USER": "ada"}) as process:
        process.stdout.readline()
        yield process


def test_a_second_run_learns_who_holds_it_and_since_when(path, holder):
    words = rf"shop is locked by ada@\S+ \(apply, process {holder.pid}\) since \d{{4}}-\d\d-\d\d [\d:]{{8}} UTC"
    for _ in range(2):  # A refused run must leave the holder's note alone.
        with pytest.raises(RefusedError, match=words), hold(path, "shop", "destroy"):
            pass


def test_a_killed_holder_needs_no_clean_up(path, holder):
    holder.kill()
    holder.wait()
    with hold(path, "shop", "destroy"):
        assert f"(destroy, process {os.getpid()})" in path.read_text()


def test_a_failed_run_lets_go_and_keeps_its_own_error(path):
    with pytest.raises(BlockingIOError), hold(path, "shop", "apply"):
        raise BlockingIOError
    with hold(path, "shop", "destroy"):
        assert "destroy" in path.read_text()


def test_a_user_without_a_name_can_lock(path, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: {}["no passwd entry"])
    with hold(path, "shop", "apply"):
        assert path.read_text().startswith(f"uid {os.getuid()}@")


def test_a_lock_that_cannot_be_opened_is_named(path):
    path.mkdir(parents=True)
    with pytest.raises(KubewrightError, match="locks/shop: Is a directory"), hold(path, "shop", "apply"):
        pass


def test_a_living_holder_is_named_and_cannot_be_unlocked(tmp_path, holder):
    store = Store(tmp_path, "shop")
    store.root.symlink_to(tmp_path)
    assert f"process {holder.pid}" in store.holder()
    with pytest.raises(RefusedError, match=rf"(?s)process {holder.pid}.*End that process"):
        store.unlock()
    holder.kill()
    holder.wait()
    assert (store.holder(), store.unlock(), Store(tmp_path, "other").holder()) == (None, None, None)
