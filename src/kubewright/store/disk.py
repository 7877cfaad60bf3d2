"""The store as a private folder beside the file."""

import json
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from kubewright import files
from kubewright.errors import KubewrightError, RefusedError
from kubewright.store import lock
from kubewright.store.records import FORMAT, ClusterRecord, Document, Entries, Prepared
from kubewright.tools.upstream import Release

FOLDER = ".kubewright"
LOGS_KEPT = 50

Kind = TypeVar("Kind", bound=Document)


def stored_clusters(beside: Path) -> list[str]:
    return sorted(path.parent.name for path in (beside / FOLDER / "clusters").glob("*/cluster.json"))


@dataclass(frozen=True)
class Store:
    """One cluster's part of the store. Anyone may read; writing takes the lock."""

    beside: Path
    cluster: str

    @property
    def root(self) -> Path:
        return self.beside / FOLDER

    @property
    def folder(self) -> Path:
        return self.root / "clusters" / self.cluster

    @property
    def backups(self) -> Path:
        """Apart from the cluster's folder, so that they outlive `destroy`."""
        return self.root / "backups" / self.cluster

    def lock(self, command: str) -> AbstractContextManager[None]:
        self._make_private_root()
        return lock.hold(self.root / "locks" / self.cluster, self.cluster, command)

    def record(self) -> ClusterRecord | None:
        return self._read("cluster.json", ClusterRecord)

    def existing_record(self) -> ClusterRecord:
        if record := self.record():
            return record
        raise KubewrightError(f"{self.cluster} does not exist yet.", fix="Run kubewright apply.")

    def secrets(self) -> dict[str, str]:
        return (self._read("secrets.json", Entries) or Entries()).entries

    def host_keys(self) -> dict[str, str]:
        return (self._read("host-keys.json", Entries) or Entries()).entries

    def prepared(self) -> Release | None:
        document = self._read("prepared.json", Prepared)
        return document.release if document else None

    def save_prepared(self, release: Release) -> None:
        self._write("prepared.json", Prepared(release=release))

    def save_record(self, record: ClusterRecord) -> None:
        self._write("cluster.json", record)

    def save_secrets(self, secrets: dict[str, str]) -> None:
        self._write("secrets.json", Entries(entries=secrets))

    def save_host_keys(self, keys: dict[str, str]) -> None:
        self._write("host-keys.json", Entries(entries=keys))

    def remove(self) -> None:
        # The record goes first: one without its secrets would read as a damaged store.
        (self.folder / "cluster.json").unlink(missing_ok=True)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def new_log(self, command: str) -> Path:
        self._make_private_root()
        folder = self.root / "logs" / self.cluster
        for old in sorted(folder.glob("*.log"))[: 1 - LOGS_KEPT]:
            old.unlink()
        return folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{command}.log"

    def _make_private_root(self) -> None:
        """Checked each time: a store that was copied or unpacked may have lost its mode or its .gitignore."""
        try:
            if not (self.root / ".gitignore").exists():
                files.write(self.root / ".gitignore", "*\n")
            if self.root.stat().st_mode & 0o077:
                self.root.chmod(0o700)
        except OSError as error:
            raise files.unusable(self.root, error) from None

    def _write(self, name: str, document: Document) -> None:
        self._make_private_root()
        files.write(self.folder / name, document.model_dump_json(indent=2) + "\n")

    def _read(self, name: str, kind: type[Kind]) -> Kind | None:
        path = self.folder / name
        try:
            data = json.loads(path.read_bytes())
            if data["format"] > FORMAT:
                cause = f"It has format {data['format']}, and this release reads up to {FORMAT}."
                raise RefusedError(f"A newer kubewright wrote {path}.", cause=cause, fix="Upgrade kubewright.")
            return kind.model_validate(data)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise files.unusable(path, error) from None
        except (ValueError, KeyError, TypeError):
            # No detail: it would quote the secrets.
            raise KubewrightError(f"{path} is damaged.", fix=f"Put back a copy of {self.folder}.") from None
