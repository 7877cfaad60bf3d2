"""Where a cluster's backups are: in the store, in the bucket of `backups.url`, and on the control planes' disks."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from kubewright import files
from kubewright.backups import archive, names, timer
from kubewright.backups.archive import Backup
from kubewright.backups.names import Entry
from kubewright.cluster.observation import Observation
from kubewright.cluster.workspace import Workspace
from kubewright.errors import InputError, KubewrightError
from kubewright.hosts.batch import sh
from kubewright.store.bucket import open_bucket
from kubewright.store.shelf import Shelf


@dataclass(frozen=True)
class StoredBackup:
    name: str
    taken: datetime
    label: str
    places: tuple[str, ...]


def shelves_of(workspace: Workspace) -> list[Shelf]:
    """The folder on this machine comes first."""
    shelves = workspace.store.backup_shelves()
    settings = workspace.backups
    if settings and settings.url:
        shelves.append(open_bucket(settings, workspace.reader).below(workspace.store.cluster))
    return list({shelf.place: shelf for shelf in shelves}.values())


def passphrases_of(workspace: Workspace) -> list[str]:
    """The first seals new backups."""
    secret = workspace.backups.passphrase if workspace.backups else None
    own = workspace.reader.read(secret) if secret else None
    return list(filter(None, (own, workspace.store.passphrase())))


def entries_on(shelf: Shelf) -> list[Entry]:
    return list(filter(None, map(names.parse, shelf.names())))


def private_file(path: Path) -> BinaryIO:
    return os.fdopen(files.open_private(path, os.O_WRONLY | os.O_TRUNC), "wb")


@dataclass(frozen=True)
class Catalogue:
    places: Mapping[Entry, list[Shelf | str]]  # A string is a control plane's name.
    failures: tuple[KubewrightError, ...]

    @classmethod
    def of(cls, workspace: Workspace, seen: Observation) -> "Catalogue":
        places: dict[Entry, list[Shelf | str]] = {}
        failures = []

        def add(place: Shelf | str, entries: Iterable[Entry]) -> None:
            for entry in entries:
                places.setdefault(entry, []).append(place)

        try:
            for shelf in shelves_of(workspace):
                add(shelf, entries_on(shelf))
        except KubewrightError as error:
            failures.append(error)
            for shelf in workspace.store.backup_shelves()[:1] * (not places):
                add(shelf, entries_on(shelf))
        for name, facts in seen.members.items():
            add(name, timer.read(facts.sections).entries)
        return cls(dict(sorted(places.items(), key=lambda item: item[0].name)), tuple(failures))

    def listed(self) -> list[StoredBackup]:
        return [
            StoredBackup(x.name, x.taken, x.label, tuple(p if isinstance(p, str) else p.place for p in places))
            for x, places in self.places.items()
        ]

    def of_cluster(self, cluster_id: str | None) -> list[Entry]:
        return [entry for entry in self.places if not (cluster_id and entry.id_prefix) or entry.is_of(cluster_id or "")]

    def choose(self, name: str | None, cluster: str, cluster_id: str | None) -> Entry:
        if name:
            found = [entry for entry in self.places if name in (entry.name, entry.file_name)]
        else:
            # Not that one, or repeating an interrupted restore would bring back the very state that it was to undo.
            found = [entry for entry in self.of_cluster(cluster_id) if entry.label != names.BEFORE_RESTORE]
        if self.failures and not (name and found):  # The newest may be the one that cannot be seen.
            error = self.failures[0]
            raise KubewrightError(error.what, cause=error.cause, fix=f"{error.fix} Or name a backup that is elsewhere.")
        if not found:
            known = ", ".join(entry.name for entry in list(self.places)[-10:])
            fix = f"There are: {known}." if known else "kubewright backup takes one. A path to one works too."
            raise InputError(f"There is no backup {name or f'of {cluster}'}.", fix=fix)
        return found[-1]


async def open_backup(workspace: Workspace, seen: Observation, name: str | None) -> Backup:
    """By name or path, or else the newest. It is checked to its last byte."""
    if name == "":
        raise InputError("The backup's name is empty.", fix="Give a name or a path, or leave it out.")
    scratch = workspace.scratch
    passphrases = passphrases_of(workspace)
    if name and Path(name).is_file():
        return archive.read(Path(name), Path(name).stem, passphrases, scratch)
    catalogue = Catalogue.of(workspace, seen)
    path = scratch / "backup.tar"
    entry = catalogue.choose(name, workspace.store.cluster, seen.record.id if seen.record else None)
    failures = []
    for place in catalogue.places[entry]:
        try:
            if isinstance(place, str):
                session = await workspace.connections.open(workspace.connections.used[place])
                with private_file(path) as stream:
                    await session.transfer(sh("cat", f"{timer.FOLDER}/{entry.file_name}"), into=stream)
            else:
                place.download(entry.file_name, path)
            backup = archive.read(path, entry.name, passphrases, scratch)
            # Whoever can write to a bucket could otherwise slip in a cluster of their own making.
            if not backup.sealed and passphrases and not name:
                fix = f"If you trust it, name it: kubewright restore {entry.name}"
                raise InputError(f"The newest backup, {entry.name}, is not encrypted.", fix=fix)
            return backup
        except KubewrightError as error:
            failures.append(error)
    raise failures[0]
