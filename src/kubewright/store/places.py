"""Where one cluster's documents and lock are: on disk, or in a bucket. Both have the same layout."""

import contextlib
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kubewright import files
from kubewright.errors import RefusedError
from kubewright.files import named
from kubewright.store import lock
from kubewright.store.bucket import BucketShelf, Version
from kubewright.store.bucket_lease import BucketLease, BucketLock
from kubewright.store.folder import Folder
from kubewright.store.lease import Lease


def make_private(root: Path) -> None:
    """Checked each time: a store that was copied or unpacked may have lost its mode or its .gitignore."""
    with named(root):
        if not (root / ".gitignore").exists():
            files.write(root / ".gitignore", "*\n")
        if root.stat().st_mode & 0o077:
            root.chmod(0o700)


@dataclass(frozen=True)
class DiskPlace:
    root: Folder
    cluster: str

    @property
    def shelf(self) -> Folder:
        return self.root.below(f"clusters/{self.cluster}")

    @contextlib.contextmanager
    def hold(self, command: str) -> Iterator[Lease]:
        with lock.hold(self._lock, self.cluster, command) as lease:
            with named(self.shelf.path):
                # A killed run's draft would keep plain secrets after the store is encrypted or moved.
                for draft in self.shelf.path.glob(".*.json.*"):
                    draft.unlink(missing_ok=True)
            yield lease

    def holder(self) -> str | None:
        return lock.holder(self._lock)

    def unlock(self) -> None:
        if holder := self.holder():
            cause = "That process is alive, and a lock on disk ends only with its process."
            raise RefusedError(f"{self.cluster} is locked by {holder}.", cause=cause, fix="End that process.")

    def load(self, name: str) -> bytes | None:
        return self.shelf.read(name)

    def write(self, name: str, data: bytes) -> None:
        self.shelf.write(name, data)

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            self.shelf.delete(name)

    def remove_folder(self) -> None:
        with named(self.shelf.path), contextlib.suppress(FileNotFoundError):
            shutil.rmtree(self.shelf.path)

    @property
    def _lock(self) -> Path:
        return self.root.path / "locks" / self.cluster


class BucketPlace:
    """Writes only over what it loaded under the lock, so a holder that stalled cannot undo its successor's work."""

    def __init__(self, root: BucketShelf, cluster: str) -> None:
        self.root = root
        self.cluster = cluster
        self.shelf = root.below(f"clusters/{cluster}")
        self._lock = BucketLock(root.below("locks"), cluster)
        self._lease: BucketLease | None = None
        self._known: dict[str, tuple[bytes, Version]] = {}
        self._unanswered: dict[str, set[bytes]] = defaultdict(set)  # Writes that failed, and yet may have arrived.

    @contextlib.contextmanager
    def hold(self, command: str) -> Iterator[Lease]:
        with self._lock.hold(command) as lease:
            self._lease = lease
            self._known = {}
            self._unanswered = defaultdict(set)
            yield lease

    def holder(self) -> str | None:
        return self._lock.holder()

    def unlock(self) -> None:
        self._lock.unlock()

    def load(self, name: str) -> bytes | None:
        if found := self.shelf.find(name):
            self._known[name] = found.data, found.version
        return found.data if found else None

    def write(self, name: str, data: bytes) -> None:
        assert self._lease
        self._lease.check()
        (old, expected), unanswered = self._known.get(name, (None, None)), self._unanswered[name]
        if data == old and not unanswered:
            return
        unanswered.add(data)
        if not (version := self.shelf.swap(name, data, expected, unanswered.__contains__)):
            self._lease.renew()
            self._lease.check()
            fix = "Make sure that no other run is going on, and run the command again."
            raise RefusedError(f"Someone else wrote {self.shelf.place}/{name} during this run.", fix=fix)
        self._known[name] = data, version
        unanswered.clear()

    def delete(self, names: Sequence[str]) -> None:
        assert self._lease
        self._lease.renew()  # A delete cannot be made conditional, so the lock is proved just before.
        for name in names:
            self._lease.check()
            if name in self._known or self._unanswered[name]:
                self.shelf.delete(name)
                self._known.pop(name, None)

    def remove_folder(self) -> None:
        """A bucket has none."""


Place = DiskPlace | BucketPlace
