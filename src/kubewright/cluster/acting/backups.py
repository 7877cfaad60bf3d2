"""Takes, proves and sends snapshots of etcd."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from kubewright.backups import archive, names
from kubewright.backups.archive import Backup
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.stored_backups import entries_on, passphrases_of, private_file, shelves_of
from kubewright.cluster.workspace import Workspace
from kubewright.engine.gathering import each_of
from kubewright.engine.steps import Report
from kubewright.errors import KubewrightError, combined
from kubewright.hosts.batch import sh
from kubewright.hosts.facts import read_sections
from kubewright.hosts.session import Session
from kubewright.hosts.ssh import Target

AUTOMATIC_KEPT = 10
ON_HOST = "/var/lib/kubewright/snapshot.db.gz"
_TO_VERIFY = "/var/lib/kubewright/verify.db.gz"


@dataclass(frozen=True)
class Verification:
    backup: str
    revision: int
    objects: dict[str, int]  # By kind, or by API group for custom ones.


def _snapshot(workspace: Workspace) -> Path:
    """Where `archive.read` leaves one, too. A restore sends it."""
    return workspace.scratch / "snapshot.db.gz"


async def _fetch(session: Session, command: str, target: Path) -> None:
    with private_file(target) as stream:
        await session.transfer(command, into=stream)
    if not await asyncio.to_thread(archive.is_whole, target):
        fix = "Check that the host's login scripts print nothing, and run the command again."
        raise KubewrightError(f"The snapshot from {session.name} did not arrive whole.", fix=fix)


async def _send(session: Session, snapshot: Path, path: str) -> None:
    with snapshot.open("rb") as stream:
        await session.transfer(f"umask 077; {sh('mkdir', '-p', Path(path).parent)}; cat >{path}", send=stream)


def keep(workspace: Workspace, snapshot: Path, label: str) -> Path:
    """On this machine first. A bucket that is down stops no repair, but fails a backup that was asked for."""
    copy = workspace.store.copy()
    now = datetime.now(UTC)
    assert copy, "a backup comes after the record"
    path = workspace.store.backups / f"{names.name_for(now, copy.cluster_id, label)}.tar"
    archive.write(path, copy, snapshot, now, next(iter(passphrases_of(workspace)), None))
    try:
        for number, shelf in enumerate(shelves_of(workspace)):
            if number:
                shelf.upload(path.name, path)
            if label == names.AUTOMATIC:
                for old in names.surplus(entries_on(shelf), copy.cluster_id, label, AUTOMATIC_KEPT):
                    shelf.delete(old.file_name)
    except KubewrightError as error:
        if label == names.MANUAL:
            raise KubewrightError(f"The backup is only in {path}.", cause=error.what, fix=error.fix) from None
        workspace.warnings.append(f"The backup is only in {path}. {error.what}")
    return path


@dataclass(frozen=True)
class TakeBackup:
    target: Target
    label: str

    async def run(self, workspace: Workspace, report: Report) -> None:
        session = await workspace.connections.open(self.target)
        snapshot = workspace.scratch / "taken.db.gz"
        await _fetch(session, workspace.distribution.snapshot_command(), snapshot)
        path = workspace.results["backup"] = await asyncio.to_thread(keep, workspace, snapshot, self.label)
        report(f"wrote {path}")


@dataclass(frozen=True)
class Rescue:
    """Backs up the survivor that has come furthest. A restore that is interrupted later goes on from that backup."""

    survivors: tuple[Target, ...]

    async def run(self, workspace: Workspace, report: Report) -> None:
        async def revision(target: Target) -> int:
            session = await workspace.connections.open(target)
            script = f"take_lock\n{workspace.distribution.rescue(ON_HOST)}"
            return int(read_sections(await session.run(script, timeout=1800, report=report))["revision"])

        revisions, failures = await each_of({target.name: revision(target) for target in self.survivors})
        if not revisions:
            raise combined("No survivor's data can be read. Restore a backup instead.", list(failures.values()))
        if failures and "forget-host" not in workspace.allow:
            what = (
                "A survivor that may have the latest writes cannot be read. To do without it, add --allow forget-host."
            )
            raise combined(what, list(failures.values()))
        workspace.warnings += [f"The data of {name} was of no use. {error.what}" for name, error in failures.items()]
        best = max((x for x in self.survivors if x.name in revisions), key=lambda x: revisions[x.name])
        await _fetch(await workspace.connections.open(best), sh("cat", ON_HOST), _snapshot(workspace))
        path = await asyncio.to_thread(keep, workspace, _snapshot(workspace), names.SURVIVOR)
        await Note(cluster={"restoring": path.stem}).run(workspace, report)
        report(f"took revision {revisions[best.name]} from {best.name}")


@dataclass(frozen=True)
class SendSnapshot:
    target: Target

    async def run(self, workspace: Workspace, report: Report) -> None:
        await _send(await workspace.connections.open(self.target), _snapshot(workspace), ON_HOST)


@dataclass(frozen=True)
class VerifyBackup:
    """Goes the whole way of a restore, from the stored file, but into a scratch etcd with no network."""

    target: Target
    backup: Backup

    async def run(self, workspace: Workspace, report: Report) -> None:
        backup = self.backup
        session = await workspace.connections.open(self.target)
        await _send(session, backup.snapshot, _TO_VERIFY)
        script = f"take_lock\n{workspace.distribution.count_objects(_TO_VERIFY)}"
        found = read_sections(await session.run(script, timeout=1800, report=report))
        objects = {kind: int(count) for count, kind in map(str.split, found["objects"].splitlines())}
        if not objects.get("namespaces"):
            raise KubewrightError(f"The backup {backup.name} holds no cluster.", fix="Take a new one.")
        workspace.results["verification"] = Verification(backup.name, int(found["revision"]), objects)
