"""What the commands share: choosing clusters, asking, and showing a run."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import typer

import kubewright
from kubewright.cli import console, views
from kubewright.cli.console import show, show_json, tell, warn
from kubewright.cli.options import Shared
from kubewright.cli.progress import Progress, progress
from kubewright.errors import RefusedError

if TYPE_CHECKING:
    from kubewright import Cluster, Outcome, Plan


def _selection(shared: Shared) -> dict[str, Any]:
    ask = console.ask_passphrase if console.can_ask() else None
    return {"environment": shared.environment, "cluster": shared.cluster, "ask_passphrase": ask}


def all_clusters(shared: Shared) -> list["Cluster"]:
    return kubewright.open_clusters(shared.file, **_selection(shared))


def one_cluster(shared: Shared) -> "Cluster":
    return kubewright.open_cluster(shared.file, **_selection(shared))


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


def run_each(
    shared: Shared,
    clusters: list["Cluster"],
    run: Callable[["Cluster", Progress], "Outcome"],
    conclude: Callable[["Cluster", "Outcome"], None],
) -> None:
    """One cluster after the other, stopping at the first that fails."""
    outcomes, failure = [], None
    try:
        for cluster in clusters:
            with progress() as listener:
                outcomes.append(run(cluster, listener))
            for warning in outcomes[-1].warnings:
                warn(warning)
            if not shared.json:
                conclude(cluster, outcomes[-1])
    except kubewright.RunFailedError as error:
        outcomes.append(error.outcome)
        failure = error
    if shared.json:
        show_json([views.outcome_json(outcome) for outcome in outcomes])
    if failure:
        console.complain(failure)
        raise typer.Exit(failure.exit_code)


def change_one(shared: Shared, question: str, change: Callable[..., "Outcome"]) -> None:
    def run(cluster: "Cluster", listener: Progress) -> "Outcome":
        approve = approval(shared, listener, question)
        return change(cluster, approve=approve, on_event=listener, allow=shared.allowed)

    run_each(shared, [one_cluster(shared)], run, lambda cluster, outcome: show(f"Done after {outcome.seconds:.0f} s."))
