"""Longer changes to a running cluster. The tests share it and run in order."""

import signal

import pytest

from tests.rig import certificates
from tests.rig.checks import assert_settled, deploy, edit, machines, members, on, short, write_marker
from tests.rig.commands import eventually, run


@pytest.fixture(scope="module")
def cluster(local_project):
    pools = {"control": {"role": "control-plane", "count": 1}, "work": {"count": 2}}
    with local_project(pools, kubernetes={"drain_timeout": 30}) as project:
        project.apply()
        write_marker(project)
        yield project


def test_f05_the_port_of_a_socket_activated_sshd_changes_and_survives_a_reboot(cluster):
    on(cluster, "control-1", "systemctl disable --now ssh.service; systemctl enable --now ssh.socket")
    edit(cluster, "control", ssh={"port": 2200})
    cluster.apply()
    assert on(cluster, "control-1", "ss -Hltn sport = 22") == ""
    run("podman", "stop", f"{cluster.name}-control-1")
    cluster.apply()
    asked = cluster.run("ssh", "control-1", "--", "systemctl is-active ssh.socket; echo ${SSH_CONNECTION##* }")
    assert asked.stdout == "active\n2200\n"


def test_settings_and_certificate_names_change_in_place(cluster):
    server = {"extraArgs": [{"name": "event-ttl", "value": "2h"}], "certSANs": ["k8s.example.com"]}
    cluster.document["kubernetes"]["config"] = {"ClusterConfiguration": {"apiServer": server}}
    edit(cluster, "work", kubernetes={"config": {"KubeletConfiguration": {"maxPods": 44}}})
    cluster.apply()
    pod = ("pod", "-n", "kube-system", f"kube-apiserver-{cluster.name}-control-1")
    eventually(lambda: "--event-ttl=2h" in cluster.get(*pod)["spec"]["containers"][0]["command"])
    assert cluster.kubectl("--tls-server-name=k8s.example.com", "get", "--raw", "/readyz") == "ok"
    eventually(lambda: cluster.nodes()[f"{cluster.name}-work-1"]["status"]["capacity"]["pods"] == "44")
    assert_settled(cluster)


def test_f15_certificates_that_are_near_their_end_are_renewed_in_turn(cluster):
    certificates.age(cluster, "control-1", 20, certificates.CONTROL_PLANE)
    certificates.age(cluster, "work-1", 20, certificates.KUBELET_SERVING)
    certificates.age(cluster, "work-2", 20, certificates.KUBELET)
    name = cluster.name
    assert list(cluster.apply()) == [
        f"renew:{name}-control-1",
        f"renewed:{name}-control-1",
        f"renew-kubelet:{name}-work-1",
        f"renew-kubelet:{name}-work-2",
    ]
    assert cluster.json("status")[0]["warnings"] == []
    assert_settled(cluster)


def test_a_pool_is_replaced_a_machine_at_a_time_under_its_budget(cluster):
    deploy(cluster, "web", replicas=2, budget=1)
    cluster.run("replace", "work", "--yes")
    assert machines(cluster) == short(cluster, cluster.nodes()) == ["control-1", "work-3", "work-4"]
    cluster.kubectl("delete", "deployment", "web")
    assert_settled(cluster)


def test_f13_a_blocked_drain_names_the_pod_and_the_budget_and_keeps_the_machine(cluster):
    edit(cluster, "work", count=1)
    cluster.apply()
    deploy(cluster, "lone", replicas=1, budget=1)
    edit(cluster, "work", count=0)
    error = cluster.run("apply", "--yes", status=1).stderr
    assert "The pod default/lone-" in error
    assert "disruption budget keep-lone" in error
    assert cluster.nodes()[f"{cluster.name}-work-3"]["spec"]["unschedulable"]
    cluster.apply("--allow", "disruption")
    assert list(cluster.nodes()) == [f"{cluster.name}-control-1"]
    assert run("podman", "volume", "ls", "-q", f"--filter=label=kubewright-node={cluster.name}-work-3") == ""
    cluster.kubectl("delete", "deployment", "lone")
    assert_settled(cluster)


def test_control_planes_go_from_one_to_three_across_a_ctrl_c(cluster):
    edit(cluster, "control", count=3)
    with cluster.start("apply", "--yes") as process:
        assert any("control-2: join etcd" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "control-2: join etcd as a learner, then the control plane: done" in rest
    assert "control-3: join etcd as a learner, then the control plane: skipped" in rest
    cluster.apply()
    assert members(cluster) == ["control-1", "control-2", "control-3"]
    assert_settled(cluster)


@pytest.mark.parametrize("count", [5, 3, 1])
def test_f11_control_planes_go_to_five_and_back(cluster, count):
    edit(cluster, "control", count=count)
    cluster.apply()
    assert members(cluster) == machines(cluster) == [f"control-{number + 1}" for number in range(count)]
    assert_settled(cluster)
