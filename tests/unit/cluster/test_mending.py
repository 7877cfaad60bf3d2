from dataclasses import replace

import pytest

from kubewright.errors import RefusedError
from tests.unit.cluster.world import built, ids, local, static


def test_an_unreachable_node_gets_no_step_and_is_reported():
    world = built(static())
    world.unreachable = {"cp1", "w1"}
    world.document["pools"]["work"]["labels"] = {"tier": "web"}
    plan = world.plan()
    assert ids(plan) == {"mark:w2"}
    assert sorted(problem.what for problem in plan.problems) == ["cp1 timed out.", "w1 timed out."]


@pytest.mark.parametrize("lose", ["unreachable", "deleted"])
def test_f10_with_no_control_plane_left_nothing_is_initialised(lose):
    world = built(local(3, work=1))
    for name in world.record.control_planes:
        world.unreachable.add(name) if lose == "unreachable" else world.delete(name)
    with pytest.raises(RefusedError, match="never starts a second cluster"):
        world.plan()


def test_stopped_machines_are_started_and_not_initialised():
    world = built(local(3, work=1))
    for name in world.record.nodes:
        world.stop(name)
    kinds = {name.partition(":")[0] for name in ids(world.apply())}
    assert "machine" in kinds
    assert not kinds & {"found", "join", "part", "unlist"}
    assert world.plan().steps == ()


def test_a_deleted_worker_is_made_again():
    world = built(local(1, work=2))
    world.delete("c-work-1")
    plan = world.apply()
    assert {"machine:c-work-1", "unlist:c-work-1", "join:c-work-1"} <= ids(plan)
    assert {step.node for step in plan.steps} == {None, "c-work-1"}
    assert world.plan().steps == ()


def test_only_the_component_that_drifted_is_applied():
    world = built(static())
    host = world.hosts["w1"]
    world.hosts["w1"] = replace(
        host, components=host.components | {"api-proxy": (host.components["api-proxy"][0], "edited")}
    )
    step = world.plan().steps[0]
    assert (step.id, step.title, step.reason) == (
        "configure:w1",
        "set up api-proxy",
        "api-proxy was edited on the host",
    )


@pytest.mark.parametrize("network", [{"plugin": "routes"}, {"pods": "10.42.0.0/16"}, {"services": "10.43.0.0/16"}])
def test_the_network_is_fixed_at_creation(network):
    world = built(static(1, 0))
    world.document["network"] = network
    with pytest.raises(RefusedError, match=f"network.{next(iter(network))} is fixed at creation"):
        world.plan()
