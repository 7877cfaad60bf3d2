"""A private cluster on the Hetzner simulator, whose servers are real hosts. The tests share it and run in order."""

import pytest

from tests.rig.checks import assert_settled, edit, members, write_marker
from tests.simulated.hetzner.cloud import document


def servers(project):
    return {server["name"]: server for server in project.simulator.all()["servers"]}


@pytest.fixture(scope="module")
def cluster(hetzner_project):
    with hetzner_project(document(provider={"nat": {}}, ssh={"port": 2200})) as project:
        project.apply()
        write_marker(project)
        yield project
        project.destroy()
        assert not any(project.simulator.all().values())


def test_a_node_with_no_public_address_is_reached_and_reaches_out_through_the_router(cluster):
    assert servers(cluster)["shop-control-1"]["public_net"]["ipv4"] is None
    assert cluster.run("ssh", "control-1", "--", "curl -fsS http://www.outside.test").stdout == "hello from outside\n"
    assert_settled(cluster)


def test_a_deleted_router_is_made_again(cluster):
    cluster.simulator.call("DELETE", f"/servers/{servers(cluster)['shop-nat']['id']}")
    assert "Run apply again" in cluster.run("apply", "--yes", status=1).stderr
    assert_settled(cluster)


def test_a_new_machine_replaces_the_only_control_plane(cluster):
    edit(cluster, "control", machine="cx33")
    cluster.apply()
    assert (members(cluster), sorted(servers(cluster))) == (["control-2"], ["shop-control-2", "shop-nat"])
    assert_settled(cluster)
