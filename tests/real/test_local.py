"""Three control planes and two workers on `local`, made by kubewright as installed from a wheel.

The tests share the cluster and run in this order: the later ones break it.
"""

import base64
import json
import os
import stat

import pexpect
import pytest

from tests.rig import site
from tests.rig.commands import eventually, run

AWKWARD = """it's "$(reboot)" `x` \\n é\nsecond line"""


@pytest.fixture(scope="module")
def cluster(local_project, installed):
    pools = {
        "control": {"role": "control-plane", "count": 3},
        "work": {"count": 1, "labels": {"node-role.kubernetes.io/worker": "", "release": "1.30"}},
        "db": {
            "count": 1,
            "ssh": {"user": "admin", "port": 2222},
            "annotations": {"example.com/note": AWKWARD},
            "taints": ["dedicated=db:NoSchedule"],
            "kubernetes": {"config": {"KubeletConfiguration": {"maxPods": 33}}},
        },
    }
    kubernetes = {
        "registries": {"registry.outside.test:5000": {"mirrors": ["http://registry.outside.test:5000"]}},
        "config": {"ClusterConfiguration": {"apiServer": {"extraArgs": [{"name": "event-ttl", "value": "2h"}]}}},
    }
    with local_project(pools, installed["wheel"], kubernetes=kubernetes) as project:
        # As on a machine with Docker: packets between the machines must get through all the same.
        run("iptables", "--policy", "FORWARD", "DROP")
        project.planned = project.json("plan", "--check", status=4)[0]["steps"]
        assert not (project.folder / ".kubewright").exists()
        project.ran = project.apply()
        yield project
    assert "kubewright" not in run("iptables", "--list-rules", "FORWARD")
    run("iptables", "--policy", "FORWARD", "ACCEPT")


def test_apply_runs_the_planned_steps_and_ends_with_ready_nodes(cluster):
    assert list(cluster.ran) == [step["id"] for step in cluster.planned]
    names = [f"{cluster.name}-{node}" for node in ("control-1", "control-2", "control-3", "db-1", "work-1")]
    assert cluster.health(status=0) == dict.fromkeys(names, "ready")
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in cluster.nodes().values()} == {"v1.34.3"}


def test_a_pod_reaches_services_by_name_on_another_node_and_on_its_own(cluster):
    cluster.serve("far", f"{cluster.name}-db-1")
    cluster.serve("near", f"{cluster.name}-work-1")
    cluster.pod("client", f"{cluster.name}-work-1")
    assert cluster.fetch("client", "far.default.svc.cluster.local") == "hello from far"
    assert cluster.fetch("client", "near.default.svc.cluster.local") == "hello from near"


def test_pods_pull_resolve_and_reach_outside(cluster):
    cluster.pod("pulled", f"{cluster.name}-work-1", image="registry.outside.test:5000/busybox:1")
    assert cluster.fetch("pulled", "www.outside.test") == "hello from outside"
    assert site.NEIGHBOUR in cluster.kubectl("exec", "pulled", "--", "nslookup", "-type=a", "www.outside.test")


def test_cluster_dns_survives_one_node(cluster):
    pods = cluster.get("pods", "-n", "kube-system", "-l", "k8s-app=kube-dns")["items"]
    assert len({pod["spec"]["nodeName"] for pod in pods}) == 2


def test_labels_annotations_and_taints_reach_the_nodes(cluster):
    nodes = {name.removeprefix(f"{cluster.name}-"): node for name, node in cluster.nodes().items()}
    wanted = {"node-role.kubernetes.io/worker": "", "release": "1.30", "kubewright-pool": "work"}
    assert wanted.items() <= nodes["work-1"]["metadata"]["labels"].items()
    assert nodes["db-1"]["metadata"]["annotations"]["example.com/note"] == AWKWARD
    assert nodes["db-1"]["spec"]["taints"] == [{"key": "dedicated", "value": "db", "effect": "NoSchedule"}]
    assert [taint["key"] for taint in nodes["control-2"]["spec"]["taints"]] == ["node-role.kubernetes.io/control-plane"]
    assert "taints" not in nodes["work-1"]["spec"]


