import graphlib

from hypothesis import given
from hypothesis import strategies as st

from kubewright.addons.survey import Standing, Survey
from kubewright.engine.steps import check_graph
from tests.unit.addons.samples import built as bundle
from tests.unit.addons.samples import installed
from tests.unit.cluster.world import World, built, local


def earlier(plan):
    """For each step, all that have ended before it starts."""
    links, found = {step.id: {*step.needs, *step.after} for step in plan.steps}, {}
    for name in graphlib.TopologicalSorter(links).static_order():
        found[name] = links[name].union(*(found[link] for link in links[name]))
    return found


def survey(*standings):
    return Survey(standings={(x.receipt or x.built.bundle).name: x for x in standings})


def test_the_network_comes_before_any_node_is_ready_and_the_rest_in_order_after_all():
    wanted = [
        bundle("net", is_addon=True, is_foundation=True),
        bundle("certs", is_addon=True),
        bundle("free", is_addon=True),
    ]
    wanted += [bundle("ui", is_addon=True, needs=("certs",)), bundle("shop"), bundle("blog")]
    before = earlier(World(local(3, work=1)).plan(addons=survey(*(Standing(built=x) for x in wanted))))
    assert "part:settings" in before["addon:net"]
    assert all("addon:net" in before[name] for name in before if name.startswith("ready:"))
    assert {"dns-ready", "healthy:net", "ready:c-work-1"} <= before["addon:certs"]
    assert "addon:certs" in before["addon:ui"] - before["addon:free"]
    assert "addon:ui" in before["workload:shop"]
    assert before["workload:shop"] == before["workload:blog"]


def test_what_leaves_goes_first_and_its_users_before_it():
    leaving = [installed(x, None) for x in (bundle("certs", is_addon=True), bundle("old"), bundle("db"))]
    user = installed(bundle("shop", needs=("db",)), bundle("shop"))
    before = earlier(built(local(1)).plan(addons=survey(*leaving, user, Standing(built=bundle("new")))))
    assert "remove:old" in before["remove:certs"] & before["workload:new"]
    assert "workload:shop" in before["remove:db"]


NAMES = "abcde"
WORLD = built(local(1))


@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from("+-~"), st.sets(st.sampled_from(NAMES))), min_size=5, max_size=5)
)
def test_no_history_of_needs_makes_a_circle(choices):
    standings = []
    for name, (is_addon, fate, needs) in zip(NAMES, choices, strict=True):
        allowed = [
            x
            for x, (other, its, _) in zip(NAMES, choices, strict=True)
            if x < name and its != "-" and other >= is_addon
        ]
        old = bundle(name, is_addon=is_addon, needs=tuple(sorted(needs - {name})))
        new = None if fate == "-" else bundle(name, is_addon=is_addon, needs=tuple(allowed), version="2")
        standings.append(Standing(built=new) if fate == "+" else installed(old, new))
    steps = WORLD.plan(addons=survey(*standings)).steps
    check_graph(steps)
    assert len(steps) == len(NAMES) + 1
