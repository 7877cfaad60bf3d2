"""A step is a value: it can be shown, compared in a test, and run."""

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Generic, Protocol, TypeVar

Context = TypeVar("Context", contravariant=True)


class Report(Protocol):
    """How a running step says what it is doing, and how far along it is when it knows."""

    def __call__(self, text: str, fraction: float | None = None) -> None: ...


class Action(Protocol[Context]):
    async def run(self, context: Context, report: Report) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Step(Generic[Context]):
    id: str
    title: str
    reason: str
    action: Action[Context] = field(repr=False)
    node: str | None = None
    diff: tuple[str, ...] = ()  # Lines that show what it changes, with no secret in them.
    destroys: str | None = None
    allow: str | None = None  # The allowance without which it does not run.
    cost: Decimal | None = None  # What it adds to the monthly bill.
    needs: tuple[str, ...] = ()  # These must have succeeded.
    after: tuple[str, ...] = ()  # These must have ended, well or not.

    @property
    def subject(self) -> str:
        return self.node or "cluster"


def linked(steps: Iterable[Step[Context]]) -> tuple[Step[Context], ...]:
    """Drop links to steps that the plan does without: what they would bring about is already so.

    A link to `a` is also one to each `a@b`.
    """
    steps = tuple(steps)
    meant = defaultdict(list)
    for step in steps:
        for name in {step.id, kind_of(step)}:
            meant[name].append(step.id)

    def present(links: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for link in links for name in meant.get(link, ()))

    return tuple(replace(step, needs=present(step.needs), after=present(step.after)) for step in steps)


def kind_of(step: Step[Context]) -> str:
    """Its id, without what tells it from its like at another place."""
    return step.id.partition("@")[0]


def renamed(steps: Iterable[Step[Context]], names: Mapping[str, str]) -> Iterator[Step[Context]]:
    def new(ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(names.get(name, name) for name in ids)

    return (replace(x, id=names.get(x.id, x.id), needs=new(x.needs), after=new(x.after)) for x in steps)


def in_stages(stages: Iterable[Iterable[Step[Context]]]) -> tuple[Step[Context], ...]:
    """No step of a stage starts until every step of the stages before it has succeeded."""
    ordered: list[Step[Context]] = []
    last: tuple[str, ...] = ()
    for stage in filter(None, map(linked, stages)):
        ordered += (step if step.needs else replace(step, needs=last) for step in stage)
        needed = {link for step in stage for link in step.needs}
        last = tuple(step.id for step in stage if step.id not in needed)
    return tuple(ordered)


def in_turn(steps: Iterable[Step[Context]]) -> tuple[Step[Context], ...]:
    return in_stages([step] for step in steps)


def check_graph(steps: Sequence[Step[Context]]) -> None:
    graph = {step.id: (*step.needs, *step.after) for step in steps}
    if len(graph) != len(steps):
        raise ValueError("Two steps have the same id.")
    if unknown := {link for links in graph.values() for link in links} - graph.keys():
        raise ValueError(f"Steps wait for steps that do not exist: {sorted(unknown)}")
    graphlib.TopologicalSorter(graph).prepare()
