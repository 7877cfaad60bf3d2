from dataclasses import replace

import pytest

from kubewright.errors import RefusedError
from tests.unit.cluster.world import backup_of, blank_host, built, local, static


def order(world, *kinds):
    return [name for name in world.history if name.partition(":")[0] in kinds]


def broken(*lost):
    world = built(local(3, work=1))
    for number in lost:
        world.delete(f"c-control-{number}")
    world.history = []
    return world


@pytest.mark.parametrize(("lost", "fix"), [((1, 2), "restore --from-survivor"), ((1, 2, 3), r"kubewright restore\.")])
def test_after_quorum_is_lost_only_restore_goes_on(lost, fix):
    world = broken(*lost)
    with pytest.raises(RefusedError, match=fix):
        world.plan()
    assert not world.apply(restore=backup_of(world)).needs_allow
    assert order(world, "found", "join") == ["found:c-control-1", "join:c-control-2", "join:c-control-3"]
    assert world.plan().steps == ()


def test_a_survivor_is_stopped_only_once_its_data_is_safe():
    world = broken(1, 2)
    world.apply(from_survivor=True, failing={"rescue"})
    assert not world.ran("erase")
    world.apply(from_survivor=True)
    assert order(world, "rescue", "erase", "found") == ["rescue", "erase:c-control-3", "found:c-control-1"]
    assert world.plan().steps == ()


@pytest.mark.parametrize(
    ("lost", "refusal"), [((1,), "has its majority"), ((1, 2, 3), "No control plane that answers")]
)
def test_from_survivor_needs_a_lost_majority_and_a_survivor(lost, refusal):
    with pytest.raises(RefusedError, match=refusal):
        broken(*lost).plan(from_survivor=True)


def test_restore_over_a_working_cluster_needs_its_allowance_and_backs_it_up_first():
    world = built(static(3, 0))
    plan = world.plan(restore=backup_of(world))
    assert (list(plan.needs_allow), plan.steps[0].id) == (["restore"], "backup")


def test_reinstalled_hosts_count_as_lost():
    world = built(static(3, 0))
    for number in (1, 2):
        world.delete(f"cp{number}")
    assert not world.plan(from_survivor=True).needs_allow


def test_restore_deletes_no_stopped_control_plane_unasked():
    world = broken()
    for number in (1, 2):
        world.stop(f"c-control-{number}")
    for intent in ({"restore": backup_of(world)}, {"from_survivor": True}):
        assert list(world.plan(**intent).needs_allow) == ["forget-host", "restore"]


@pytest.mark.parametrize("stop", range(1, 34, 2))
def test_an_interrupted_restore_is_finished_by_apply_or_else_by_restore_with_no_allowance(stop):
    intent = {"restore": backup_of(world := broken(1, 2)), "source": "b"}
    world.apply(stop_after=stop, **intent)
    if world.record.restoring or "restore" not in world.history:
        with pytest.raises(RefusedError, match="kubewright restore"):
            world.plan()
        assert not world.apply(**intent).needs_allow
    world.apply()
    assert (len(world.members), world.plan().steps) == (3, ())


def test_restore_is_refused_while_an_old_control_plane_could_come_back():
    world = built(static(3, 0))
    world.unreachable = {"cp2", "cp3"}
    with pytest.raises(RefusedError, match="two clusters"):
        world.plan(restore=backup_of(world))


@pytest.mark.parametrize("change", [{"cluster_id": "1" * 16}, {"kubernetes": "1.35.0"}, {"kubernetes": "1.32.3"}])
def test_a_backup_of_another_cluster_or_too_far_a_version_is_refused(change):
    backup = backup_of(world := broken(1, 2))
    with pytest.raises(RefusedError, match=r"another cluster|cannot take"):
        world.plan(restore=replace(backup, copy=backup.copy.model_copy(update=change)))


def test_f18_all_new_hosts_take_the_backup_under_old_names_or_new():
    world = built(static(1, 1))
    world.document["pools"]["control"]["hosts"] = {"cp1": {"address": "192.0.2.51"}}
    world.document["pools"]["work"]["hosts"] = {"w9": {"address": "192.0.2.59"}}
    world.hosts["cp1"], world.unreachable = blank_host("cp1", "192.0.2.51"), {"w1"}
    assert world.apply(restore=backup_of(world), allow=["forget-host"]).problems == ()
    assert {name: node.node_addresses for name, node in world.record.nodes.items()} == {
        "cp1": ("192.0.2.51",),
        "w9": ("192.0.2.59",),
    }
    assert world.plan().steps == ()


def test_a_stale_store_is_refused_and_a_restore_from_it_deletes_what_came_later():
    world = built(local(1, work=1))
    backup, world.document = backup_of(world), local(1, work=2)
    world.apply()
    world.record = backup.copy.record
    with pytest.raises(RefusedError, match="does not know the cluster's c-work-2"):
        world.plan()
    world.delete("c-control-1")
    world.apply(restore=backup)
    assert world.ran("erase") == ["c-work-2"]
    assert world.plan().steps == ()


def test_a_stopped_control_plane_that_is_made_again_loses_its_pinned_key():
    world = broken(1, 2)
    world.stop("c-control-3")
    (step,) = (step for step in world.plan(restore=backup_of(world)).steps if step.id == "restoring")
    assert step.action.new_machines == {"c-control-3"}
