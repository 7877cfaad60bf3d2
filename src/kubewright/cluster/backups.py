"""Backups: a snapshot of etcd with the secrets and the version that it needs, in one private tar file."""

import gzip
import hashlib
import io
import json
import os
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, BinaryIO, cast

from kubewright import files
from kubewright.cluster.observation import Observation
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Report, Step
from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.hosts.batch import sh
from kubewright.hosts.ssh import Target
from kubewright.store.disk import Store
from kubewright.store.records import ClusterRecord

FORMAT = 1
AUTOMATIC_KEPT = 10
BEFORE_RESTORE = "before-restore"
ON_HOST = "/var/lib/kubewright/snapshot.db.gz"
_MANIFEST, _SNAPSHOT = "manifest.json", "snapshot.db.gz"


@dataclass(frozen=True)
class Backup:
    path: Path
    cluster_id: str
    kubernetes: str
    taken: datetime
    secrets: dict[str, str] = field(repr=False)


def listed(store: Store) -> list[Path]:
    """Oldest first."""
    return sorted(store.backups.glob("*.tar"))


def taken_at(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def is_whole(snapshot: IO[bytes]) -> bool:
    """etcd ends a snapshot with the checksum of all before it."""
    checksum, tail = hashlib.sha256(), b""
    with gzip.open(snapshot) as stream:
        while data := stream.read(1 << 20):
            data = tail + data
            checksum.update(data[:-32])
            tail = data[-32:]
    return tail == checksum.digest()


@contextmanager
def _member(path: Path, name: str) -> Iterator[IO[bytes]]:
    with tarfile.open(path) as archive:
        yield archive.extractfile(name) or io.BytesIO()


def read(store: Store, name: str | None) -> Backup:
    """The newest unless named. It is checked to its last byte before anything is stopped."""
    known = listed(store)
    # Or repeating an interrupted restore would bring back the very state that it was to undo.
    newest = max((item for item in known if not item.stem.endswith(BEFORE_RESTORE)), default=None)
    path = next((item for item in known if name in (item.name, item.stem)), Path(name)) if name else newest
    if path is None or not path.is_file():
        fix = f"There are: {', '.join(item.stem for item in known[-10:])}." if known else "kubewright backup takes one."
        raise InputError(f"There is no backup {name or f'of {store.cluster}'}.", fix=fix)
    try:
        with _member(path, _MANIFEST) as stream:
            manifest = json.load(stream)
        if manifest["format"] > FORMAT:
            raise RefusedError(f"A newer kubewright wrote {path}.", fix="Upgrade kubewright.")
        with _member(path, _SNAPSHOT) as stream:
            if is_whole(stream):
                taken = datetime.fromisoformat(manifest["taken"])
                return Backup(path, manifest["cluster_id"], manifest["kubernetes"], taken, manifest["secrets"])
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is damaged or incomplete. Nothing was changed.", fix="Name an earlier backup.")


def write(store: Store, snapshot: BinaryIO, label: str) -> Path:
    record, now = store.existing_record(), datetime.now(UTC)
    manifest = {
        "format": FORMAT,
        "cluster_id": record.id,
        "kubernetes": record.release.kubernetes,
        "taken": now.isoformat(),
        "secrets": store.secrets(),
        "record": record.model_dump(mode="json"),
    }
    path = store.backups / f"{now:%Y%m%d-%H%M%S}-{label}.tar"
    draft = store.backups / ".draft"
    with os.fdopen(files.open_private(draft, os.O_WRONLY | os.O_TRUNC), "wb") as stream:
        with tarfile.open(fileobj=stream, mode="w") as archive:
            for name, content in ((_MANIFEST, io.BytesIO(json.dumps(manifest).encode())), (_SNAPSHOT, snapshot)):
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = content.seek(0, os.SEEK_END), 0o600
                content.seek(0)
                archive.addfile(entry, content)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)
    for old in [item for item in listed(store) if item.stem.endswith("-automatic") and label == "automatic"][
        :-AUTOMATIC_KEPT
    ]:
        old.unlink()
    return path


@dataclass(frozen=True)
class TakeBackup:
    target: Target
    label: str

    async def run(self, workspace: Workspace, report: Report) -> None:
        session = await workspace.connections.open(self.target)
        files.make_folder(workspace.store.backups)
        with tempfile.TemporaryFile(dir=workspace.store.backups) as scratch:
            snapshot = cast(BinaryIO, scratch)
            await session.transfer(workspace.distribution.snapshot_command(), into=snapshot)
            snapshot.seek(0)
            if snapshot.read(2) != b"\x1f\x8b" or snapshot.seek(0) or not is_whole(snapshot):
                fix = "Check that the host's login scripts print nothing, and run the command again."
                raise KubewrightError(f"The snapshot from {self.target.name} did not arrive whole.", fix=fix)
            report(f"wrote {write(workspace.store, snapshot, self.label)}")


def backup_step(record: ClusterRecord, seen: Observation, label: str, reason: str) -> Step[Workspace]:
    if not seen.etcd_through:
        raise KubewrightError(
            f"etcd of {record.name} has no majority, so it gives no snapshot.", fix="See kubewright status."
        )
    node = record.nodes[seen.etcd_through]
    action = TakeBackup(Target(seen.etcd_through, node.address, node.ssh, record.provider != "static"), label)
    return Step(id="backup", title="back up etcd", reason=reason, action=action)


@dataclass(frozen=True)
class SendSnapshot:
    target: Target
    backup: Backup

    async def run(self, workspace: Workspace, report: Report) -> None:
        session = await workspace.connections.open(self.target)
        with _member(self.backup.path, _SNAPSHOT) as stream:
            command = f"umask 077; {sh('mkdir', '-p', Path(ON_HOST).parent)}; cat >{ON_HOST}"
            await session.transfer(command, send=cast(BinaryIO, stream))
