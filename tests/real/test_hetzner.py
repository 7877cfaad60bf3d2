"""A kubeadm cluster on the Hetzner simulator, whose servers are real hosts. The tests share it and run in order."""

import asyncio
import copy
import shutil
import socket

import pytest

from kubewright.providers.local.image import image_name
from tests.rig import build, cloud_hosts, plain_hosts
from tests.rig.checks import assert_settled, edit, short, write_marker
from tests.rig.commands import Project, run
from tests.rig.hetzner import Simulator
from tests.simulated.hetzner.cloud import Cloud, document, pool

OS = {
    "harden_ssh": True,
    "before_install": ["! command -v kubelet", "echo before >>/root/ran"],
    "after_install": ["echo after >>/root/ran"],
}


def on(node, script):
    return run("podman", "exec", f"cloud-shop-{node}", "bash", "-ec", script)


@pytest.fixture(scope="module")
def cluster(site, cloud_image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cloud")
    with (
        cloud_hosts.running(folder, "shop", image_name(build.VERSION)) as hosts,
        Simulator() as simulator,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("HCLOUD_TOKEN", simulator.token)
        with asyncio.Runner() as runner:
            Cloud(document() | {"name": "shop-2"}, simulator=simulator, runner=runner).apply()
        neighbour, simulator.machines = simulator.all(), hosts

        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key")
        file = document(
            provider={"endpoint": simulator.endpoint},
            pools={"work": pool()},
            name="shop",
            kubernetes=copy.deepcopy(plain_hosts.KUBERNETES),
            ssh={"port": 2222, "user": "admin", "private_key": {"file": "key"}},
            os=OS,
            api={"balancer": "api"},
            balancers={"api": {}},
        )
        project = Project(folder, file)
        project.name, project.simulator, project.neighbour = "shop", simulator, neighbour
        (project.planned,) = project.json("plan")
        project.ran = project.apply()
        write_marker(project)
        yield project
    assert simulator.violations == []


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
