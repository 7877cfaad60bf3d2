"""The flags that commands share."""

import contextlib
import functools
import inspect
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kubewright.errors import KubewrightError
from kubewright.spec import DEFAULT_FILE
from kubewright.spec.allowances import ALLOWANCES, checked_allowances

if TYPE_CHECKING:
    from kubewright.spec.loading import Variant


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


def _variants(context: typer.Context) -> tuple["Variant", ...]:
    from kubewright.spec.loading import load

    with contextlib.suppress(KubewrightError):
        return load(context.params.get("file") or DEFAULT_FILE).variants
    return ()


def complete_environments(context: typer.Context) -> list[str]:
    return sorted({variant.environment for variant in _variants(context) if variant.environment})


def _clusters(context: typer.Context) -> list[str]:
    return [variant.spec.name for variant in _variants(context)]


def complete_nodes(context: typer.Context) -> list[str]:
    from kubewright.spec.nodes import nodes_of

    if context.params.get("rehearse"):
        return []
    variants = (variant for variant in _variants(context) if variant.environment == context.params.get("environment"))
    return [node.name for variant in variants for node in nodes_of(variant.spec)]


def _option(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Shared options", **settings)


@dataclass(frozen=True, kw_only=True)
class Shared:
    file: Annotated[Path, _option("--file", "-f", help="The cluster file.", readable=False)] = Path(DEFAULT_FILE)
    environment: Annotated[
        str | None,
        _option("--environment", "-e", help="An environment of the file.", autocompletion=complete_environments),
    ] = None
    cluster: Annotated[
        str | None, _option("--cluster", help="One of the file's clusters.", autocompletion=_clusters)
    ] = None
    yes: Annotated[bool, _option("--yes", "-y", help="Do not ask before changing.")] = False
    allow: Annotated[
        list[str] | None,
        _option(
            "--allow",
            metavar="KIND",
            help=f"Permit what --yes does not: {', '.join(ALLOWANCES)}.",
            autocompletion=lambda: list(ALLOWANCES),
        ),
    ] = None
    output: Annotated[Format, _option("--output", "-o", help="The result's form. Only plan has markdown.")] = (
        Format.text
    )
    rehearse: Annotated[
        bool, _option("--rehearse", help="Work on a small copy of the cluster on this machine, not on the real one.")
    ] = False

    @property
    def json(self) -> bool:
        return self.output == Format.json

    @property
    def markdown(self) -> bool:
        return self.output == Format.markdown

    @property
    def allowed(self) -> frozenset[str]:
        return checked_allowances([kind for kinds in self.allow or () for kind in kinds.split(",")])

    def command_line(self, *words: str, cluster: str | None = None) -> str:
        """A command for the user to type next, about the same file and cluster."""
        flags = ["-f", str(self.file)] * (self.file != Path(DEFAULT_FILE))
        flags += ["-e", self.environment] if self.environment else []
        flags += ["--cluster", name] if (name := cluster or self.cluster) else []
        flags += ["--rehearse"] * self.rehearse
        return shlex.join([*["sudo"] * ("SUDO_UID" in os.environ), "kubewright", *words, *flags])


def with_shared(command: Callable[..., None], *, rehearses: bool, selects: bool = True) -> Callable[..., None]:
    """Show typer the shared flags as the command's own, and hand them over as its first argument."""
    shared = {name: x for name, x in inspect.signature(Shared).parameters.items() if rehearses or name != "rehearse"}
    if not selects:  # It stays a flag, so that the command can say why it takes none.
        hidden = Annotated[str | None, typer.Option("--environment", "-e", hidden=True)]
        shared["environment"] = shared["environment"].replace(annotation=hidden)
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = Shared(**{name: arguments.pop(name) for name in shared})
        command(options, **arguments)

    parameters = [*own, *shared.values()]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
