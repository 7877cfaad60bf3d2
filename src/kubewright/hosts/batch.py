"""Changes to a host as values: files, the components that they make up, and scripts."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from kubewright.digests import digest

STATE = "/etc/kubewright"


def sh(*words: object) -> str:
    """One command. Each word stays one word, whatever it holds."""
    return shlex.join(map(str, words))


@dataclass(frozen=True)
class File:
    path: str
    content: str = field(repr=False)
    mode: int = 0o644

    def script(self) -> str:
        return sh("put", self.path, f"{self.mode:o}", self.content)


@dataclass(frozen=True)
class Batch:
    """One round trip's changes: the script, and the files that it writes."""

    script: str = field(repr=False)
    files: tuple[File, ...] = ()
    components: tuple["Component", ...] = field(default=(), repr=False)


def batch(files: Sequence[File], *commands: str) -> Batch:
    return Batch("\n".join([*(file.script() for file in files), *commands]), tuple(files))


@dataclass(frozen=True)
class Component:
    """Something that kubewright keeps as it should be on a host, such as the API proxy.

    Its files' checksums are noted only after `activate` has succeeded, so a half-applied one is applied again.
    """

    name: str
    files: tuple[File, ...]
    activate: str = field(default="", repr=False)
    check: str = "true"  # Succeeds while it works.
    disrupts: bool = False  # New settings then reach members a few at a time.
    # What `activate` fetches, so that a bundle can hold it and send it ahead.
    downloads: tuple[str, ...] = ()  # Upstream's paths.
    packages: tuple[str, ...] = ()  # As PROGRAM:PACKAGE, for a host that lacks the program, or as :PACKAGE.

    @property
    def all_files(self) -> tuple[File, ...]:
        return (*self.files, File(f"{STATE}/checks/{self.name}", self.check + "\n"))

    @property
    def checksums(self) -> str:
        return "".join(f"{digest(file.content)}  {file.path}\n" for file in self.all_files)

    def script(self) -> str:
        current = f'[ "$({sh("component_state", self.name)})" = {sh(f"{digest(self.checksums)} working")} ]'
        # Noted before anything can fail, so that destroy finds the files of a batch that did.
        note = sh("printf", r"%s\n", *(file.path for file in self.all_files)) + " >>$STATE/written"
        record = sh("record_component", self.name, self.checksums)
        reload = [sh("load_unit", file.path) for file in self.files if file.path.endswith(".service")]
        changes = batch(self.all_files, *reload, self.activate, record)
        return f"if ! {current}; then\n{note}\n{changes.script}\nfi"


def apply_components(components: Sequence[Component]) -> Batch:
    script = "\n".join(["wait_for_boot", *(component.script() for component in components)])
    return Batch(script, tuple(file for component in components for file in component.all_files), tuple(components))


def unit(name: str, description: str, *service: str, after: str = "network-online.target", more: str = "") -> File:
    lines = ["[Unit]", f"Description={description}", "Wants=network-online.target", f"After={after}"]
    lines += ["StartLimitIntervalSec=0", *more.splitlines()]
    lines += ["", "[Service]", *service, "", "[Install]", "WantedBy=multi-user.target", ""]
    return File(f"/etc/systemd/system/{name}.service", "\n".join(lines))
