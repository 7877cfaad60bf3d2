"""A running cluster is changed. Each class shares one cluster, and its tests run in order."""

import json
import signal
import threading
import time

import pytest

from tests.rig.commands import BUSYBOX, eventually, run


def edit(project, pool, **settings):
    project.document["pools"][pool] |= settings
    project.save()


def members(project):
    node = min(
        project.get("pods", "-n", "kube-system", "-l", "component=etcd")["items"],
        key=lambda pod: pod["metadata"]["name"],
    )
    tls = [
        f"--{flag}=/etc/kubernetes/pki/etcd/{name}"
        for flag, name in (("cacert", "ca.crt"), ("cert", "peer.crt"), ("key", "peer.key"))
    ]
    listed = project.kubectl(
        "exec", "-n", "kube-system", node["metadata"]["name"], "--", "etcdctl", *tls, "-w", "json", "member", "list"
    )
    return sorted(member["name"].removeprefix(f"{project.name}-") for member in json.loads(listed)["members"])


def write_marker(project):
    project.kubectl("create", "secret", "generic", "marker", "--from-literal=written=before")
    project.identity = project.get("namespace", "kube-system")["metadata"]["uid"]


def assert_settled(project):
    assert eventually(lambda: project.get("secret", "marker"))["data"] == {"written": "YmVmb3Jl"}
    assert project.get("namespace", "kube-system")["metadata"]["uid"] == project.identity
    project.run("plan", "--check")


def deploy(project, name, replicas, budget):
    script = "trap 'sleep 4; exit' TERM; echo hello >/tmp/index.html; httpd -h /tmp; sleep 100000 & wait"
    container = {
        "name": name,
        "image": BUSYBOX,
        "command": ["sh", "-c", script],
        "readinessProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 1},
    }
    labels = {"app": name}
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
    }
    project.kubectl(
        "apply",
        "-f",
        "-",
        input=json.dumps({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}),
    )
    project.kubectl(
        "create", "poddisruptionbudget", f"keep-{name}", f"--selector=app={name}", f"--min-available={budget}"
    )
    project.kubectl("rollout", "status", f"deployment/{name}", "--timeout=120s")


class TestFromOne:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(local_project):
        pools = {"control": {"role": "control-plane", "count": 1}, "work": {"count": 1}}
        with local_project(pools, kubernetes={"drain_timeout": 15}) as project:
            project.apply()
            write_marker(project)
            yield project

    def test_the_ssh_port_user_and_key_change(self, cluster):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", cluster.folder / "key")
        edit(cluster, "work", ssh={"port": 2222, "user": "admin", "private_key": {"file": "key"}})
        assert list(cluster.apply()) == [f"login:{cluster.name}-work-1"]
        assert cluster.run("ssh", "work-1", "--", "echo $USER ${SSH_CONNECTION##* }").stdout == "admin 2222\n"
        assert (
            run(
                "podman",
                "exec",
                f"{cluster.name}-work-1",
                "sh",
                "-c",
                "ss -Hltn sport = 22; cat /root/.ssh/authorized_keys",
            )
            == ""
        )
        assert_settled(cluster)

    def test_f05_the_port_of_a_socket_activated_sshd_changes_and_survives_a_reboot(self, cluster):
        machine = f"{cluster.name}-control-1"
        run(
            "podman",
            "exec",
            machine,
            "sh",
            "-c",
            "systemctl disable --now ssh.service; systemctl enable --now ssh.socket",
        )
        edit(cluster, "control", ssh={"port": 2200})
        cluster.apply()
        assert run("podman", "exec", machine, "ss", "-Hltn", "sport", "=", "22") == ""
        run("podman", "stop", machine)
        cluster.apply()
        assert (
            cluster.run("ssh", "control-1", "--", "systemctl is-active ssh.socket; echo ${SSH_CONNECTION##* }").stdout
            == "active\n2200\n"
        )

    def test_settings_and_certificate_names_change_in_place(self, cluster):
        server = {"extraArgs": [{"name": "event-ttl", "value": "2h"}], "certSANs": ["k8s.example.com"]}
        cluster.document["kubernetes"]["config"] = {"ClusterConfiguration": {"apiServer": server}}
        edit(cluster, "work", kubernetes={"config": {"KubeletConfiguration": {"maxPods": 44}}})
        cluster.apply()
        pod = cluster.get("pod", "-n", "kube-system", f"kube-apiserver-{cluster.name}-control-1")
        assert "--event-ttl=2h" in pod["spec"]["containers"][0]["command"]
        assert cluster.kubectl("--tls-server-name=k8s.example.com", "get", "--raw", "/readyz") == "ok"
        eventually(lambda: cluster.nodes()[f"{cluster.name}-work-1"]["status"]["capacity"]["pods"] == "44")
        assert_settled(cluster)

    def test_f13_a_blocked_drain_names_the_pod_and_the_budget_and_keeps_the_machine(self, cluster):
        deploy(cluster, "lone", replicas=1, budget=1)
        edit(cluster, "work", count=0)
        error = cluster.run("apply", "--yes", status=1).stderr
        assert "The pod default/lone-" in error
        assert "disruption budget keep-lone" in error
        assert cluster.nodes()[f"{cluster.name}-work-1"]["spec"]["unschedulable"]
        cluster.apply("--allow", "disruption")
        assert list(cluster.nodes()) == [f"{cluster.name}-control-1"]
        assert run("podman", "volume", "ls", "-q", f"--filter=label=kubewright-node={cluster.name}-work-1") == ""
        cluster.kubectl("delete", "deployment", "lone")
        assert_settled(cluster)

    def test_control_planes_go_from_one_to_three_across_a_ctrl_c_with_no_restart(self, cluster):
        tasks = ("podman", "exec", f"{cluster.name}-control-1", "sh", "-c", "pgrep -x 'etcd|kube-apiserver|kubelet'")
        before = run(*tasks)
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
        assert run(*tasks) == before
        assert_settled(cluster)

    def test_f11_control_planes_go_back_to_one(self, cluster):
        edit(cluster, "control", count=1)
        cluster.apply()
        assert members(cluster) == ["control-1"]
        assert_settled(cluster)


