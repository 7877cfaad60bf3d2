import gzip
import hashlib
import io

import pytest

from kubewright.cluster import backups
from kubewright.errors import InputError
from kubewright.store.disk import Store
from tests.unit.cluster.world import CLUSTER_ID, SECRETS, built, local

DATA = bytes(range(256)) * 5000
SNAPSHOT = gzip.compress(DATA + hashlib.sha256(DATA).digest())


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path, "c")
    store.save_secrets(SECRETS)
    store.save_record(built(local(1)).record)
    return store


def test_f18_a_backup_is_private_holds_the_keys_and_outlives_destroy(store):
    path = backups.write(store, io.BytesIO(SNAPSHOT), "manual")
    store.remove()
    backup = backups.read(store, None)
    assert (backup.path, backup.cluster_id, backup.kubernetes, backup.secrets) == (path, CLUSTER_ID, "1.34.3", SECRETS)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("length", [0, 700, -11_000])
def test_f18_a_truncated_backup_is_refused(store, length):
    path = backups.write(store, io.BytesIO(SNAPSHOT), "manual")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged or incomplete"):
        backups.read(store, path.stem)


def test_a_snapshot_that_fails_etcds_own_checksum_is_refused(store):
    backups.write(store, io.BytesIO(gzip.compress(DATA + bytes(32))), "manual")
    with pytest.raises(InputError, match="damaged or incomplete"):
        backups.read(store, None)


def test_only_old_automatic_backups_are_deleted(store):
    store.backups.mkdir(parents=True)
    for name in ("20250101-000000-manual", *(f"202501{day}-000000-automatic" for day in range(10, 20))):
        (store.backups / f"{name}.tar").touch()
    backups.write(store, io.BytesIO(SNAPSHOT), "automatic")
    assert [path.stem for path in backups.listed(store)][:2] == ["20250101-000000-manual", "20250111-000000-automatic"]


def test_the_backup_before_a_restore_is_no_default_and_deletes_none(store):
    first = backups.write(store, io.BytesIO(SNAPSHOT), "automatic")
    for day in range(10, 22):
        (store.backups / f"202501{day}-000000-automatic.tar").touch()
    backups.write(store, io.BytesIO(SNAPSHOT), backups.BEFORE_RESTORE)
    assert (backups.read(store, None).path, len(backups.listed(store))) == (first, 14)
