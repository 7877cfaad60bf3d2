"""The `kubewright` command: its sub-commands, and the one place where errors become messages and exit codes."""

import atexit
import functools
import gc
import io
import logging
import sys
from collections.abc import Callable
from typing import Annotated, Any, cast

import typer

from kubewright.cli import (
    cluster_commands,
    file_commands,
    import_command,
    init_command,
    json_views,
    markdown,
    store_commands,
)
from kubewright.cli.console import NoticesOnce, complain, rehearsing, show_json, show_raw, tell
from kubewright.cli.failures import explained
from kubewright.cli.options import Shared, with_shared
from kubewright.errors import InputError
from kubewright.notices import notices

INTERRUPTED = 130

app = typer.Typer(
    name="kubewright",
    help="One YAML file becomes production Kubernetes. Start with: kubewright init",
    epilog="Exit codes: 0 done, 1 failed, 2 bad input, 3 refused as unsafe or locked, 4 changes pending.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib import metadata

        show_raw(f"kubewright {metadata.version('kubewright')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    has_markdown = command is cluster_commands.plan

    @functools.wraps(command)
    def wrapper(shared: Shared, **arguments: Any) -> None:
        notices.handlers = [NoticesOnce()]
        rehearsing.set(shared.rehearse)
        try:
            _ = shared.allowed  # A misspelt kind is an error in every command.
            if shared.markdown and not has_markdown:
                raise InputError("Only plan has -o markdown.", fix="Use -o text or -o json.")
            command(shared, **arguments)
        except (typer.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            tell("\nInterrupted. Run the same command again to go on from here.")
            raise typer.Exit(INTERRUPTED) from None
        except Exception as cause:
            error = explained(cause)
            complain(error)
            if shared.json:
                show_json({"error": json_views.error_json(error)})
            elif shared.markdown and has_markdown:
                show_raw(markdown.failure(error))
            raise typer.Exit(error.exit_code) from None

    return wrapper


_REHEARSING = (
    *(file_commands.config, cluster_commands.prepare, cluster_commands.plan, cluster_commands.apply),
    *(cluster_commands.status, cluster_commands.kubeconfig, cluster_commands.output, cluster_commands.ssh),
    *(cluster_commands.replace, cluster_commands.forget, cluster_commands.destroy),
    *(store_commands.backup, store_commands.restore, store_commands.recover, store_commands.unlock),
)

for _command in (
    *(init_command.init, file_commands.validate, file_commands.config, file_commands.diff, file_commands.schema),
    *(file_commands.render, cluster_commands.prepare, cluster_commands.bundle),
    *(cluster_commands.plan, cluster_commands.apply, cluster_commands.status),
    *(cluster_commands.kubeconfig, cluster_commands.output, cluster_commands.ssh, cluster_commands.replace),
    *(cluster_commands.forget, store_commands.backup, store_commands.restore, store_commands.recover),
    *(store_commands.unlock, store_commands.move_store, cluster_commands.rotate_token, cluster_commands.destroy),
):
    _selects = _command is not init_command.init
    app.command()(with_shared(_guarded(_command), rehearses=_command in _REHEARSING, selects=_selects))
app.command("import")(with_shared(_guarded(import_command.import_), rehearses=False, selects=False))
app.command(hidden=True)(with_shared(_guarded(cluster_commands.credential), rehearses=False))


def main() -> None:
    gc.set_threshold(50_000)  # With the default, much of the start goes to searching new classes for garbage.
    atexit.register(gc.freeze)  # And a tenth of a second of the exit.
    logging.getLogger().addHandler(logging.NullHandler())  # Or libraries would print their own tracebacks.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")  # As the file is, whatever the locale.
    app(prog_name="kubewright")
