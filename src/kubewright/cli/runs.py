"""What the commands share: choosing clusters, asking, and showing a run."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import kubewright
from kubewright.cli import console, json_views, views
from kubewright.cli.console import show, show_json, tell, warn
from kubewright.cli.options import Shared
from kubewright.cli.progress import Progress, progress
from kubewright.cli.timing import tell_times
from kubewright.errors import InputError, RefusedError

if TYPE_CHECKING:
    from kubewright import Cluster, Outcome, Plan


def _selection(shared: Shared) -> dict[str, Any]:
    ask = console.ask_passphrase if console.can_ask() else None
    return {"environment": shared.environment, "cluster": shared.cluster, "ask_passphrase": ask}


def all_clusters(shared: Shared) -> list["Cluster"]:
    if shared.rehearse:
        return list(kubewright.open_rehearsals(shared.file, **_selection(shared)))
    return kubewright.open_clusters(shared.file, **_selection(shared))


def one_cluster(shared: Shared) -> "Cluster":
    first, *others = clusters = all_clusters(shared)
    if others:
        names = ", ".join(cluster.name for cluster in clusters)
        raise InputError(f"{shared.file} has several clusters.", fix=f"Choose one with --cluster: {names}.")
    return first


def agrees(shared: Shared, question: str) -> bool:
    if not shared.yes and not console.can_ask():
        raise RefusedError("There is no terminal to ask on. Nothing was changed.", fix="Add --yes to go ahead.")
    return shared.yes or console.confirm(question)


def approval(shared: Shared, listener: Progress, question: str) -> Callable[["Plan"], bool]:
    def approve(plan: "Plan") -> bool:
        views.show_plan(plan, tell if shared.json else show)
        listener.steps = plan.steps
        return not plan.steps or agrees(shared, question)

    return approve


def run_one(
    shared: Shared,
    run: Callable[[Progress], "Outcome"],
    conclude: Callable[["Outcome"], None],
    trace: Path | None = None,
) -> None:
    try:
        with progress() as listener:
            outcome = run(listener)
    except kubewright.RunFailedError as failure:
        if shared.json:
            show_json([json_views.outcome_json(failure.outcome)])
        for warning in failure.outcome.warnings:
            warn(warning)
        console.complain(failure)
        tell_times([failure.outcome], trace)
        raise typer.Exit(failure.exit_code) from None
    for warning in outcome.warnings:
        warn(warning)
    tell_times([outcome], trace)
    if shared.json:
        show_json([json_views.outcome_json(outcome)])
    else:
        conclude(outcome)


def change_one(shared: Shared, question: str, change: Callable[..., "Outcome"]) -> None:
    def run(listener: Progress) -> "Outcome":
        approve = approval(shared, listener, question)
        return change(one_cluster(shared), approve=approve, on_event=listener, allow=shared.allowed)

    run_one(shared, run, lambda outcome: show(f"Done after {outcome.seconds:.0f} s."))