def test_pass_through_settings_take_effect(cluster):
    pods = {name: node["status"]["capacity"]["pods"] for name, node in cluster.nodes().items()}
    assert (pods[f"{cluster.name}-db-1"], pods[f"{cluster.name}-work-1"]) == ("33", "110")
    server = cluster.get("pod", "-n", "kube-system", f"kube-apiserver-{cluster.name}-control-3")
    assert "--event-ttl=2h" in server["spec"]["containers"][0]["command"]
    assert "initial-cluster" not in cluster.kubectl(
        "get", "-n", "kube-system", "configmap/kubeadm-config", "-o", "yaml"
    )


def test_secrets_are_encrypted_in_etcd(cluster):
    cluster.kubectl("create", "secret", "generic", "probe", "--from-literal=password=plain-marker")
    tls = [
        f"--{flag}=/etc/kubernetes/pki/etcd/{name}"
        for flag, name in (("cacert", "ca.crt"), ("cert", "peer.crt"), ("key", "peer.key"))
    ]
    etcdctl = ("exec", "-n", "kube-system", f"etcd-{cluster.name}-control-2", "--", "etcdctl", *tls, "-w", "json")
    stored = base64.b64decode(
        json.loads(cluster.kubectl(*etcdctl, "get", "/registry/secrets/default/probe"))["kvs"][0]["value"]
    )
    assert stored.startswith(b"k8s:enc:secretbox:v1:")
    assert b"plain-marker" not in stored
    assert len(json.loads(cluster.kubectl(*etcdctl, "member", "list"))["members"]) == 3


def test_f03_no_secret_is_in_the_log_and_the_store_is_private(cluster):
    store = cluster.folder / ".kubewright"
    secrets = json.loads((store / "clusters" / cluster.name / "secrets.json").read_text())["entries"]
    log = "".join(path.read_text() for path in store.glob("logs/*/*.log"))
    assert "[kubelet-start]" in log
    for name in ("join-token", "encryption-key", "ca.key", "ssh-private-key"):
        assert secrets[name].splitlines()[-2:][0] not in log
    assert {stat.S_IMODE(path.stat().st_mode) for path in (store, *store.rglob("*"))} == {0o600, 0o700}
    assert secrets["join-token"] not in cluster.run("output").stdout
    assert cluster.run("output", "join-token").stdout == secrets["join-token"] + "\n"


def test_ssh_runs_a_command_or_a_shell(cluster):
    assert cluster.run("ssh", "db-1", "--", "echo $USER ${SSH_CONNECTION##* }").stdout == "admin 2222\n"
    assert cluster.run("ssh", "work-1", "--", "printf", "%s|", "a b", "$HOME").stdout == "a b|$HOME|"
    cluster.run("ssh", "work-1", "--", "exit 7", status=7)
    shell = pexpect.spawn(str(cluster.program), ["ssh", "control-1"], cwd=cluster.folder, encoding="utf-8")
    shell.expect(f"root@{cluster.name}-control-1")
    shell.sendline("tty; exit 5")
    shell.expect("/dev/pts/")
    shell.expect(pexpect.EOF)
    assert shell.wait() == 5


def test_the_merged_kubeconfig_works(cluster, home):
    cluster.run("kubeconfig", "--merge")
    assert f"{cluster.name}-db-1" in cluster.kubectl(f"--kubeconfig={home}/.kube/config", "get", "nodes")


def fingerprint(cluster):
    """Changes when a container, a unit, a pod's container, a file of ours or a Node's settings do."""
    script = "find /etc/kube* /etc/containerd /etc/systemd -printf '%p %T@\\n'; ctr -n k8s.io tasks ls | sort"
    script += "; systemctl show -p InvocationID kubelet containerd 'kubewright-*' | sort"
    hosts = {name: run("podman", "exec", name, "sh", "-c", script) for name in cluster.nodes()}
    nodes = [
        (node["metadata"]["labels"], node["metadata"]["annotations"], node["spec"]) for node in cluster.nodes().values()
    ]
    store = {path: path.stat().st_mtime_ns for path in (cluster.folder / ".kubewright/clusters").rglob("*")}
    return hosts, nodes, store, run("podman", "ps", "--format={{.ID}} {{.StartedAt}}")


