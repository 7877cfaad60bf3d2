import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubewright.errors import InputError
from tests.unit.cluster.world import built, local, static


def sizes(history, count):
    """How many working nodes the pool has after each step."""
    for name in history:
        count += name.startswith("join:") - name.startswith("drain:")
        yield count


@given(st.integers(1, 5), st.integers(0, 3), st.integers(1, 3), st.integers(1, 60), st.randoms(use_true_random=False))
def test_a_pool_stays_within_its_surge_and_its_unavailability(count, surge, unavailable, stop, random):
    world = built(local(1, work=count, other=1))
    world.document["pools"]["work"] |= {"max_surge": surge, "max_unavailable": unavailable}
    old, world.history = {name for name in world.nodes if "work" in name}, []
    world.apply(replace="work", choose=random.choice, stop_after=stop)
    world.apply(choose=random.choice)
    history = list(dict.fromkeys(world.history))  # An interrupted drain is repeated.
    assert max(sizes(history, count)) <= count + surge
    assert min(sizes(history, count)) >= count - (0 if surge else unavailable)
    assert (set(world.ran("erase")), len(world.nodes)) == (old, count + 2)
    assert world.plan().steps == ()


@pytest.mark.parametrize(("surge", "pair"), [(2, ("join", "leave-etcd")), (0, ("leave-etcd", "join"))])
def test_control_planes_are_swapped_one_at_a_time(surge, pair):
    world = built(local(3, work=1))
    world.document["pools"]["control"]["max_surge"], world.history = surge, []
    world.apply(replace="control")
    assert [kind for name in world.history if (kind := name.partition(":")[0]) in pair] == [*pair] * 3
    assert sorted(world.members.values()) == [f"c-control-{n}" for n in (4, 5, 6)]
    assert world.plan().steps == ()


def test_asking_again_after_an_interruption_spares_the_new_machines():
    world = built(local(1, work=2))
    world.apply(replace="work", failing={"drain:c-work-2"})
    world.apply(replace="work")
    assert sorted(world.nodes) == ["c-control-1", "c-work-3", "c-work-4"]


def test_a_leaving_node_gets_the_route_to_its_successor():
    world = built(local(1, work=1))
    world.history = []
    world.apply(replace="c-work-1")
    assert world.history.index("configure:c-work-1") < world.history.index("drain:c-work-1")


def test_hosts_of_your_own_are_not_replaced_by_the_pool():
    with pytest.raises(InputError, match="Name one: w1, w2"):
        built(static(1, 2)).plan(replace="work")
