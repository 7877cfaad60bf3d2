import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import tracemalloc

import pytest

from kubewright.backups import archive
from kubewright.backups.cipher import Keys
from kubewright.errors import InputError, KubewrightError, RefusedError
from tests.unit.backups.samples import COPY, DATA, FIRST_MANIFEST, PASSPHRASE, SNAPSHOT, TAKEN

both_kinds = pytest.mark.parametrize("passphrase", [None, PASSPHRASE])


def written(folder, passphrase, snapshot=SNAPSHOT):
    (folder / "given").write_bytes(snapshot)
    archive.write(folder / "backups/b.tar", COPY, folder / "given", TAKEN, passphrase)
    return folder / "backups/b.tar"


def opened(path, passphrases=(PASSPHRASE,)):
    return archive.read(path, "b", passphrases, path.parent.parent / "scratch")


def members(path):
    with tarfile.open(path) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar}


def repacked(path, changes):
    contents = members(path) | changes
    with tarfile.open(path, "w") as tar:
        for name, data in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return path


@both_kinds
def test_f18_a_backup_is_private_and_holds_all_that_a_restore_needs(tmp_path, passphrase):
    path = written(tmp_path, passphrase)
    backup = opened(path, ["an earlier one", PASSPHRASE])
    assert (backup.name, backup.taken, backup.copy, backup.sealed) == ("b", TAKEN, COPY, bool(passphrase))
    assert backup.snapshot.read_bytes() == SNAPSHOT
    assert [item.stat().st_mode & 0o777 for item in (*path.parent.iterdir(), backup.snapshot)] == [0o600, 0o600]
    assert "MARKER" not in repr(backup)


def test_a_sealed_backup_shows_no_secret(tmp_path):
    data = written(tmp_path, PASSPHRASE).read_bytes()
    assert b"MARKER" not in data
    assert SNAPSHOT[100:132] not in data


def test_a_manifest_is_the_stores_copy_and_the_time(tmp_path):
    manifest = json.loads(members(written(tmp_path, None))["manifest.json"])
    assert manifest == json.loads(COPY.model_dump_json()) | {"taken": TAKEN.isoformat()}


def test_a_backup_of_the_first_release_opens(tmp_path):
    backup = opened(repacked(written(tmp_path, None), {"manifest.json": json.dumps(FIRST_MANIFEST).encode()}))
    assert (backup.copy.secrets, backup.copy.host_keys, backup.taken) == (FIRST_MANIFEST["secrets"], {}, TAKEN)


def test_the_keys_of_a_seed_never_change():
    keys = Keys.of_cluster("secret")
    assert hashlib.sha256((keys.password + keys.signing_pem).encode()).hexdigest()[:16] == "1a404bc9282754a1"


@both_kinds
def test_f18_a_truncated_backup_is_refused_wherever_it_ends(tmp_path, passphrase):
    path = written(tmp_path, passphrase)
    data = path.read_bytes()
    for length in [*range(0, len(data.rstrip(b"\0")) - 8, 4099), 512, 700, 1024, 2048]:
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=r"damaged or incomplete[\s\S]*cut short"):
            opened(path)


@pytest.mark.parametrize("snapshot", [gzip.compress(DATA + bytes(32)), SNAPSHOT[:-5], gzip.compress(b""), b"Welcome!"])
@both_kinds
def test_a_snapshot_that_is_not_whole_is_refused(tmp_path, passphrase, snapshot):
    with pytest.raises(InputError, match="etcd's checksum"):
        opened(written(tmp_path, passphrase, snapshot))


@pytest.mark.parametrize(("member", "place"), [("backup.tar.enc", 9), ("backup.tar.enc", -1), ("signature", 20)])
def test_an_altered_backup_is_refused_before_it_is_decrypted(tmp_path, member, place):
    path = written(tmp_path, PASSPHRASE)
    data = bytearray(members(path)[member])
    data[place] ^= 1
    with pytest.raises(InputError, match="altered"):
        opened(repacked(path, {member: data}))
    assert not (tmp_path / "scratch").exists()


@pytest.mark.parametrize(("passphrases", "message"), [([], "names no passphrase"), (["other"], "does not open")])
def test_a_missing_and_a_wrong_passphrase_are_told_apart(tmp_path, passphrases, message):
    with pytest.raises(InputError, match=message):
        opened(written(tmp_path, PASSPHRASE), passphrases)


@pytest.mark.parametrize("member", ["manifest.json", "sealed.json", "seed.json"])
def test_a_document_that_is_newer_or_unreadable_is_refused(tmp_path, member):
    path = written(tmp_path, None if member == "manifest.json" else PASSPHRASE)
    with pytest.raises(RefusedError, match="newer kubewright wrote the backup b"):
        opened(repacked(path, {member: b'{"format": 99}'}))
    for text in (b"[]", b"\xff", b'{"format": "1"}'):
        with pytest.raises(InputError, match=f"{member} cannot be read"):
            opened(repacked(path, {member: text}))


def test_an_incomplete_manifest_is_refused_without_quoting_it(tmp_path):
    manifest = json.dumps(FIRST_MANIFEST | {"record": {}}).encode()
    with pytest.raises(InputError, match="lacks what a restore needs") as caught:
        opened(repacked(written(tmp_path, None), {"manifest.json": manifest}))
    assert "MARKER" not in str(caught.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(KubewrightError, match=r"Cannot use .*gone"):
        opened(tmp_path / "backups/gone")
    with pytest.raises(KubewrightError, match=r"Cannot use .*gone"):
        archive.write(tmp_path / "b.tar", COPY, tmp_path / "gone", TAKEN, None)


def test_a_snapshot_is_never_in_memory_as_a_whole(tmp_path):
    data = bytes(8 << 20)
    snapshot = gzip.compress(data + hashlib.sha256(data).digest(), 0)
    tracemalloc.start()
    try:
        opened(written(tmp_path, PASSPHRASE, snapshot))
        assert tracemalloc.get_traced_memory()[1] < 6 << 20
    finally:
        tracemalloc.stop()


def test_openssl_opens_and_verifies_what_python_sealed(tmp_path):
    keys = Keys.of_cluster(COPY.secrets["encryption-key"])
    (tmp_path / "key").write_text(keys.password + "\n")
    (tmp_path / "signing.pem").write_text(keys.signing_pem)
    written(tmp_path, PASSPHRASE)
    commands = """
        tar -xOf backups/b.tar backup.tar.enc | openssl enc -d -aes-256-ctr -pbkdf2 -pass file:key | tar -xf -
        tar -xf backups/b.tar
        openssl dgst -sha256 -prverify signing.pem -signature signature backup.tar.enc
    """
    subprocess.run(["bash", "-ec", commands], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "snapshot.db.gz").read_bytes() == SNAPSHOT
