import asyncio
import gzip
import hashlib
from dataclasses import replace

import pytest

from kubewright import open_cluster
from kubewright.cluster.acting.backups import keep
from kubewright.cluster.status import assess
from kubewright.cluster.stored_backups import Catalogue, open_backup
from kubewright.cluster.supplies import gather_supplies
from kubewright.cluster.workspace import Workspace
from kubewright.errors import InputError, KubewrightError
from kubewright.masking import Masker
from kubewright.spec.model import Backups
from kubewright.spec.writing import to_yaml
from kubewright.store.store import Store
from tests.unit.cluster.world import CLUSTER_ID, SECRETS, built, ids, local

DATA = bytes(range(256)) * 50
PASSPHRASE = {"passphrase": {"env": "TEST_SECRET_KEY"}}


@pytest.fixture
def world():
    return built(local(1))


@pytest.fixture
def workspace(tmp_path, world):
    store = Store(tmp_path, "c")
    store.save_secrets(SECRETS)
    store.save_record(world.record)
    (tmp_path / "snapshot").write_bytes(gzip.compress(DATA + hashlib.sha256(DATA).digest()))
    return Workspace.open(store, Masker(), (), None, None)


def take(workspace, label="manual"):
    return keep(workspace, workspace.store.beside / "snapshot", label)


def opened(workspace, world, name=None):
    return asyncio.run(open_backup(workspace, world.observe(), name))


def touch(workspace, *names):
    for name in names:
        workspace.store.backup_shelves()[0].write(f"{name}.tar", b"")


def test_f18_a_backup_is_private_holds_the_keys_and_outlives_destroy(workspace, world):
    path = take(workspace)
    workspace.store.remove()
    backup = opened(workspace, world)
    assert (backup.name, backup.copy.cluster_id, backup.copy.secrets) == (path.stem, CLUSTER_ID, SECRETS)
    assert path.stat().st_mode & 0o777 == 0o600


def test_only_old_automatic_backups_are_deleted(workspace):
    touch(
        workspace, "20250101-000000-00c0ffee-manual", *(f"202501{n}-000000-00c0ffee-automatic" for n in range(10, 20))
    )
    take(workspace, "automatic")
    assert [name[:8] for name in workspace.store.backup_shelves()[0].names()][:2] == ["20250101", "20250111"]


def test_the_default_is_neither_another_clusters_nor_the_one_before_a_restore(workspace, world):
    path = take(workspace)
    touch(workspace, "29990101-000000-00c0ffee-before-restore", "29990101-000000-11111111-manual")
    assert opened(workspace, world).name == path.stem


def test_a_damaged_copy_gives_way_to_the_one_in_the_bucket(workspace, world, s3):
    workspace.backups = Backups.model_validate(s3.settings(**PASSPHRASE))
    take(workspace).write_bytes(b"spoilt")
    assert opened(workspace, world).sealed


def test_with_a_passphrase_a_plain_backup_is_restored_only_by_name(workspace, world, s3):
    path = take(workspace)
    workspace.backups = Backups.model_validate(PASSPHRASE)
    with pytest.raises(InputError, match="is not encrypted"):
        opened(workspace, world)
    assert opened(workspace, world, path.stem).name == path.stem


def test_a_bucket_that_is_gone_stops_no_repair_and_hides_no_newer_backup(workspace, world, s3):
    workspace.backups = Backups.model_validate(s3.settings(url="s3://no-such-bucket", **PASSPHRASE))
    path = take(workspace, "automatic")
    assert workspace.warnings[0].startswith(f"The backup is only in {path}.")
    with pytest.raises(KubewrightError, match="The backup is only in"):
        take(workspace)
    with pytest.raises(KubewrightError, match="name a backup that is elsewhere"):
        opened(workspace, world)
    assert opened(workspace, world, path.stem).name == path.stem


def test_backups_that_move_with_the_store_get_its_passphrase(workspace, world, s3):
    name, beside = take(workspace).name, workspace.store.beside
    (beside / "kubewright.yaml").write_text(to_yaml(world.document | {"store": s3.settings(**PASSPHRASE)}))
    cluster = open_cluster(beside / "kubewright.yaml")
    assert cluster.move_store().startswith("s3://")
    for shelf in Store(beside, "c", cluster.spec.store).backup_shelves():
        assert SECRETS["join-token"].encode() not in shelf.read(name)
    assert cluster.output("join-token") == SECRETS["join-token"]


def test_status_tells_of_a_failed_or_overdue_schedule(workspace, world):
    world.document["backups"] = {"schedule": "0 * * * *"}
    sections = {"backups": "20250101-000000-00c0ffee-scheduled.tar", "backup_failure": "The disk is full."}
    world.hosts["c-control-1"] = replace(world.hosts["c-control-1"], sections=sections)
    seen = world.observe()
    status = assess(world.spec, seen, Catalogue.of(workspace, seen), workspace.distribution)
    assert status.last_backup.isoformat() == "2025-01-01T00:00:00+00:00"
    assert status.warnings[0] == "The last scheduled backup on c-control-1 failed: The disk is full."
    assert status.warnings[1].startswith("There is no backup since the one that was due at")


def test_a_schedule_comes_and_goes_on_control_planes_only():
    world = built(local(1, work=1))
    world.document["backups"] = {"schedule": "@daily"}
    assert ids(world.apply()) == {"configure:c-control-1"}
    del world.document["backups"]
    assert ids(world.plan()) == {"unschedule:c-control-1"}


def test_the_environments_key_is_taken_once_and_only_if_it_lasts(workspace, world, monkeypatch):
    def supplies():
        return asyncio.run(gather_supplies(workspace, world.spec, world.observe(), "kubewright.yaml"))

    world.document["backups"] = {"schedule": "@daily", "url": "s3://shop-backups"}
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"):
        monkeypatch.setenv(f"AWS_{name}", "ana's")
    with pytest.raises(InputError, match="need a lasting key"):
        supplies()
    monkeypatch.delenv("AWS_SESSION_TOKEN")
    assert "$AWS_ACCESS_KEY_ID" in supplies().warnings[0]
    workspace.store.save_secrets(supplies().secrets)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "bo's")
    assert (supplies().backup_secrets["access_key"], supplies().warnings) == ("ana's", ())
