"""Moves a cluster's store to another place or passphrase. Run again after a kill, it finishes the move."""

import contextlib
import hashlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.store.documents import EDITION, NAMES, RECORD, SECRETS, Documents, encoded, marker_in
from kubewright.store.lease import Lease
from kubewright.store.places import make_private
from kubewright.store.records import ClusterRecord, Edition, Entries, Moved
from kubewright.store.shelf import Shelf
from kubewright.store.store import Store

Convert = Callable[[Path], None]


def move(source: Store, target: Store, convert: Convert = lambda _: None) -> None:
    """`convert` may rewrite a scratch copy of each backup, to put it under the target's passphrase."""
    if _address(source) == _address(target):
        with _locked(target, source.passphrase()) as lease:
            _record_to_move(target.documents)
            target.documents.reseal()
            _copy_backups(target, target, convert, [lease])
        return
    with _locked(source, target.passphrase()) as ours, _locked(target, None) as theirs:
        old, new = source.documents, target.documents
        marker = marker_in(old.read(RECORD))
        there = _record_in(new)
        if not (marker and there and (marker.moved_to, marker.cluster_id) == (new.place.root.place, there.id)):
            record = _record_to_move(old)
            if there:
                _refuse_to_overwrite(old, new, record, there)
            _copy_documents(old, new)
            marker = Moved(moved_to=new.place.root.place, cluster_id=record.id)
        copied = _copy_backups(source, target, convert, [ours, theirs])
        theirs.check()
        old.write(RECORD, encoded(marker), plain=True)
        old.delete([name for name in NAMES if name != RECORD])
        for shelf, name in copied:
            ours.check()
            shelf.delete(name)


def _address(store: Store) -> object:
    settings = store.settings
    return (settings.url, settings.endpoint, settings.account) if settings and settings.url else store.root.resolve()


@contextlib.contextmanager
def _locked(store: Store, other_passphrase: str | None) -> Iterator[Lease]:
    """Not `Store.lock`, which refuses a store that is halfway through a move."""
    make_private(store.root)
    with store.documents.place.hold("move-store") as lease, store.documents.opened(other_passphrase):
        yield lease


def _record_in(documents: Documents) -> ClusterRecord | None:
    return None if marker_in(documents.read(RECORD)) else documents.parsed(RECORD, ClusterRecord)


def _record_to_move(documents: Documents) -> ClusterRecord:
    if record := documents.parsed(RECORD, ClusterRecord):
        documents.parsed(SECRETS, Entries)  # A damaged one must not replace a good one.
        return record
    what = f"There is no store of {documents.place.cluster} in {documents.place.root.place}."
    raise InputError(what, fix="Name the place where it is with --from.")


def _refuse_to_overwrite(old: Documents, new: Documents, record: ClusterRecord, there: ClusterRecord) -> None:
    source, target = old.place.shelf.place, new.place.shelf.place
    if there.id != record.id:
        cause = f"Its id is {there.id}, and that in {source} is {record.id}."
        raise RefusedError(f"{target} holds another cluster of this name.", cause=cause, fix="Choose another place.")
    ours, theirs = (documents.parsed(EDITION, Edition) or Edition() for documents in (old, new))
    if theirs != ours and theirs.number >= ours.number:
        cause = f"It has edition {theirs.number}, and {source} has {ours.number} without its changes."
        fix = f"Go on with {target}. Keep any backups that you need from the old place, and delete {source}."
        raise RefusedError(f"{target} holds a newer store of {record.name}.", cause=cause, fix=fix)


def _copy_documents(old: Documents, new: Documents) -> None:
    new.delete([name for name in NAMES if old.read(name) is None])
    for name in NAMES:
        if (data := old.read(name)) is not None:
            new.write(name, data)
        if new.read_afresh(name) != data:
            raise _altered(new.place.shelf, name)


def _copy_backups(source: Store, target: Store, convert: Convert, leases: list[Lease]) -> list[tuple[Shelf, str]]:
    """Gives those that the source no longer needs. The ones on this machine's disk stay, as for any store."""
    home = target.backup_shelves()[-1]
    copied = list[tuple[Shelf, str]]()
    local, *remote = source.backup_shelves()
    for shelf in (local, *remote):
        stays = shelf is local or source is target
        is_home = shelf == home or (source is target and shelf in remote)
        for name in shelf.names():
            with _scratch(target, name) as scratch:
                shelf.download(name, scratch)
                before = _digest(scratch)
                try:
                    convert(scratch)
                except InputError:
                    continue  # A damaged one stays where it is. It may hold keys that cannot be encrypted now.
                is_changed = _digest(scratch) != before
                for destination in [home] * (not is_home) + [shelf] * (stays and is_changed):
                    for lease in leases:
                        lease.check()
                    _upload_and_verify(destination, name, scratch)
            if not stays:
                copied.append((shelf, name))
    return copied


@contextlib.contextmanager
def _scratch(store: Store, name: str) -> Iterator[Path]:
    folder = store.root / f"moving-{store.cluster}"  # Always the same, so that a killed run's goes too.
    try:
        yield folder / Path(name).name
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _upload_and_verify(shelf: Shelf, name: str, path: Path) -> None:
    shelf.upload(name, path)
    shelf.download(name, back := path.with_suffix(".back"))
    if _digest(back) != _digest(path):
        raise _altered(shelf, name)


def _digest(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _altered(shelf: Shelf, name: str) -> KubewrightError:
    what = f"{shelf.place}/{name} does not read back as it was written."
    return KubewrightError(what, cause="The old store is still whole.", fix="Run kubewright move-store again.")
