from dataclasses import replace

import pytest

from kubewright.cluster import saved_plans
from kubewright.errors import InputError, RefusedError
from tests.unit.cluster.world import SECRETS, World, built, local


def planned(world, **intent):
    return replace(world.plan(**intent), basis=saved_plans.basis_of(world.spec, world.record))


@pytest.fixture
def world():
    world = built(local(3, work=2))
    world.document = local(3, work=1)
    return world


@pytest.fixture
def path(world, tmp_path):
    saved_plans.save_plans([planned(world)], tmp_path / "plan")
    return tmp_path / "plan"


def check(world, path, **intent):
    saved_plans.require_same(saved_plans.read(path, "c"), planned(world, **intent), path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_holds_no_secret_and_fits_the_same_world_however_it_was_saved(world, path, encoding):
    text = path.read_text()
    assert "erase:c-work-2" in text
    assert not any(secret in text for secret in SECRETS.values())
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    check(world, path)


def test_a_plan_for_a_new_cluster_fits_too(tmp_path):
    saved_plans.save_plans([planned(World(local()))], tmp_path / "plan")
    check(World(local()), tmp_path / "plan")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda world: world.stop("c-work-1"), "Steps that it lacks: .*machine:c-work-1"),
        (lambda world: world.delete("c-work-2"), "Steps no longer needed: .*drain:c-work-2"),
        (lambda world: world.apply(), "Another run has changed"),
        (lambda world: world.document.update(kubernetes={"drain_timeout": 5}), "settings in the file have changed"),
    ],
)
def test_it_is_refused_once_the_world_or_the_file_has_changed(world, path, change, cause):
    change(world)
    with pytest.raises(RefusedError, match=cause):
        check(world, path)


def test_it_neither_grants_an_allowance_nor_takes_one_that_changes_a_step(world, path):
    with pytest.raises(RefusedError, match="Steps that differ: drain:c-work-2"):
        check(world, path, allow=["disruption"])
    saved_plans.save_plans([planned(world, allow=["disruption"])], path)
    with pytest.raises(RefusedError, match="made with --allow disruption"):
        check(world, path)


def test_another_file_is_neither_overwritten_nor_read(world, tmp_path):
    (other := tmp_path / "kubewright.yaml").write_text("version: 1\n")
    with pytest.raises(RefusedError, match="is no saved plan"):
        saved_plans.save_plans([planned(world)], other)
    with pytest.raises(InputError, match="goes after -f"):
        saved_plans.read(other, "c")


def test_another_clusters_plan_is_named(path):
    with pytest.raises(InputError, match="no plan for c-staging, only for c"):
        saved_plans.read(path, "c-staging")
