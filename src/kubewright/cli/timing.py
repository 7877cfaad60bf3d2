"""Tells where a run's time went."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kubewright import files
from kubewright.cli.console import tell, warn
from kubewright.engine.timeline import longest, trace_events
from kubewright.errors import KubewrightError

if TYPE_CHECKING:
    from kubewright import Outcome

_MOST_NAMED = 3


def tell_times(outcomes: Sequence["Outcome"], trace: Path | None, *, by_name: bool = False) -> None:
    for outcome in (outcome for outcome in outcomes if outcome.endings):
        parts = longest(outcome.endings)[:_MOST_NAMED]
        subject = f"{outcome.plan.cluster}: " * by_name
        rest = outcome.seconds - sum(seconds for _, seconds in parts)
        named = (f"{seconds:.1f} s to {title}" for title, seconds in (("plan", outcome.planning_seconds), *parts))
        tell((f"{subject}Time: {'; '.join(named)}; {rest:.1f} s for all else.", "dim"))
    if trace:
        _write_trace(trace, outcomes)


def _write_trace(path: Path, outcomes: Sequence["Outcome"]) -> None:
    origin = min((ending.started for outcome in outcomes for ending in outcome.endings), default=0)
    events = [x for n, run in enumerate(outcomes, 1) for x in trace_events(run.plan.cluster, n, run.endings, origin)]
    try:
        files.write(path, json.dumps({"traceEvents": events}), 0o644)
    except KubewrightError as error:  # The run has happened, and its result still has to be told.
        warn(f"There is no trace. {error.what}")
