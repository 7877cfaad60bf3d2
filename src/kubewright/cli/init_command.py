"""`init`: a starter file, a pipeline, or both. It overwrites nothing, and writes nothing unless all is well."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kubewright import files
from kubewright.cli.choices import Managed, Preset, Service, Target
from kubewright.cli.console import show, show_json, tell, warn
from kubewright.cli.options import Shared
from kubewright.errors import InputError, RefusedError
from kubewright.spec.problems import quoted

if TYPE_CHECKING:
    from kubewright.spec.loading import ClusterFile


def init(
    shared: Shared,
    provider: Annotated[Target | None, typer.Option(help="Where the machines come from.", show_default="local")] = None,
    distribution: Annotated[Managed | None, typer.Option(help="A cloud's own Kubernetes.")] = None,
    preset: Annotated[Preset | None, typer.Option(help="The cheapest cluster on GKE.")] = None,
    name: Annotated[str | None, typer.Option(help="The cluster's name.", show_default="demo")] = None,
    store: Annotated[str | None, typer.Option(metavar="URL", help="A bucket for the store.")] = None,
    ci: Annotated[Service | None, typer.Option(help="Write a pipeline too, or for the file that is there.")] = None,
) -> None:
    """Write a short starter file, or a pipeline."""
    from kubewright.cli import starters
    from kubewright.spec.loading import load

    if shared.environment:
        raise InputError("init takes no environment.", fix="Leave out -e, and add environments to the file.")
    if ci and os.path.lexists(shared.file):
        given = {"provider": provider, "distribution": distribution, "preset": preset, "name": name, "store": store}
        for flag in (flag for flag, value in (given | {"cluster": shared.cluster}).items() if value is not None):
            raise InputError(f"--{flag} is for a new file, and {shared.file} exists.", fix="Leave it out.")
        path = _write_pipeline(shared, ci, load(shared.file))
        return show_json({"pipeline": str(path)}) if shared.json else None
    name = _name(shared, name)
    starter = starters.chosen(provider, distribution, preset)
    if os.path.lexists(shared.file):
        raise RefusedError(f"{shared.file} already exists.", fix="Edit it, or name another file with -f.")
    if ci and (store is None or starter == Target.local):
        what = f"There is no {shared.file} yet, and a pipeline needs machines and a store that outlast its jobs."
        lacking = ["--provider hetzner"] * (starter == Target.local) + ["--store s3://BUCKET/PATH"] * (store is None)
        raise InputError(what, fix=f"Add {' and '.join(x.split()[0] for x in lacking)}, like {' '.join(lacking)}.")
    text = starters.text_of(starter, name, store, with_staging=bool(ci) and not preset)  # Only one is free.
    file = starters.loaded(text, shared.file)
    written = {"pipeline": str(_write_pipeline(shared, ci, file))} if ci else {}
    files.write(shared.file, text, 0o644)
    if shared.json:
        show_json({"file": str(shared.file), **written})
    else:
        show(f"Wrote {shared.file}.")
    if preset:
        tell(starters.leading_comment(starter))
    return tell("Next: ", (shared.command_line("plan"), "bold"), ", as root." if starter == Target.local else "")


def _name(shared: Shared, name: str | None) -> str:
    from kubewright.spec.values import is_name

    if name and shared.cluster not in (None, name):
        raise InputError("--name and --cluster give different names.", fix="Leave out one of them.")
    name = (shared.cluster or "demo") if name is None else name
    if not is_name(name) or len(name) > 50:
        raise InputError(f"{quoted(name)} is not a valid name.", fix="Use up to 50 lower-case letters, digits and '-'.")
    return name


def _write_pipeline(shared: Shared, ci: Service, file: "ClusterFile") -> Path:
    from kubewright.cli.pipelines import github, gitlab, promotion
    from kubewright.spec.writing import to_yaml

    service = github if ci == Service.github else gitlab
    place = file.folder.resolve() / file.path.name
    root = _repository_of(place)
    path = Path(os.path.relpath(root / service.PATH))
    if os.path.lexists(path):
        raise RefusedError(f"{path} already exists.", fix="Move it away, run this again, and compare the two.")
    stages = promotion.promotion_of(file, place.relative_to(root))
    notes = [*stages.summary(), *service.set_up(stages)]
    files.write(path, "".join(f"# {line}\n" for line in notes) + to_yaml(service.document(stages)), 0o644)
    if not shared.json:
        show(f"Wrote {path}.")
    tell("\n".join(notes))
    for warning in stages.warnings:
        warn(warning)
    return path


def _repository_of(file: Path) -> Path:
    """Before `git init`, the working folder if the file is in it."""
    fallback = Path.cwd() if file.is_relative_to(Path.cwd()) else file.parent
    return next((folder for folder in file.parents if (folder / ".git").exists()), fallback)
