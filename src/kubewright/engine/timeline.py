"""Where a run's time went: the chain of steps that decided its length, and a trace that Perfetto opens."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kubewright.engine.runner import Event

_MICROSECONDS = 1_000_000


def critical_path(endings: Sequence["Event"]) -> list["Event"]:
    """From the first to the last. Each is what the next one waited for longest."""
    by_id = {ending.step.id: ending for ending in endings}
    path = []
    candidates = list(endings)
    while candidates:
        path.append(last := max(candidates, key=lambda ending: ending.at))
        candidates = [by_id[link] for link in (*last.step.needs, *last.step.after)]
    return path[::-1]


def longest(endings: Sequence["Event"]) -> list[tuple[str, float]]:
    """The titles on that path with their seconds, the longest first."""
    seconds: dict[str, float] = defaultdict(float)
    for ending in critical_path(endings):
        seconds[ending.step.title] += ending.seconds
    return sorted(seconds.items(), key=lambda entry: -entry[1])


def trace_events(name: str, process: int, endings: Sequence["Event"], origin: float) -> Iterator[dict[str, Any]]:
    """In Chrome's format. `origin` is the moment that counts as 0."""
    yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}
    critical = {ending.step.id for ending in critical_path(endings)}
    # Slices of one track may not overlap, so a node that does two things at once has two.
    tracks: dict[str, list[int]] = defaultdict(list)
    busy_until: list[float] = []
    for ending in sorted((x for x in endings if x.state != "skipped"), key=lambda x: x.started):
        step, subject = ending.step, ending.step.subject
        track = next((x for x in tracks[subject] if busy_until[x] <= ending.started), len(busy_until))
        place = {"pid": process, "tid": track + 1}
        if track == len(busy_until):
            tracks[subject].append(track)
            busy_until.append(0)
            yield {"ph": "M", "name": "thread_name", **place, "args": {"name": subject}}
        busy_until[track] = ending.at
        start, end = (round((moment - origin) * _MICROSECONDS) for moment in (ending.started, ending.at))
        details = {"id": step.id, "state": ending.state, "critical": step.id in critical}
        yield {"ph": "X", "name": step.title, **place, "ts": start, "dur": end - start, "args": details}
