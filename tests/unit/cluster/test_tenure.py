import time

import pytest

from kubewright.cluster.tenure import Tenure
from kubewright.errors import RefusedError
from kubewright.hosts import lease, store_copy
from kubewright.store.records import Edition
from kubewright.store.store import Store
from tests.unit.cluster.world import CLUSTER_ID, SECRETS, built, static
from tests.unit.hosts.conftest import lab  # noqa: F401


@pytest.fixture
def tenure(lab, monkeypatch):  # noqa: F811
    """Of a cluster whose one control plane is a stand-in."""
    for module, name, value in (
        (lease, "PATH", lab.folder / "lease"),
        (store_copy, "STATE", lab.folder),
        (store_copy, "PATH", lab.folder / "store.json"),
        (store_copy, "_EDITION", lab.folder / "edition"),
        (store_copy, "FACTS", f"section edition; cat {lab.folder}/edition"),
    ):
        monkeypatch.setattr(module, name, str(value))
    (lab.folder / "owner").write_text(f"{CLUSTER_ID} c cp1\n")
    store = Store(lab.folder, "c")
    store.save_secrets(SECRETS)
    store.save_record(built(static(1, 0)).record)
    lab.run(lab.connections.open(lab.target(lab.host().port, "cp1")))
    with store.lock("apply") as lock:
        tenure = Tenure(store, lock, lab.connections, mirrors=True)
        tenure.lab = lab
        lab.run(tenure.take(["cp1"]))
        yield tenure
        lab.run(tenure.end())


def test_each_change_of_the_store_is_a_new_edition_on_the_control_plane(tenure):
    run, path = tenure.lab.run, tenure.lab.folder / "store.json"
    for number, keys in ((1, {}), (1, {}), (2, {"cp1": "key"})):
        tenure.store.save_host_keys(keys)
        run(tenure.mirror())
        assert store_copy.parse(path.read_text(), "cp1") == tenure.store.copy()
        assert tenure.store.edition().number == number
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_host_of_another_cluster_gets_no_keys(tenure):
    (tenure.lab.folder / "owner").write_text(f"{'1' * 16} c cp1\n")
    tenure.lab.run(tenure.mirror())
    assert not (tenure.lab.folder / "store.json").exists()


def test_a_stale_store_stops_the_run_and_overwrites_nothing(tenure):
    (tenure.lab.folder / "edition").write_text(Edition(number=9, digest="theirs").model_dump_json())
    tenure.lab.run(tenure.mirror())
    with pytest.raises(RefusedError, match="cp1 has a newer copy"):
        tenure.lab.run(tenure.confirm())
    assert not (tenure.lab.folder / "store.json").exists()
    assert tenure.store.edition().number == 0


def test_after_a_sleep_no_step_starts_until_a_control_plane_has_renewed_the_lease(tenure, monkeypatch):
    tenure.lab.run(tenure.lab.hosts[0].stop())
    monkeypatch.setattr(lease, "SECONDS", 0)
    tenure._confirmed = time.time() - 3600
    with pytest.raises(RefusedError, match="cannot reach the control planes"):
        tenure.lab.run(tenure.confirm())