class TestFromThree:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(local_project):
        pools = {"control": {"role": "control-plane", "count": 3}, "work": {"count": 2}}
        with local_project(pools, kubernetes={"version": "1.33.4"}) as project:
            project.apply()
            write_marker(project)
            yield project

    def test_f10_f12_a_deleted_first_control_plane_is_made_again(self, cluster):
        run("podman", "rm", "--force", "--time=0", f"{cluster.name}-control-1")
        eventually(lambda: cluster.kubectl("annotate", "--overwrite", "secret", "marker", "one=down"))
        cluster.apply()
        assert members(cluster) == ["control-1", "control-2", "control-3"]
        assert_settled(cluster)

    def test_an_upgrade_keeps_the_machines_the_nodes_and_the_service(self, cluster):
        def identities():
            uids = {name: node["metadata"]["uid"] for name, node in cluster.nodes().items()}
            return uids, run("podman", "ps", "--format={{.ID}} {{.StartedAt}}")

        deploy(cluster, "web", replicas=2, budget=1)
        cluster.kubectl("expose", "deployment", "web", "--port=80")
        service = cluster.get("service", "web")["spec"]["clusterIP"]
        probes = {
            "API": lambda: cluster.kubectl("--request-timeout=3s", "get", "--raw", "/api/v1/namespaces/default"),
            "service": lambda: run("podman", "exec", f"{cluster.name}-control-1", "curl", "-fsS", "-m2", service),
        }
        eventually(probes["service"])
        before, ended, gaps = identities(), threading.Event(), dict.fromkeys(probes, 0.0)

        def poll(name):
            """A gap runs from the start of a failed request to the end of the next one that succeeds."""
            failing_since = None
            for _ in range(3000):
                start = time.monotonic()
                try:
                    probes[name]()
                except AssertionError:
                    failing_since = failing_since or start
                    gaps[name] = max(gaps[name], time.monotonic() - failing_since)
                else:
                    gaps[name] = max(gaps[name], time.monotonic() - failing_since if failing_since else 0)
                    failing_since = None
                if ended.wait(0 if failing_since else 1):
                    return

        pollers = [threading.Thread(target=poll, args=(name,)) for name in probes]
        for poller in pollers:
            poller.start()
        cluster.document["kubernetes"]["version"] = "1.34.3"
        cluster.save()
        try:
            cluster.apply()
        finally:
            ended.set()
        for poller in pollers:
            poller.join()
        print(f"Longest gaps, in seconds: {gaps}")
        assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in cluster.nodes().values()} == {"v1.34.3"}
        assert json.loads(cluster.kubectl("version", "-o", "json"))["serverVersion"]["gitVersion"] == "v1.34.3"
        assert identities() == before
        assert max(gaps.values()) < 15
        assert_settled(cluster)

    def test_a_restore_after_two_of_three_are_gone(self, cluster):
        cluster.run("backup")
        cluster.kubectl("create", "configmap", "after-the-backup")
        revision = int(cluster.get("configmap", "after-the-backup")["metadata"]["resourceVersion"])
        run("podman", "rm", "--force", "--time=0", f"{cluster.name}-control-1", f"{cluster.name}-control-2")
        assert "kubewright restore" in cluster.run("apply", "--yes", status=3).stderr
        cluster.run("restore", "--yes")
        assert members(cluster) == ["control-1", "control-2", "control-3"]
        cluster.kubectl("create", "configmap", "after-the-backup")
        assert int(cluster.get("configmap", "after-the-backup")["metadata"]["resourceVersion"]) > revision + 10**8
        assert_settled(cluster)

    def test_a_worker_is_replaced_new_before_old(self, cluster):
        cluster.run("replace", "work-1", "--yes")
        assert sorted(name for name in cluster.nodes() if "work" in name) == [
            f"{cluster.name}-work-{n}" for n in (2, 3)
        ]
        assert_settled(cluster)
