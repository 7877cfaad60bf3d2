"""Commands that look at or change a cluster."""

import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kubewright
from kubewright.cli import console, views
from kubewright.cli.console import show, show_json, show_raw, tell, warn
from kubewright.cli.options import Shared, complete_nodes
from kubewright.cli.progress import Progress, progress
from kubewright.errors import KubewrightError, RefusedError

if TYPE_CHECKING:
    from kubewright import Cluster, Outcome, Plan

CHANGES_PENDING = 4

NodeName = Annotated[str, typer.Argument(help="The node's name.", autocompletion=complete_nodes)]


def _selection(shared: Shared) -> dict[str, Any]:
    ask = console.ask_passphrase if console.can_ask() else None
    return {"environment": shared.environment, "cluster": shared.cluster, "ask_passphrase": ask}


def _all(shared: Shared) -> list["Cluster"]:
    return kubewright.open_clusters(shared.file, **_selection(shared))


def _one(shared: Shared) -> "Cluster":
    return kubewright.open_cluster(shared.file, **_selection(shared))


def _approval(shared: Shared, listener: Progress, question: str) -> Callable[["Plan"], bool]:
    def approve(plan: "Plan") -> bool:
        views.show_plan(plan, tell if shared.json else show)
        listener.steps = plan.steps
        if shared.yes or not plan.steps:
            return True
        if not console.can_ask():
            raise RefusedError("There is no terminal to ask on. Nothing was changed.", fix="Add --yes to go ahead.")
        return console.confirm(question)

    return approve


