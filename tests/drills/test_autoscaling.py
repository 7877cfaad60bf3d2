"""A real kubeadm node sets itself up from the cluster's Secret. The tests play the autoscaler, and run in order."""

import base64
import json
import socket
import subprocess
import sys

import pytest

from tests.rig import plain_hosts
from tests.rig.commands import eventually, run
from tests.simulated.hetzner.cloud import document

METADATA, PORT = "169.254.169.254", 8169
WEB = {
    "machine": "cx23",
    "location": "fsn1",
    "autoscale": {"max": 2},
    "labels": {"tier": "web"},
    "annotations": {"note": "it's $(text)"},
    "taints": ["dedicated=web:NoSchedule"],
    "ssh": {"port": 2200},
    "os": {"after_install": ["echo after >>/root/ran"]},
}
# No image of the autoscaler is in the tests' registry, so the file says that it is the user's own.
ADDONS = {"cluster-autoscaler": False}


def published(project):
    return {
        key: base64.b64decode(x).decode()
        for key, x in project.get("-n", "kube-system", "secret", "kubewright-autoscaler")["data"].items()
    }


def scale_up(project):
    ((group, config),) = json.loads((settings := published(project))["config.json"])["nodeConfigs"].items()
    (network,), (firewall,) = (project.simulator.all()[kind] for kind in ("networks", "firewalls"))
    return project.simulator.add_autoscaled_server(
        group,
        image=config["imagesForArch"]["amd64"],
        user_data=config["cloudInit"],
        ssh_keys=[settings["ssh-key"]],
        networks=[network["id"]],
        firewalls=[{"firewall": firewall["id"]}],
    )


def on(server, script):
    return run("podman", "exec", f"cloud-{server['name']}", "bash", "-ec", script)


def wait_until_ready(project, server):
    try:
        eventually(lambda: on(server, "cat /root/ran") and project.health(status=0)[server["name"]] == "ready", 150)
    except AssertionError:
        pytest.fail(on(server, "tail /var/log/cloud-init-output.log; journalctl -n 60 -u kubewright-set-up"))


def answer_to(project, pod):
    """The stand-in for flannel does not masquerade, so an answer needs a route back to the pod."""
    found = project.get("pod", pod)
    (server,) = (x for x in project.simulator.all()["servers"] if x["name"] == found["spec"]["nodeName"])
    run("ip", "route", "replace", found["status"]["podIP"], "via", server["public_net"]["ipv4"]["ip"])
    script = f"printf 'GET /userdata HTTP/1.0\\r\\n\\r\\n' | nc -w 2 {METADATA} {PORT} | tail -n 1"
    return project.kubectl("exec", pod, "--", "sh", "-c", script)


@pytest.fixture(scope="module")
def metadata_service(site, tmp_path_factory):
    """A stand-in, on the loopback of the tests' own network namespace."""
    assert run("ip", "route", "show", "default") == "", "the tests must have no route out"
    (folder := tmp_path_factory.mktemp("metadata")).joinpath("userdata").write_text("the user data")
    run("ip", "address", "add", f"{METADATA}/32", "dev", "lo")
    command = (sys.executable, "-m", "http.server", str(PORT), "--bind", METADATA, "--directory", folder)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        yield
        server.kill()
    run("ip", "address", "delete", f"{METADATA}/32", "dev", "lo")


@pytest.fixture(scope="module")
def cluster(hetzner_project, metadata_service):
    with hetzner_project(document(pools={"web": WEB}, addons=ADDONS)) as project:
        project.apply()
        project.first = scale_up(project)
        wait_until_ready(project, project.first)
        yield project
        project.destroy()
        assert not any(project.simulator.all().values())


def test_it_joins_with_the_pools_settings_and_apply_leaves_it_alone(cluster):
    node, public = cluster.nodes()[cluster.first["name"]], cluster.first["public_net"]["ipv4"]["ip"]
    assert (node["metadata"]["labels"]["tier"], node["metadata"]["annotations"]["note"]) == ("web", "it's $(text)")
    assert {"key": "dedicated", "value": "web", "effect": "NoSchedule"} in node["spec"]["taints"]
    assert node["status"]["addresses"][0]["address"].startswith("10.0.0.")
    with socket.create_connection((public, 2200), 5) as connection:
        assert connection.recv(4) == b"SSH-"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((public, 22), 5)
    cluster.run("plan", "--check")


def test_only_root_on_the_host_reaches_the_metadata_service(cluster):
    cluster.pod("unguarded", "shop-control-1", image=plain_hosts.BUSYBOX)
    cluster.pod("guarded", cluster.first["name"], image=plain_hosts.BUSYBOX)
    assert (answer_to(cluster, "unguarded"), answer_to(cluster, "guarded")) == ("the user data", "")
    ask = f"curl -sm 3 http://{METADATA}:{PORT}/userdata"
    assert on(cluster.first, f"{ask}; setpriv --reuid 1000 {ask} || echo , denied") == "the user data, denied\n"


def test_rotation_ends_the_old_token_and_the_node_survives_it_and_a_reboot_still_guarded(cluster):
    def token():
        (secret,) = cluster.get(
            "-n", "kube-system", "secrets", "-l", "kubewright-autoscaler", "--field-selector=type!=Opaque"
        )["items"]
        return ".".join(base64.b64decode(secret["data"][key]).decode() for key in ("token-id", "token-secret"))

    def status_with(text, path):
        url = cluster.run("output", "api-url").stdout.strip() + path
        return run("curl", "-sko/dev/null", "-w%{http_code}", f"-HAuthorization: Bearer {text}", url)

    old, settings = token(), "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
    assert (status_with(old, settings), status_with(old, "/api/v1/secrets")) == ("200", "403")
    ran = cluster.run("rotate-token", "--yes")
    assert token().partition(".")[2] not in ran.stdout + ran.stderr
    eventually(lambda: status_with(old, settings) == "401")
    run("podman", "restart", "--time=0", f"cloud-{cluster.first['name']}")
    cluster.pod("rebooted", cluster.first["name"], image=plain_hosts.BUSYBOX)
    assert (answer_to(cluster, "rebooted"), on(cluster.first, "cat /root/ran")) == ("", "after\n")
    wait_until_ready(cluster, scale_up(cluster))
    cluster.run("plan", "--check")


def test_removing_the_pool_removes_its_servers_nodes_and_token(cluster):
    cluster.kubectl("delete", "pods", "--all")
    del cluster.document["pools"]["web"]
    cluster.save()
    cluster.apply("--allow", "remove-pool")
    assert list(cluster.nodes()) == [x["name"] for x in cluster.simulator.all()["servers"]] == ["shop-control-1"]
    assert cluster.get("-n", "kube-system", "secrets", "-l", "kubewright-autoscaler")["items"] == []
    cluster.run("plan", "--check")
