"""The planner's main scenarios with k3s. The property test in test_changing.py covers it too."""

import base64
from dataclasses import replace

import pytest

from kubewright.cluster.supplies import versions_between
from kubewright.distros.kubeadm import pki
from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts.facts import System
from tests.rig.certificates import reissued
from tests.unit.cluster.world import World, backup_of, blank_host, built, ids, k3s, static


def order(world, *kinds):
    return [name for name in world.history if name.partition(":")[0] in kinds]


def changed(document, new, **options):
    world = built(document)
    world.document, world.history = new, []
    world.apply(**options)
    assert world.plan().steps == ()
    return world


def test_one_server_founds_the_others_join_in_turn_and_agents_wait_for_none_of_those():
    needs = {step.id: set(step.needs) for step in World(k3s(3, 2)).plan().steps}
    assert [name for name in needs if name.startswith("found:")] == ["found:cp1"]
    assert "ready:cp1" in needs["join:cp2"] and "join:cp2" in needs["join:cp3"]
    assert not any(name.startswith("join:") for name in needs["join:w1"] | needs["join:w2"])


@pytest.mark.parametrize("stop", range(2, 34, 4))
def test_an_interrupted_creation_founds_once(stop):
    world = World(k3s(3, 1))
    world.apply(stop_after=stop)
    world.apply()
    assert world.ran("found") == ["cp1"] and world.plan().steps == ()


def test_the_first_server_leaves_and_no_other_node_restarts():
    new = k3s(3, 1)
    new["pools"]["control"]["hosts"]["cp4"] = new["pools"]["control"]["hosts"].pop("cp1") | {"address": "192.0.2.14"}
    world = changed(k3s(3, 1), new)
    assert order(world, "found", "join", "erase", "reconfigure", "register") == ["join:cp4", "erase:cp1"]


def test_a_replaced_first_server_joins():
    assert order(changed(k3s(3, 0), k3s(3, 0), replace="cp1"), "found", "join") == ["join:cp1"]


def test_a_server_that_began_to_join_is_wiped_before_it_tries_again():
    world = World(k3s(3, 0))
    world.apply(failing={"join:cp2"})
    world.hosts["cp2"] = replace(world.hosts["cp2"], occupants=("/var/lib/rancher/k3s/server",))
    world.apply()
    assert world.ran("erase") == ["cp2"]


@pytest.mark.parametrize(
    ("change", "restarted"),
    [
        ({"roles": {"worker": {"kubelet_args": {"max-pods": 50}}}}, ["w1"]),
        ({"tls_names": ["k8s.example.com"]}, ["cp1"]),
        ({"bundled": {"traefik": True}}, ["cp1"]),
        ({"bundled": {"network_policy": False}}, ["cp1", "w1"]),
        ({"environment": {"GOGC": "50"}}, ["cp1", "w1"]),
        ({"registries": {"docker.io": {"mirrors": ["https://cache.example.com"]}}}, ["cp1", "w1"]),
    ],
)
def test_a_setting_restarts_only_the_nodes_that_it_concerns(change, restarted):
    assert changed(k3s(1, 1), k3s(1, 1, **change)).ran("reconfigure") == restarted


def test_no_server_joins_while_a_setting_changes_that_all_must_share():
    world = built(k3s(1, 0))
    world.document = k3s(3, 0, bundled={"servicelb": True})
    with pytest.raises(RefusedError, match="cp2 cannot join while settings change"):
        world.plan()


@pytest.mark.parametrize(
    ("new", "refusal"),
    [
        (static(1, 0), "kubernetes.distribution is fixed at creation, as k3s"),
        (k3s(1, 0) | {"network": {"wireguard": True}}, "network.wireguard is fixed at creation, as false"),
        (k3s(1, 0, config={"cluster-domain": "edge"}), "cluster-domain is fixed at creation, as cluster.local"),
        (k3s(1, 0, version="1.33"), "cannot go back"),
    ],
)
def test_what_cannot_change_is_refused(new, refusal):
    world = built(k3s(1, 0))
    world.document = new
    with pytest.raises(RefusedError, match=refusal):
        world.plan()


@pytest.mark.parametrize(
    ("old", "new", "hops"),
    [("1.32", "1.34", ["1.33.3+k3s1", "1.34.3+k3s1"]), ("1.34.3", "1.34.3+k3s2", ["1.34.3+k3s2"])],
)
def test_an_upgrade_goes_in_hops(old, new, hops):
    world = changed(k3s(1, 1, version=old), k3s(1, 1, version=new))
    assert order(world, "backup", "upgrade") == ["backup", *(f"upgrade:{v}:{n}" for v in hops for n in ("cp1", "w1"))]


@pytest.mark.parametrize("from_survivor", [False, True])
def test_a_restore_begins_with_one_server_and_restarts_the_agents(from_survivor):
    world = built(k3s(3, 1))
    world.delete("cp1")
    world.delete("cp2")
    world.history = []
    world.apply(**({"from_survivor": True} if from_survivor else {"restore": backup_of(world)}))
    assert sorted(order(world, "found", "join", "register")) == ["found:cp1", "join:cp2", "join:cp3", "register:w1"]
    assert world.plan().steps == ()


def test_renewing_restarts_etcd_so_it_waits_while_a_member_is_out():
    world, secrets = built(k3s(3, 0)), pki.generate()
    encoded = base64.b64encode(reissued(pki.admin(secrets).certificate, secrets, 20).encode()).decode()
    world.hosts["cp2"] = replace(world.hosts["cp2"], sections={"certificates": f"server/tls/client.crt {encoded}"})
    assert ids(world.plan()) == {"renew:cp2", "renewed:cp2"}
    world.unreachable.add("cp3")
    assert "renew:cp2" not in ids(plan := world.plan()) and "expires" in plan.warnings[0]


def test_only_k3s_runs_on_microos_and_installs_no_packages_there():
    system = System("opensuse-microos", ("suse", "opensuse"), "20260101", "openSUSE MicroOS")
    hosts = {"cp1": blank_host("cp1", "192.0.2.11", system=system, traits=frozenset({"systemd", "immutable"}))}
    with pytest.raises(KubewrightError, match="read-only system"):
        World(static(1, 0), hosts=dict(hosts)).plan()
    world = World(k3s(1, 0), hosts=hosts)
    world.apply()
    assert world.hosts["cp1"].joined and "packages" not in world.hosts["cp1"].components


@pytest.mark.parametrize(
    ("current", "hops"),
    [("1.33.7+k3s1", ["1.33", "1.34"]), ("1.33.7+k3s3", ["1.34"]), ("1.32.9+k3s1", ["1.33", "1.34"])],
)
def test_the_way_to_etcd_3_6_leads_through_the_newest_1_33(current, hops):
    assert versions_between(current, "1.34") == hops
