"""Commands that need only the file: no network, credentials or root."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

import kubewright
from kubewright.cli import views
from kubewright.cli.console import counted, show, show_json, show_raw, warn
from kubewright.cli.options import Shared, complete_environments
from kubewright.cli.runs import all_clusters
from kubewright.errors import InputError


def validate(shared: Shared) -> None:
    """Check the file, with all its clusters and environments."""
    from kubewright.spec.loading import load
    from kubewright.spec.nodes import mesh_of, providers_in_use, role_count
    from kubewright.spec.workload_checks import missing_paths

    file = load(shared.file)
    specs = [variant.spec for variant in file.variants]
    if shared.environment is not None or shared.cluster is not None:
        specs = file.select(shared.environment, shared.cluster)
    for warning in dict.fromkeys(text for spec in specs for text in missing_paths(spec, file.folder)):
        warn(warning)
    if shared.json:
        show_json({"valid": True, "clusters": [spec.name for spec in specs]})
        return
    for spec in specs:
        control_planes = counted(role_count(spec, "control-plane"), "control plane")
        workers = counted(role_count(spec, "worker"), "worker")
        if balancers := role_count(spec, "balancer"):
            control_planes = f"{control_planes}, {workers}"
            workers = counted(balancers, "balancer node")
        head = spec.kubernetes.distribution.upper() if spec.kubernetes.is_managed else control_planes
        kinds = ", ".join(sorted({provider.type for provider in providers_in_use(spec).values()}))
        show(f"{spec.name} is valid: {head} and {workers} on {kinds}{', in a mesh' * bool(mesh_of(spec))}.")


def config(shared: Shared) -> None:
    """Print the clusters with their defaults filled in."""
    from kubewright.spec.loading import load
    from kubewright.spec.nodes import resolved
    from kubewright.spec.writing import to_yaml

    if shared.rehearse:
        documents = [resolved(cluster.spec) for cluster in all_clusters(shared) if cluster.spec]
    else:
        documents = [resolved(spec) for spec in load(shared.file).select(shared.environment, shared.cluster)]
    if shared.json:
        show_json(documents)
    else:
        show_raw(to_yaml(*documents))


def diff(
    shared: Shared,
    environments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FIRST] SECOND", help="One alone is compared with the base.", autocompletion=complete_environments
        ),
    ] = None,
) -> None:
    """Show how two environments differ, or one and the base."""
    names = [*filter(None, [shared.environment]), *(environments or ())]
    if len(names) not in (1, 2):
        raise InputError("diff takes one environment or two.", fix="Write diff staging, or diff staging production.")
    first = names[0] if len(names) == 2 else None
    comparisons = kubewright.compare(shared.file, first=first, second=names[-1], cluster=shared.cluster)
    if shared.json:
        show_json([dataclasses.asdict(comparison) for comparison in comparisons])
        return
    for comparison in comparisons:
        views.show_comparison(comparison, first, names[-1])


def schema(shared: Shared) -> None:
    """Print the file's JSON Schema, for editors."""
    from kubewright.spec.schema import json_schema

    show_json(json_schema())


def render(shared: Shared, out: Annotated[Path, typer.Option(help="The folder to write to.")]) -> None:
    """Write what would reach the hosts, with placeholders for secrets."""
    clusters = kubewright.open_clusters(shared.file, environment=shared.environment, cluster=shared.cluster)
    written = {cluster.name: cluster.render(out) for cluster in clusters}
    if shared.json:
        show_json([{"cluster": name, "files": list(map(str, paths))} for name, paths in written.items()])
        return
    for name, paths in written.items():
        show(f"Wrote {counted(len(paths), 'file')} to {out / name}.")