def test_a_second_apply_has_no_steps_and_changes_nothing(cluster):
    before = fingerprint(cluster)
    assert cluster.run("apply").stdout == f"{cluster.name}: no steps.\n"
    assert cluster.apply() == {}
    assert fingerprint(cluster) == before


def test_another_folder_with_the_same_name_cannot_touch_the_cluster(cluster, tmp_path):
    (tmp_path / "copy.yaml").write_bytes((cluster.folder / "kubewright.yaml").read_bytes())
    for command in ("apply", "destroy"):
        assert (
            "this store does not know" in cluster.run(command, "--yes", "-f", tmp_path / "copy.yaml", status=3).stderr
        )


def test_drift_and_changed_marks_are_mended(cluster):
    work, db = f"{cluster.name}-work-1", f"{cluster.name}-db-1"
    run("podman", "exec", work, "sh", "-c", "ip route flush proto 199; echo >>/etc/kubewright/haproxy.cfg")
    cluster.kubectl("label", "node", work, "by-hand=kept")
    cluster.kubectl("taint", "node", db, "by-hand:PreferNoSchedule")
    del cluster.document["pools"]["work"]["labels"]["release"]
    cluster.document["pools"]["db"]["taints"] = ["dedicated=sql:NoSchedule"]
    cluster.save()
    assert set(cluster.apply()) == {f"configure:{work}", f"ready:{work}", f"mark:{work}", f"mark:{db}"}
    nodes = cluster.nodes()
    assert nodes[work]["metadata"]["labels"].keys() & {"by-hand", "release"} == {"by-hand"}
    assert {(t["key"], t.get("value")) for t in nodes[db]["spec"]["taints"]} == {
        ("by-hand", None),
        ("dedicated", "sql"),
    }
    assert cluster.fetch("client", "far.default.svc.cluster.local") == "hello from far"


def test_a_worker_is_added_on_a_terminal_while_a_second_run_is_refused(cluster):
    cluster.document["pools"]["work"]["count"] = 2
    cluster.save()
    assert "--yes" in cluster.run("apply", status=3).stderr
    environment = os.environ | {"TERM": "xterm"}
    terminal = pexpect.spawn(
        str(cluster.program), ["apply"], cwd=cluster.folder, env=environment, encoding="utf-8", timeout=300
    )
    terminal.expect(r"Apply this to \w+\? \[y/N\]")
    assert f"(apply, process {terminal.pid}) since 20" in cluster.run("apply", "--yes", status=3).stderr
    terminal.sendline("y")
    terminal.expect("━")
    terminal.expect("kubeconfig --merge")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0
    cluster.pod("newcomer", f"{cluster.name}-work-2")
    assert cluster.fetch("newcomer", "far.default.svc.cluster.local") == "hello from far"


def test_with_the_first_control_plane_killed_the_kubeconfig_writes_and_status_names_it(cluster):
    first = f"{cluster.name}-control-1"
    run("podman", "kill", first)
    eventually(lambda: cluster.kubectl("annotate", "--overwrite", "service", "far", "written=after-kill"))
    assert cluster.get("service", "far")["metadata"]["annotations"]["written"] == "after-kill"
    assert {name: health for name, health in cluster.health(status=1).items() if health != "ready"} == {
        first: "stopped"
    }
    assert f"{first}: Its machine is stopped" in cluster.run("status", status=1).stdout


def test_apply_starts_the_killed_control_plane_again(cluster):
    steps = cluster.apply()
    assert {step["node"] for step in steps.values()} == {None, f"{cluster.name}-control-1"}
    assert set(cluster.health(status=0).values()) == {"ready"}
