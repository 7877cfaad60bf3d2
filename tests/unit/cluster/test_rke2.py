"""What the planner does differently with RKE2. The property test in test_changing.py covers it too."""

from dataclasses import replace

import pytest

from kubewright.cluster.supplies import versions_between
from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts.facts import System
from tests.unit.cluster.test_k3s import changed
from tests.unit.cluster.world import World, blank_host, built, ids, rke2

JOIN = {"join": {"url": "https://k8s.example.com:9345", "token": {"env": "TOKEN"}}}


def guests(**pool):
    document = rke2(version="1.34", rke2=JOIN)
    return document | {"pools": {"work": document["pools"]["work"] | pool}}


def kinds(plan):
    return {name.partition(":")[0] for name in ids(plan)}


@pytest.mark.parametrize(
    ("change", "restarted"),
    [
        ({"rke2": {"chart_values": {"rke2-coredns": {"replicaCount": 3}}}}, ["cp1"]),
        ({"bundled": {"ingress_nginx": True}}, ["cp1"]),
        ({"rke2": {"profile": "cis"}}, ["cp1", "w1"]),
        ({"rke2": {"start_timeout": 900, "keep_firewall": True}}, []),
    ],
)
def test_a_setting_restarts_only_the_nodes_that_it_concerns(change, restarted):
    assert changed(rke2(1, 1), rke2(1, 1, **change)).ran("reconfigure") == restarted


def test_the_method_is_fixed_but_an_image_can_go_on_with_archives():
    world = built(rke2(1, 0, version="1.34.3", rke2={"method": "image"}))
    world.document = rke2(1, 0, version="1.34.3")
    assert world.plan().steps == ()
    world.document = rke2(1, 0, rke2={"method": "rpm"})
    with pytest.raises(RefusedError, match="method is fixed at creation, as tar or image"):
        world.plan()


def test_only_an_image_may_have_rke2_already():
    host = blank_host("cp1", "192.0.2.11", occupants=("/usr/local/bin/rke2",))
    assert "found:cp1" in ids(World(rke2(1, 0, version="1.34.3", rke2={"method": "image"}), hosts={"cp1": host}).plan())
    with pytest.raises(RefusedError, match="already has Kubernetes"):
        World(rke2(1, 0), hosts={"cp1": host}).plan()


@pytest.mark.parametrize(("name", "version"), [("sle-micro", "5.5"), ("sl-micro", "6.1"), ("sles", "16.0")])
def test_suses_read_only_systems_are_taken(name, version):
    traits = frozenset({"systemd", "immutable", "firewalld"})
    host = blank_host("cp1", "192.0.2.11", system=System(name, ("suse",), version, name), traits=traits)
    plan = World(rke2(1, 0), hosts={"cp1": host}).plan()
    assert "found:cp1" in ids(plan) and "switched off for RKE2" in plan.warnings[0]


def test_without_a_start_the_plan_ends_with_the_machines_prepared():
    world = World(rke2(3, 1, rke2={"start": False}))
    assert kinds(world.apply()) == {"record", "install", "configure"} and world.plan().steps == ()
    world.document = rke2(3, 1)
    assert "install" not in kinds(world.apply()) and world.ran("found") == ["cp1"]


def test_a_server_is_wiped_for_its_data_and_not_for_the_users_manifests():
    world = World(rke2(3, 0))
    world.apply(failing={"join:cp2"})
    world.hosts["cp2"] = replace(world.hosts["cp2"], sections={"begun": "/var/lib/rancher/rke2/server/tls"})
    world.hosts["cp3"] = replace(world.hosts["cp3"], occupants=("/var/lib/rancher/rke2/server",))
    world.apply()
    assert world.ran("erase") == ["cp2"]


def test_guests_ask_nothing_of_an_administrator_and_keep_their_labels():
    world = World(guests(labels={"tier": "db"}))
    plan = world.plan()
    assert kinds(plan) == {"record", "install", "configure", "join", "ready"}
    assert all(step.action.through[0].name == step.node for step in plan.steps if step.id.startswith("ready:"))
    world.apply(stop_after=2)
    world.document = guests(labels={"tier": "web"})
    with pytest.raises(KubewrightError, match=r"labels and taints of pools\.work\.hosts\.w1 is fixed"):
        world.plan()


def test_an_upgrade_passes_the_etcd_that_1_34_needs():
    assert versions_between("1.33.7+rke2r1", "1.34") == ["1.33", "1.34"]
    assert versions_between("1.33.7+rke2r3", "1.34") == ["1.34"]
