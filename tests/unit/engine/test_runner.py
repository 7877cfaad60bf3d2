import asyncio
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubewright.engine.runner import run_steps
from kubewright.engine.steps import Step, linked
from kubewright.errors import KubewrightError, RefusedError


async def succeed():
    await asyncio.sleep(0)


def raising(error):
    async def work():
        raise error

    return work


fail = raising(KubewrightError("It broke."))


def step(name, work=succeed, **links):
    return Step(id=name, title=name, reason="", action=SimpleNamespace(run=lambda *_: work()), **links)


def run(*steps, listener=lambda _: None, **options):
    return asyncio.run(asyncio.wait_for(run_steps(steps, None, listener, **options), 20))


def states(*steps, **options):
    return [event.state for event in run(*steps, **options)]


def test_independent_steps_run_at_the_same_time():
    all_there = asyncio.Barrier(5)
    assert states(*(step(name, all_there.wait) for name in "abcde")) == ["done"] * 5


def test_a_step_waits_only_for_its_own_links():
    released = asyncio.Event()

    async def release():
        released.set()

    assert states(step("slow", released.wait), step("a"), step("b", release, needs=("a",))) == ["done"] * 3


def test_a_failure_stops_what_needs_it_and_nothing_else():
    steps = [step("a", fail), step("b", needs=("a",)), step("c", needs=("b",)), step("d", after=("a", "c")), step("e")]
    assert states(*steps) == ["failed", "skipped", "skipped", "done", "done"]


@pytest.mark.parametrize("error", [KeyError("x"), asyncio.CancelledError()])
def test_an_unexpected_exception_fails_only_its_step(error, caplog):
    broken, other = run(step("a", raising(error)), step("b", after=("a",)))
    assert (broken.state, other.state) == ("failed", "done")
    assert broken.error.what == f"a met an unexpected {type(error).__name__}."
    assert "Traceback" in caplog.text


@pytest.mark.parametrize("count", [1, 2])
def test_errors_from_a_steps_own_tasks_keep_their_words_and_exit_code(count):
    [event] = run(step("a", raising(ExceptionGroup("", [RefusedError("Unsafe.", fix="Allow it.")] * count))))
    assert event.error.exit_code == 3
    assert str(event.error).count("Allow it.") == count


def test_progress_reaches_the_listener():
    async def halfway(context, report):
        report("copying", 0.5)

    events = []
    run(Step(id="a", title="", reason="", action=SimpleNamespace(run=halfway)), listener=events.append)
    assert [event.state for event in events] == ["started", "working", "done"]
    assert (events[1].text, events[1].fraction) == ("copying", 0.5)


def test_a_broken_listener_does_not_stop_the_run():
    def listener(event):
        raise BrokenPipeError

    assert states(step("a"), step("b", needs=("a",)), listener=listener) == ["done", "done"]


def test_cancelling_leaves_no_task_and_starts_no_step():
    events = []

    async def scenario():
        started = asyncio.Event()

        async def hang():
            started.set()
            await asyncio.Event().wait()

        steps = [step("b", after=("a",)), step("a", hang), step("c")]
        task = asyncio.create_task(run_steps(steps, None, events.append, at_once=1))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert asyncio.run(scenario()) == set()
    assert [(event.step.id, event.state) for event in events] == [("a", "started")]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([step("a"), step("a")], "same id"),
        ([step("a", needs=("ghost",))], "ghost"),
        ([step("c"), step("a", needs=("b",)), step("b", after=("a",))], "cycle"),
    ],
)
def test_a_bad_graph_runs_nothing(steps, words):
    events = []
    with pytest.raises(ValueError, match=words):
        run(*steps, listener=events.append)
    assert events == []


def test_links_to_steps_left_out_are_dropped():
    last = linked([step("a"), step("b", needs=("a", "x"), after=("y",))])[1]
    assert (last.needs, last.after) == (("a",), ())


@st.composite
def graphs(draw):
    steps, failing = [], set()
    for name in "abcdefghij"[: draw(st.integers(0, 10))]:
        earlier = st.lists(st.sampled_from([item.id for item in steps]), max_size=3) if steps else st.just(())
        if draw(st.booleans()):
            failing.add(name)
        steps.append(step(name, fail if name in failing else succeed, needs=draw(earlier), after=draw(earlier)))
    return draw(st.permutations(steps)), failing


@given(graphs(), st.integers(1, 4))
def test_any_graph_keeps_its_order_its_limit_and_its_failures_apart(graph, at_once):
    (steps, failing), events, ended, running = graph, [], {}, set()
    results = run(*steps, listener=events.append, at_once=at_once)
    for event in events:
        item = event.step
        assert {*item.needs, *item.after} <= ended.keys() - {item.id}
        assert (event.state == "skipped") == any(ended[link] != "done" for link in item.needs)
        if event.state == "started":
            running.add(item.id)
            assert len(running) <= at_once
        else:
            assert event.state in ("skipped", "failed" if item.id in failing else "done")
            running.discard(item.id)
            ended[item.id] = event.state
    assert [(event.step.id, event.state) for event in results] == [(item.id, ended[item.id]) for item in steps]
