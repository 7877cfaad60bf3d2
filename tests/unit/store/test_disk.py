import errno
import os
import pwd
import subprocess
from pathlib import Path

import pytest

from kubewright import files
from kubewright.errors import KubewrightError, RefusedError
from kubewright.store.store import LOGS_KEPT, Store
from tests.unit.store.samples import RECORD, RELEASE


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path, "shop")


def fill(store):
    with store.lock("apply"):
        store.save_record(RECORD)
        store.save_secrets({"token": "MARKER"})
        store.save_host_keys({"db1": "key"})
        store.save_prepared(RELEASE)
    return [store.root, *store.root.rglob("*")]


def test_reading_an_empty_store_writes_nothing(store):
    assert (store.record(), store.secrets(), store.host_keys(), store.prepared()) == (None, {}, {}, None)
    assert not store.root.exists()


def test_what_is_saved_comes_back_until_it_is_removed(store):
    fill(store)
    assert (store.record(), store.prepared(), store.host_keys()) == (RECORD, RELEASE, {"db1": "key"})
    assert store.record().nodes["db1"].ssh.model_fields_set == {"port"}
    assert (Store(store.beside, "other").siblings(), store.siblings()) == ({"shop": RECORD}, {})
    store.remove()
    assert (store.folder.exists(), store.secrets()) == (False, {})


def test_f03_only_the_owner_can_read_it_whatever_the_umask(store):
    before = os.umask(0)
    try:
        paths = fill(store)
    finally:
        os.umask(before)
    assert {(path.is_dir(), path.stat().st_mode & 0o777) for path in paths} == {(True, 0o700), (False, 0o600)}


def test_f03_a_copied_store_becomes_private_again(store):
    fill(store)
    store.root.chmod(0o755)
    with store.lock("apply"):
        assert store.root.stat().st_mode & 0o777 == 0o700


def test_f03_git_sees_nothing_of_it(store):
    subprocess.run(["git", "init", "-q"], cwd=store.beside, check=True)
    store.save_secrets({"token": "MARKER"})
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=store.beside) == b""


@pytest.mark.parametrize("call", [(os, "fsync"), (Path, "replace")])
def test_a_failed_write_keeps_the_old_file_and_names_the_cause(store, monkeypatch, call):
    def disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = fill(store)
    monkeypatch.setattr(*call, disk_full)
    with pytest.raises(KubewrightError, match=r"secrets\.json: No space left"):
        store.save_secrets({"token": "new"})
    assert store.secrets() == {"token": "MARKER"}
    assert {store.root, *store.root.rglob("*")} == set(before)


def test_a_newer_format_is_refused(store):
    files.write(store.folder / "cluster.json", '{"format": 99, "shape": "unknown"}')
    with pytest.raises(RefusedError, match="Upgrade kubewright"):
        store.record()


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\xfe\xfd", b"[]", b"null", b"{}", b'{"format": "1"}', b'{"format": 1, "entries": ["MARKER"]}'],
)
def test_f03_a_damaged_file_is_named_and_not_quoted(store, content):
    fill(store)
    (store.folder / "secrets.json").write_bytes(content)
    with pytest.raises(KubewrightError, match=r"secrets\.json is damaged") as raised:
        store.secrets()
    assert "MARKER" not in str(raised.value)


def test_a_store_that_cannot_be_read_is_not_taken_for_an_empty_one(store):
    store.root.write_text("a file in the way")
    with pytest.raises(KubewrightError, match="Not a directory"):
        store.record()


@pytest.mark.parametrize("below", ["x", "deeper/x"])
def test_a_file_in_a_folders_place_is_named_as_the_cause(tmp_path, below):
    (tmp_path / "out").write_text("kept")
    with pytest.raises(KubewrightError, match="Not a directory"):
        files.write(tmp_path / "out" / below, "")
    assert (tmp_path / "out").read_text() == "kept"


def test_only_the_newest_logs_are_kept(store):
    folder = store.new_log("apply").parent
    files.make_folder(folder)
    for number in range(LOGS_KEPT + 5):
        (folder / f"2000-{number:03}.log").touch()
    store.new_log("apply").touch()
    kept = sorted(path.name for path in folder.iterdir())
    assert (len(kept), kept[0]) == (LOGS_KEPT, "2000-006.log")


@pytest.mark.parametrize("has_passwd_entry", [True, False])
def test_under_sudo_everything_belongs_to_the_caller(store, monkeypatch, home, has_passwd_entry):
    # Owners are noted, not set: the tests' user namespace may hold no second user.
    owners = {}
    entry = pwd.struct_passwd(("ada", "x", 4321, 99, "", "/home/ada", "/bin/sh"))
    monkeypatch.setattr(pwd, "getpwuid", ({4321: entry} if has_passwd_entry else {}).__getitem__)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(os, "chown", lambda file, *owner: owners.update({os.stat(file).st_ino: owner}))  # noqa: PTH116
    for name, value in {"SUDO_UID": "4321", "SUDO_GID": "99", "SUDO_USER": "ada"}.items():
        monkeypatch.setenv(name, value)
    assert {owners.get(path.stat().st_ino) for path in fill(store)} == {(4321, 99)}
    assert files.resolve("~/key", Path()) == (Path("/home/ada") if has_passwd_entry else home) / "key"
