"""A kubeadm cluster on the Hetzner simulator, whose servers are real hosts. The tests share it and run in order."""

import asyncio
import shutil
import socket

import pytest

from tests.rig import plain_hosts
from tests.rig.checks import assert_settled, edit, short, write_marker
from tests.rig.commands import run
from tests.simulated.hetzner.cloud import Cloud, document, pool

OS = {
    "harden_ssh": True,
    "before_install": ["! command -v kubelet", "echo before >>/root/ran"],
    "after_install": ["echo after >>/root/ran"],
}


def on(node, script):
    return run("podman", "exec", f"cloud-shop-{node}", "bash", "-ec", script)


@pytest.fixture(scope="module")
def cluster(hetzner_project):
    ssh = {"port": 2222, "user": "admin", "private_key": {"file": "key"}}
    with hetzner_project(document(pools={"work": pool()}, ssh=ssh, os=OS)) as project:
        with asyncio.Runner() as runner:
            Cloud(document() | {"name": "shop-2"}, simulator=project.simulator, runner=runner).apply()
        project.neighbour = project.simulator.all()
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", project.folder / "key")
        (project.planned,) = project.json("plan")
        project.ran = project.apply()
        write_marker(project)
        yield project


def test_apply_runs_the_planned_steps_at_the_planned_price_and_ends_with_ready_nodes(cluster):
    assert list(cluster.ran) == [step["id"] for step in cluster.planned["steps"]]
    assert cluster.health(status=0) == {"shop-control-1": "ready", "shop-work-1": "ready"}
    assert cluster.json("plan", "--check")[0]["price"]["now"] == cluster.planned["price"]["after"] > 0
    (balancer,) = cluster.simulator.all()["load_balancers"]
    assert cluster.run("output", "api-url").stdout == f"https://{balancer['public_net']['ipv4']['ip']}:6443\n"


def test_cloud_init_opened_the_custom_port_and_no_other(cluster):
    assert cluster.run("ssh", "work-1", "--", "echo $USER ${SSH_CONNECTION##* }").stdout == "admin 2222\n"
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((cluster.json("output", "public-addresses")["shop-work-1"], 22), 5)


def test_nodes_talk_over_the_private_network(cluster):
    assert {node["status"]["addresses"][0]["address"][:7] for node in cluster.nodes().values()} == {"10.0.0."}
    cluster.serve("web", "shop-control-1", plain_hosts.BUSYBOX)
    cluster.pod("client", "shop-work-1", image=plain_hosts.BUSYBOX)
    assert cluster.fetch("client", "web.default.svc.cluster.local") == "hello from web"


def test_the_systems_settings_take_effect_once_and_can_be_undone(cluster):
    assert (
        on("work-1", "cat /root/ran; sshd -T | grep allowagentforwarding") == "before\nafter\nallowagentforwarding no\n"
    )
    del cluster.document["os"]
    cluster.save()
    assert set(cluster.apply()) == {"undo:shop-control-1", "undo:shop-work-1"}
    assert on("work-1", "sshd -T | grep allowagentforwarding") == "allowagentforwarding yes\n"


def test_a_firewall_change_that_shuts_you_out_is_warned_of(cluster):
    cluster.document["ssh"]["allow"] = ["198.51.100.0/24"]
    cluster.save()
    warning = cluster.run("plan").stderr
    del cluster.document["ssh"]["allow"]
    cluster.save()
    assert "You come from 203.0.113.1, which ssh.allow does not let in" in warning


def test_workers_go_up_and_down(cluster):
    for count, names in ((2, ["control-1", "work-1", "work-2"]), (1, ["control-1", "work-1"])):
        edit(cluster, "work", count=count)
        cluster.apply()
        servers = [x["name"] for x in cluster.simulator.all()["servers"] if x["labels"]["kubewright-cluster"] == "shop"]
        assert short(cluster, cluster.nodes()) == short(cluster, servers) == names
    assert_settled(cluster)


def test_a_lost_store_comes_back(cluster):
    shutil.rmtree(cluster.folder / ".kubewright")
    assert "kubewright recover" in cluster.run("apply", "--yes", status=3).stderr
    cluster.run("recover", "--yes")
    assert_settled(cluster)


def test_destroy_leaves_nothing_of_its_own_and_all_of_the_neighbour(cluster):
    cluster.destroy()
    assert cluster.simulator.all() == cluster.neighbour
    assert run("podman", "ps", "-aq", "--filter=name=cloud-shop") == ""
