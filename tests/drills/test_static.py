"""Hosts of the user's own are upgraded, gain control planes, and are restored onto others. The tests run in order."""

import copy
import shutil

import pytest

from tests.rig import build, plain_hosts
from tests.rig.checks import assert_settled, members, write_marker
from tests.rig.commands import Project, run

HOSTS = {name: (f"203.0.113.{31 + number}", "admin", 22) for number, name in enumerate(("a", "b", "c", "d"))}


def use(project, planes, workers):
    def hosts(names):
        return {name: {"address": HOSTS[name][0]} for name in names}

    project.document["pools"] = {
        "control": {"role": "control-plane", "hosts": hosts(planes)},
        "work": {"hosts": hosts(workers)},
    }
    project.save()
    (project.folder / "kubeconfig").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def rack(site, older_release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rack")
    with plain_hosts.running(folder, HOSTS) as key:
        document = {
            "version": 1,
            "name": "rack",
            "kubernetes": copy.deepcopy(plain_hosts.KUBERNETES) | {"version": older_release},
            "providers": {"own": {"type": "static"}},
            "network": {"plugin": "routes"},
            "ssh": {"user": "admin", "private_key": {"file": key.name}},
        }
        use(project := Project(folder, document), "a", "b")
        project.name = "rack"
        project.apply()
        write_marker(project)
        yield project


def test_an_upgrade_downloads_the_release_and_keeps_the_nodes(rack):
    before = {name: node["metadata"]["uid"] for name, node in rack.nodes().items()}
    rack.document["kubernetes"]["version"] = "1.34"
    rack.save()
    rack.apply()
    assert {name: node["metadata"]["uid"] for name, node in rack.nodes().items()} == before
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in rack.nodes().values()} == {f"v{build.VERSION}"}
    assert_settled(rack)


def test_the_only_control_plane_moves_to_another_host(rack):
    use(rack, "c", "b")
    rack.apply()
    assert members(rack) == ["c"]
    assert_settled(rack)


def test_f18_all_new_hosts_take_a_backup_with_no_store(rack, tmp_path):
    backup = shutil.copy(rack.json("backup", "--verify")["file"], tmp_path)
    run("podman", "kill", "plain-b", "plain-c")
    shutil.rmtree(rack.folder / ".kubewright")
    use(rack, "d", "a")
    assert "--allow forget-host" in rack.run("restore", backup, "--yes", status=3).stderr
    rack.run("restore", backup, "--yes", "--allow", "forget-host")
    (rack.folder / "kubeconfig").write_text(rack.run("kubeconfig").stdout)
    assert sorted(rack.nodes()) == ["a", "d"]
    assert_settled(rack)
