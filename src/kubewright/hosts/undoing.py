"""Components that leave a script on the host which undoes them, and what they are built from."""

import re
from collections.abc import Iterable, Iterator, Sequence

from kubewright.digests import digest
from kubewright.hosts.batch import STATE, Batch, Component, File, sh, unit
from kubewright.hosts.session import script

PREFIX = "os-"
UNITS = "/etc/systemd/system"
PACKAGE_LOCK_SECONDS = 300
ONCE = ("Type=oneshot", "RemainAfterExit=yes")


def removal(names: Iterable[str]) -> Batch:
    def lines(name: str) -> Iterator[str]:
        undo, check, note = (sh(f"{STATE}/{folder}/{name}") for folder in ("undo", "checks", "applied"))
        yield f"[ ! -e {undo} ] || bash {undo}"
        yield f"rm -f {undo} {check} {note}"

    return Batch("\n".join(line for name in names for line in lines(name)))


def after_first_boot() -> list[str]:
    return [script("install.sh"), f"wait_for_first_boot {PACKAGE_LOCK_SECONDS}"]


def installing(program_and_package: str) -> list[str]:
    return [*after_first_boot(), sh("install_packages", PACKAGE_LOCK_SECONDS, program_and_package)]


def starting(name: str) -> str:
    return sh("start_unit", f"kubewright-{name}")


def standalone(scripts: Sequence[str], *commands: str) -> str:
    return "\n".join(["#!/bin/bash", script("prelude.sh"), *map(script, scripts), *commands, ""])


def script_service(
    name: str, title: str, scripts: Sequence[str], command: str, *settings: str, after: str = "network-online.target"
) -> list[File]:
    """The command stays in a script, because a unit would read `%` and `$` in it."""
    path = f"{STATE}/os/{name}.sh"
    service = unit(f"kubewright-{name}", title, *settings, f"ExecStart=/bin/bash {path}", after=after)
    return [File(path, standalone(scripts, command)), service]


def undoable(
    name: str,
    scripts: Sequence[str],
    activate: Sequence[str],
    undo: Sequence[str],
    check: str,
    files: Sequence[File] = (),
    packages: Sequence[str] = (),
) -> Component:
    """The undo script needs nothing else on the host, and is there before anything has changed."""
    paths = [file.path for file in files]
    units = [path.removeprefix(f"{UNITS}/") for path in paths if re.fullmatch(f"{UNITS}/[^/]+", path)]
    lines = [
        # Only a changed file has a component applied again, and some have no other.
        f"# Undoes {digest(sh(*activate))}",
        *(f"{sh('systemctl', '-q', 'disable', '--now', unit)} 2>/dev/null || true" for unit in units),
        *undo,
        *[sh("rm", "-f", *paths)] * bool(paths),
        *["systemctl daemon-reload"] * any(path.startswith(UNITS) for path in paths),
        *(f"{sh('systemctl', 'reset-failed', unit)} 2>/dev/null || true" for unit in units),
    ]
    undo_file = File(f"{STATE}/undo/{PREFIX}{name}", standalone(scripts, *lines), 0o755)
    activation = "\n".join(["mkdir -p $STATE/os", *map(script, scripts), *activate])
    return Component(PREFIX + name, (undo_file, *files), activation, check, packages=tuple(packages))
