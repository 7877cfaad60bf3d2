import asyncio
import threading

import pytest

from kubewright.errors import InputError, KubewrightError
from kubewright.providers.base import Inventory
from kubewright.providers.local import image, podman
from kubewright.providers.local.provider import LocalProvider
from kubewright.spec.model import ClusterSpec
from tests.rig.cgroups import Guard
from tests.unit.cluster.world import local


@pytest.mark.parametrize(
    ("system", "uid", "message"),
    [("darwin", 0, "Linux virtual machine"), ("linux", 1000, "under sudo"), ("linux", 0, "apt-get install podman")],
)
def test_what_is_missing_is_named_with_its_remedy(monkeypatch, system, uid, message):
    monkeypatch.setattr(podman, "sys", type("sys", (), {"platform": system}))
    monkeypatch.setattr(podman.os, "geteuid", lambda: uid)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(KubewrightError, match=message):
        asyncio.run(LocalProvider(2).observe("c"))


def test_the_network_avoids_what_is_in_use():
    spec = ClusterSpec.model_validate(local(1) | {"network": {"services": "10.89.2.0/24"}})
    placement = LocalProvider(2).place(spec, ["c-control-1"], None, Inventory(taken_ranges=("10.89.0.0/23",)))
    assert (placement.ranges, placement.balancer) == (("10.89.3.0/24",), "10.89.3.2")
    assert placement.addresses == {"c-control-1": ("10.89.3.3",)}


def test_a_range_from_the_file_that_is_in_use_is_refused():
    spec = ClusterSpec.model_validate(
        local(1) | {"providers": {"lab": {"type": "local", "network": {"range": "172.29.0.0/24"}}}}
    )
    with pytest.raises(KubewrightError, match=r"172\.29\.0\.0/24 is in use"):
        LocalProvider(2).place(spec, ["c-control-1"], None, Inventory(taken_ranges=("172.29.0.0/16",)))


def test_a_version_that_local_lacks_is_refused():
    with pytest.raises(InputError, match=r"1\.32, 1\.33, 1\.34"):
        LocalProvider(2).built_in_release("1.40")


def test_a_build_clears_what_a_killed_one_left_and_spares_one_with_another_prefix(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBEWRIGHT_CACHE", str(tmp_path))
    (tmp_path / "tests-work" / "left").mkdir(parents=True)

    async def side_by_side():
        # A build reports only when it has to wait.
        async with image.workshop(pytest.fail) as first:
            (first / "part").touch()
            async with image.workshop(pytest.fail, "tests-") as second:
                assert list(second.iterdir()) == []
            assert (first / "part").exists()

    asyncio.run(side_by_side())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lock", "tests-lock"]


@pytest.mark.parametrize(("name", "value"), [("cpu.shares", "2"), ("cpu.cfs_quota_us", "50000")])
def test_the_rig_stops_the_hosts_when_a_weight_or_quota_appears(tmp_path, name, value):
    stopped = threading.Event()
    (tmp_path / "cpu.shares").write_text("512")
    with Guard(tmp_path, stopped.set) as guard:
        (tmp_path / "draft").write_text(value)
        (tmp_path / "pod").mkdir()
        (tmp_path / "draft").rename(tmp_path / "pod" / name)
        assert stopped.wait(30)
    assert guard.found == {f"{tmp_path}/pod/{name} = {value}"}
