"""A cluster that is born with one control plane, and has its store on disk. The tests share it and run in order."""

import copy
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.rig import certificates
from tests.rig.checks import assert_settled, delete_machines, edit, machines, members, on, short, write_marker
from tests.rig.commands import Project, eventually, run

PLANES = ["control-1", "control-2", "control-3"]


@pytest.fixture(scope="module")
def cluster(local_project):
    with local_project({"control": {"role": "control-plane", "count": 1}, "work": {"count": 1}}) as project:
        project.apply()
        write_marker(project)
        yield project


def processes(cluster):
    """A restart gives another id."""
    services = "systemctl show --value -p InvocationID containerd kubelet"
    ids = on(cluster, "control-1", f"{services}; pgrep -x 'etcd|kube-apiserver'") + on(cluster, "work-1", services)
    assert len(ids.split()) == 6
    return ids


def test_the_ssh_port_user_and_key_change(cluster):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", cluster.folder / "key")
    edit(cluster, "work", ssh={"port": 2222, "user": "admin", "private_key": {"file": "key"}})
    assert list(cluster.apply()) == [f"login:{cluster.name}-work-1"]
    assert cluster.run("ssh", "work-1", "--", "echo $USER ${SSH_CONNECTION##* }").stdout == "admin 2222\n"
    assert on(cluster, "work-1", "ss -Hltn sport = 22; cat /root/.ssh/authorized_keys") == ""
    assert_settled(cluster)


def test_a_worker_is_added_by_a_saved_plan_and_removed_from_a_stale_copy_of_the_folder(cluster, tmp_path):
    before = processes(cluster)
    edit(cluster, "work", count=2)
    stale = Project(shutil.copytree(cluster.folder, tmp_path / "copy"), copy.deepcopy(cluster.document))
    cluster.run("plan", "--out", "grow.plan")
    with cluster.start("apply", "grow.plan", "--yes") as process:
        assert any("create the machine" in line for line in process.stderr)
        assert f"(apply, process {process.pid})" in stale.run("apply", "--yes", status=3).stderr
        process.communicate(timeout=300)
    assert process.returncode == 0
    assert processes(cluster) == before
    assert short(cluster, cluster.nodes()) == ["control-1", "work-1", "work-2"]
    assert "no longer fits" in cluster.run("apply", "grow.plan", "--yes", status=3).stderr

    edit(stale, "work", count=1)
    assert {"adopt", f"erase:{cluster.name}-work-2"} <= stale.apply().keys()
    assert machines(cluster) == short(cluster, cluster.nodes()) == ["control-1", "work-1"]
    edit(cluster, "work", count=1)
    assert list(cluster.apply()) == ["adopt"]
    assert_settled(cluster)


def test_control_planes_go_from_one_to_three_with_no_restart(cluster):
    before = processes(cluster)
    edit(cluster, "control", count=3)
    cluster.apply()
    assert members(cluster) == PLANES
    assert processes(cluster) == before
    assert_settled(cluster)


def test_a_lost_store_is_not_built_over_and_comes_back_from_a_control_plane(cluster):
    shutil.rmtree(cluster.folder / ".kubewright")
    assert "kubewright recover" in cluster.run("apply", "--yes", status=3).stderr
    cluster.run("recover", "--yes")
    assert_settled(cluster)


def assert_certificates_last_a_year(cluster):
    expiries = [node["certificates_expire"] for node in eventually(lambda: cluster.json("status"))[0]["nodes"]]
    assert min(map(datetime.fromisoformat, expiries)) > datetime.now(UTC) + timedelta(days=360)


def test_f15_certificates_that_are_near_their_end_are_named_and_renewed(cluster):
    certificates.age(cluster, "control-2", 20, "/etc/kubernetes/pki/apiserver.crt")
    certificates.age(cluster, "work-1", 20, certificates.KUBELET)
    plane, date = f"{cluster.name}-control-2", f"{datetime.now(UTC) + timedelta(days=20):%Y-%m-%d}"
    assert f"On {plane}, apiserver.crt expires on {date}" in cluster.run("plan").stderr
    assert list(cluster.apply()) == [f"renew:{plane}", f"renewed:{plane}", f"renew-kubelet:{cluster.name}-work-1"]
    assert_certificates_last_a_year(cluster)
    assert_settled(cluster)


@pytest.mark.drill
def test_f15_certificates_that_have_all_expired_are_renewed_with_no_api(cluster):
    for node in PLANES:
        certificates.age(cluster, node, -1, certificates.CONTROL_PLANE, certificates.KUBECONFIGS, certificates.KUBELET)
    certificates.age(cluster, "work-1", -1, certificates.KUBELET)
    for node in PLANES:
        on(cluster, node, "pkill -KILL -x 'etcd|kube-apiserver'")
    assert "No control plane's API server answers." in cluster.json("status", status=1)[0]["problems"]
    cluster.apply()
    assert_certificates_last_a_year(cluster)
    assert_settled(cluster)


@pytest.mark.drill
def test_a_survivor_that_was_restarted_gives_back_every_write(cluster):
    cluster.run("backup")
    cluster.kubectl("create", "configmap", "after-the-backup")
    delete_machines(cluster, "control-1", "control-3")
    on(cluster, "control-2", "pkill -KILL -x etcd")
    assert "restore --from-survivor" in cluster.run("apply", "--yes", status=3).stderr
    edit(cluster, "control", count=1)
    cluster.run("restore", "--from-survivor", "--yes")
    assert members(cluster) == ["control-2"]
    assert cluster.get("configmap", "after-the-backup")
    assert short(cluster, cluster.nodes()) == ["control-2", "work-1"]
    assert_settled(cluster)