def _run_each(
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


def prepare(shared: Shared) -> None:
    """Fetch and cache what apply needs."""

    def conclude(cluster: "Cluster", outcome: "Outcome") -> None:
        show(f"{cluster.name} is prepared for Kubernetes {outcome.plan.kubernetes}.")

    _run_each(shared, _all(shared), lambda cluster, listener: cluster.prepare(on_event=listener), conclude)


def plan(
    shared: Shared, check: Annotated[bool, typer.Option("--check", help="Exit 4 when there are steps.")] = False
) -> None:
    """Show each step that apply would take, and why. Changes nothing."""
    plans = [cluster.plan(allow=shared.allowed) for cluster in _all(shared)]
    if shared.json:
        show_json([views.plan_json(item) for item in plans])
    else:
        for item in plans:
            views.show_plan(item)
    if check and any(item.steps for item in plans):
        raise typer.Exit(CHANGES_PENDING)
    if check and any(item.problems for item in plans):
        raise typer.Exit(KubewrightError.exit_code)


def apply(shared: Shared) -> None:
    """Show the plan, ask, and run it. Returns when the cluster is usable."""
    clusters = _all(shared)

    def run(cluster: "Cluster", listener: Progress) -> "Outcome":
        approve = _approval(shared, listener, f"Apply this to {cluster.name}?")
        return cluster.apply(approve=approve, on_event=listener, allow=shared.allowed)

    def conclude(cluster: "Cluster", outcome: "Outcome") -> None:
        if not outcome.endings:
            return
        name = cluster.name if len(clusters) > 1 else None
        context = cluster.kubeconfig_data()["current-context"]
        show("\n", (f"{cluster.name} is ready", "bold green"), f" after {outcome.seconds:.0f} s. Next:")
        show("  ", shared.command_line("kubeconfig", "--merge", cluster=name))
        show(f"  kubectl --context {context} get nodes")
        show("  ", shared.command_line("status", cluster=name))

    _run_each(shared, clusters, run, conclude)


def _change_one(shared: Shared, question: str, change: Callable[..., "Outcome"]) -> None:
    def run(cluster: "Cluster", listener: Progress) -> "Outcome":
        approve = _approval(shared, listener, question)
        return change(cluster, approve=approve, on_event=listener, allow=shared.allowed)

    _run_each(shared, [_one(shared)], run, lambda cluster, outcome: show(f"Done after {outcome.seconds:.0f} s."))


def replace(shared: Shared, node: NodeName) -> None:
    """Swap a node for a new machine. A host of yours is reinstalled."""
    _change_one(shared, f"Replace {node}?", lambda cluster, **options: cluster.replace(node, **options))


def forget(shared: Shared, node: NodeName) -> None:
    """Give up on a node that cannot be reached."""
    _change_one(shared, f"Give up on {node}?", lambda cluster, **options: cluster.forget(node, **options))


def backup(shared: Shared) -> None:
    """Back up etcd, with the keys that a restore needs, into the store."""
    with progress() as listener:
        path = _one(shared).backup(on_event=listener)
    if shared.json:
        show_json({"backup": path.stem, "file": str(path)})
    else:
        show(f"Wrote {path}.")


def restore(
    shared: Shared,
    snapshot: Annotated[str | None, typer.Argument(help="A name or a path.", show_default="the newest")] = None,
) -> None:
    """Bring the cluster back to a backup."""
    _change_one(shared, "Restore this backup?", lambda cluster, **options: cluster.restore(snapshot, **options))


def destroy(shared: Shared) -> None:
    """Remove the cluster: delete the machines that kubewright made, and clean yours."""

    def run(cluster: "Cluster", listener: Progress) -> "Outcome":
        for notice in cluster.notices():
            warn(notice)
        approve = _approval(shared, listener, f"Destroy {cluster.name}, with all its data?")
        return cluster.destroy(approve=approve, on_event=listener, allow=shared.allowed)

    def conclude(cluster: "Cluster", outcome: "Outcome") -> None:
        show(f"{cluster.name} is destroyed." if outcome.endings else f"There is nothing of {cluster.name} to remove.")

    _run_each(shared, [_one(shared)], run, conclude)


def status(shared: Shared) -> None:
    """Show the health of each node. Exits 1 unless all is well."""
    clusters = _all(shared)
    for notice in clusters[0].notices():
        warn(notice)
    statuses = [cluster.status(allow=shared.allowed) for cluster in clusters]
    if shared.json:
        show_json([views.status_json(item) for item in statuses])
    else:
        for item in statuses:
            views.show_status(item)
    if not all(item.healthy for item in statuses):
        raise typer.Exit(KubewrightError.exit_code)


def kubeconfig(
    shared: Shared,
    merge: Annotated[bool, typer.Option("--merge", help="Add it to $KUBECONFIG or ~/.kube/config instead.")] = False,
) -> None:
    """Print a kubeconfig with an administrator's rights, good for a year."""
    cluster = _one(shared)
    if not merge:
        return show_json(cluster.kubeconfig_data()) if shared.json else show_raw(cluster.kubeconfig())
    path, context = cluster.merge_kubeconfig()
    if shared.json:
        return show_json({"file": str(path), "context": context})
    return show(f"Added {cluster.name} to {path}. To make it the default: kubectl config use-context {context}")


def output(
    shared: Shared,
    name: Annotated[str | None, typer.Argument(help="One output. Secrets, such as join-token, only by name.")] = None,
) -> None:
    """Print addresses and ids for scripts."""
    cluster = _one(shared)
    if shared.json:
        show_json(cluster.output(name) if name else cluster.outputs())
    elif name:
        show_raw("\n".join(_words(cluster.output(name))))
    else:
        show_raw("\n".join(f"{key}: {' '.join(_words(value))}" for key, value in cluster.outputs().items()))


def _words(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{key}={item}" for key, item in value.items()]
    return value if isinstance(value, list) else [value]


def ssh(
    shared: Shared,
    node: NodeName,
    command: Annotated[list[str] | None, typer.Argument(help="After --. One word is a line for the shell.")] = None,
) -> None:
    """Open a shell on a node, or run one command there."""
    line = None if not command else command[0] if len(command) == 1 else shlex.join(command)
    raise typer.Exit(_one(shared).ssh(node, line, allow=shared.allowed))
