"""One cluster's part of the store, in a private folder beside the file or in a bucket."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from kubewright.errors import KubewrightError, RefusedError
from kubewright.masking import Masker
from kubewright.spec.model import StoreSettings
from kubewright.spec.secrets import SecretReader
from kubewright.store.bucket import BucketShelf, open_bucket
from kubewright.store.documents import (
    EDITION,
    HOST_KEYS,
    NAMES,
    PREPARED,
    RECORD,
    SECRETS,
    TOFU,
    Documents,
    Kind,
    encoded,
    marker_in,
)
from kubewright.store.folder import Folder
from kubewright.store.lease import Lease
from kubewright.store.places import BucketPlace, DiskPlace, make_private
from kubewright.store.records import ClusterRecord, Document, Edition, Entries, Prepared, StoreCopy
from kubewright.store.shelf import Shelf
from kubewright.tools.upstream import Release

FOLDER = ".kubewright"
LOGS_KEPT = 50


@dataclass(frozen=True)
class Store:
    """Anyone may read; writing takes the lock. A run reads and writes through the object that it locked."""

    beside: Path
    cluster: str
    settings: StoreSettings | None = None
    masker: Masker | None = field(default=None, compare=False, repr=False)
    root_name: str = FOLDER

    @property
    def root(self) -> Path:
        return self.beside / self.root_name

    @property
    def folder(self) -> Path:
        return self.root / "clusters" / self.cluster

    @property
    def backups(self) -> Path:
        """Apart from the cluster's folder, so that they outlive `destroy`."""
        return self.root / "backups" / self.cluster

    @property
    def place(self) -> str:
        return self.documents.place.shelf.place

    @cached_property
    def documents(self) -> Documents:
        return self._documents_of(self.cluster)

    def passphrase(self) -> str | None:
        return self._passphrase

    def backup_shelves(self) -> list[Shelf]:
        return [Folder(self.backups), *([self._bucket.below(f"backups/{self.cluster}")] if self._bucket else [])]

    @contextlib.contextmanager
    def lock(self, command: str) -> Iterator[Lease]:
        make_private(self.root)
        with self.documents.place.hold(command) as lease, self._opened():
            yield lease

    def holder(self) -> str | None:
        return self.documents.place.holder()

    def unlock(self) -> None:
        self.documents.place.unlock()

    def record(self) -> ClusterRecord | None:
        return self._read(RECORD, ClusterRecord)

    def existing_record(self) -> ClusterRecord:
        if record := self.record():
            return record
        raise KubewrightError(
            f"{self.cluster} does not exist yet.",
            fix="Run kubewright apply. If it does exist, name its store, or run kubewright recover.",
        )

    def secrets(self) -> dict[str, str]:
        return self._entries(SECRETS)

    def host_keys(self) -> dict[str, str]:
        return self._entries(HOST_KEYS)

    def prepared(self) -> Release | None:
        document = self._read(PREPARED, Prepared)
        return document.release if document else None

    def tofu_state(self, provider: str) -> str | None:
        return self._entries(TOFU).get(provider)

    def edition(self) -> Edition:
        return self._read(EDITION, Edition) or Edition()

    def copy(self) -> StoreCopy | None:
        if (record := self.record()) is None:
            return None
        return StoreCopy(
            cluster_id=record.id,
            kubernetes=record.release.kubernetes,
            secrets=self.secrets(),
            record=record,
            host_keys=self.host_keys(),
            edition=self.edition(),
        )

    def siblings(self, apart_from: Collection[str] = ()) -> dict[str, ClusterRecord]:
        """The store's other clusters, without those that have moved, are damaged or have another passphrase."""
        found = {}
        for name in (name for name in self.documents.clusters() if name not in apart_from):
            with contextlib.suppress(KubewrightError):
                if name != self.cluster and (record := self._documents_of(name).parsed(RECORD, ClusterRecord)):
                    found[name] = record
        return found

    def save_prepared(self, release: Release) -> None:
        self._write({PREPARED: Prepared(release=release)})

    def save_record(self, record: ClusterRecord) -> None:
        self._write({RECORD: record})

    def save_secrets(self, secrets: dict[str, str]) -> None:
        self._write({SECRETS: Entries(entries=secrets)})

    def save_host_keys(self, keys: dict[str, str]) -> None:
        self._write({HOST_KEYS: Entries(entries=keys)})

    def save_tofu_state(self, provider: str, text: str) -> None:
        self._write({TOFU: Entries(entries=self._entries(TOFU) | {provider: text})})

    def save_edition(self, edition: Edition) -> None:
        self._write({EDITION: edition})

    def adopt(self, copy: StoreCopy) -> None:
        secrets = Entries(entries=copy.secrets)
        host_keys = Entries(entries=copy.host_keys)
        self._write({SECRETS: secrets, HOST_KEYS: host_keys, RECORD: copy.record, EDITION: copy.edition})

    def remove(self) -> None:
        with self._writing():
            # The record goes before its secrets: one without them would read as a damaged store.
            self.documents.delete(NAMES[::-1])
            self.documents.place.remove_folder()

    def new_log(self, command: str) -> Path:
        make_private(self.root)
        folder = self.root / "logs" / self.cluster
        for old in sorted(folder.glob("*.log"))[: 1 - LOGS_KEPT]:
            old.unlink()
        return folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{command}.log"

    @cached_property
    def _reader(self) -> SecretReader:
        return SecretReader(self.beside, self.masker or Masker())

    @cached_property
    def _passphrase(self) -> str | None:
        return self._reader.read(self.settings.passphrase) if self.settings and self.settings.passphrase else None

    @cached_property
    def _bucket(self) -> BucketShelf | None:
        return open_bucket(self.settings, self._reader) if self.settings and self.settings.url else None

    def _documents_of(self, cluster: str) -> Documents:
        place = BucketPlace(self._bucket, cluster) if self._bucket else DiskPlace(Folder(self.root), cluster)
        return Documents(place, self.passphrase)

    def _refuse_if_elsewhere(self, record: bytes | None) -> None:
        if marker := marker_in(record):
            raise self.documents.moved(marker)
        if record is None and self._bucket and (local := Folder(self.folder).read(RECORD)) and not marker_in(local):
            what = f"The store of {self.cluster} is still in {self.folder}, and not in {self._bucket.place}."
            raise RefusedError(what, fix="Run kubewright move-store.")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[None]:
        with self.documents.opened():
            self._refuse_if_elsewhere(self.documents.read(RECORD))
            self.documents.reseal()
            yield

    def _writing(self) -> contextlib.AbstractContextManager[object]:
        if self.documents.is_open:
            return contextlib.nullcontext()
        return self.lock("write") if self._bucket else self._opened()

    def _write(self, documents: dict[str, Document]) -> None:
        with self._writing():
            make_private(self.root)
            for name, document in documents.items():
                self.documents.write(name, encoded(document))

    def _entries(self, name: str) -> dict[str, str]:
        """A copy, because all who read a document share it."""
        return dict((self._read(name, Entries) or Entries()).entries)

    def _read(self, name: str, kind: type[Kind]) -> Kind | None:
        if (document := self.documents.parsed(name, kind)) is None:
            self._refuse_if_elsewhere(None if name == RECORD else self.documents.read(RECORD))
        return document
