"""A backup's format: a snapshot of etcd with all that a restore needs, in one tar file, sealed or plain."""

import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, cast

from kubewright import files
from kubewright.backups.cipher import CHUNK, Decrypting, Encrypting, Keys
from kubewright.errors import InputError, KubewrightError, RefusedError
from kubewright.files import named, replacing
from kubewright.store import records, sealing
from kubewright.store.records import StoreCopy

SEALED_FORMAT = 1
SEALED_HEADER = json.dumps({"format": SEALED_FORMAT})
SEED_SECRET = "encryption-key"
_PURPOSE = "backup"
_MANIFEST, _SNAPSHOT = "manifest.json", "snapshot.db.gz"
_HEADER, _SEED, _CIPHERTEXT, _SIGNATURE = "sealed.json", "seed.json", "backup.tar.enc", "signature"
_EARLIER = "Name an earlier backup, or another copy of this one."


@dataclass(frozen=True)
class Backup:
    name: str
    taken: datetime
    copy: StoreCopy = field(repr=False)
    snapshot: Path  # Gzipped and checked, in the scratch folder.
    sealed: bool = False  # Only then is it known to come from someone who had the keys.

    @property
    def size(self) -> int:
        """Of etcd's data."""
        with gzip.open(self.snapshot) as stream:
            return stream.seek(0, os.SEEK_END)


def is_whole(snapshot: Path) -> bool:
    """etcd ends a snapshot with the checksum of all before it."""
    checksum = hashlib.sha256()
    tail = b""
    try:
        with gzip.open(snapshot) as stream:
            while data := stream.read(CHUNK):
                data = tail + data
                checksum.update(data[:-32])
                tail = data[-32:]
    except (gzip.BadGzipFile, zlib.error, EOFError):
        return False
    except OSError as error:
        raise files.unusable(snapshot, error) from None
    return tail == checksum.digest()


def sealed_seed(keys: Keys, passphrase: str, cluster_id: str) -> bytes:
    return sealing.seal(keys.seed, passphrase, cluster_id, _PURPOSE)


def write(target: Path, copy: StoreCopy, snapshot: Path, taken: datetime, passphrase: str | None) -> None:
    manifest = json.dumps(copy.model_dump(mode="json") | {"taken": taken.isoformat()})
    with named(snapshot), snapshot.open("rb") as content, replacing(target) as stream:
        members: dict[str, IO[bytes]] = {_MANIFEST: io.BytesIO(manifest.encode()), _SNAPSHOT: content}
        if passphrase is None:
            _pack(stream, members, taken)
            return
        keys = Keys.of_cluster(copy.secrets[SEED_SECRET])
        with tempfile.TemporaryFile(dir=target.parent) as ciphertext:
            _pack(cast(IO[bytes], Encrypting(ciphertext, keys)), members, taken)
            ciphertext.seek(0)
            outer: dict[str, IO[bytes]] = {
                _HEADER: io.BytesIO(SEALED_HEADER.encode()),
                _SEED: io.BytesIO(sealed_seed(keys, passphrase, copy.cluster_id)),
                _CIPHERTEXT: ciphertext,
                _SIGNATURE: io.BytesIO(keys.sign(ciphertext)),
            }
            _pack(stream, outer, taken)


def _pack(target: IO[bytes], members: Mapping[str, IO[bytes]], taken: datetime) -> None:
    with tarfile.open(fileobj=target, mode="w|") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = content.seek(0, os.SEEK_END)
            entry.mode = 0o600
            entry.mtime = int(taken.timestamp())
            content.seek(0)
            archive.addfile(entry, content)


def read(source: Path, name: str, passphrases: Sequence[str], scratch: Path) -> Backup:
    """Checks it to its last byte, so that a restore stops nothing for a backup that is of no use."""
    snapshot = scratch / _SNAPSHOT
    try:
        with named(source), tarfile.open(source, "r:") as archive:
            if _HEADER not in archive.getnames():
                return _read_plain(archive, name, snapshot)
            with tarfile.open(fileobj=_decrypted(archive, name, passphrases), mode="r|") as inner:
                return replace(_read_plain(inner, name, snapshot), sealed=True)
    except tarfile.TarError:
        raise _damaged(name, "It is cut short, or is no tar file.") from None


def reseal(path: Path, old: Sequence[str], new: str | None) -> None:
    """In place. One under a still older passphrase stays as it is."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, suppress(sealing.WrongPassphraseError):
        backup = read(path, path.stem, old, Path(scratch))
        write(path, backup.copy, backup.snapshot, backup.taken, new)


def _damaged(name: str, cause: str) -> InputError:
    return InputError(f"The backup {name} is damaged or incomplete. Nothing was changed.", cause=cause, fix=_EARLIER)


def _newer(name: str) -> RefusedError:
    return RefusedError(f"A newer kubewright wrote the backup {name}.", fix="Upgrade kubewright.")


def _open(archive: tarfile.TarFile, member: str, name: str) -> IO[bytes]:
    for entry in archive:
        if entry.name == member and entry.isfile() and (stream := archive.extractfile(entry)):
            return stream
    raise _damaged(name, f"It has no {member}, so it is cut short or is no backup.")


def _document(archive: tarfile.TarFile, member: str, name: str, newest_format: int) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(_open(archive, member, name).read())
        is_newer = document["format"] > newest_format
    except (ValueError, KeyError, TypeError):
        raise _damaged(name, f"Its {member} cannot be read.") from None
    if is_newer:
        raise _newer(name)
    return document


def _read_plain(archive: tarfile.TarFile, name: str, snapshot: Path) -> Backup:
    manifest = _document(archive, _MANIFEST, name, records.FORMAT)
    try:
        copy = StoreCopy.model_validate(manifest)
        taken = datetime.fromisoformat(manifest["taken"]).astimezone(UTC)
    except (ValueError, KeyError, TypeError):  # Their text would quote the secrets.
        raise _damaged(name, f"Its {_MANIFEST} lacks what a restore needs.") from None
    with replacing(snapshot) as stream:
        shutil.copyfileobj(_open(archive, _SNAPSHOT, name), stream, CHUNK)
    if not is_whole(snapshot):
        raise _damaged(name, "Its snapshot fails etcd's checksum.")
    return Backup(name, taken, copy, snapshot)


def _decrypted(archive: tarfile.TarFile, name: str, passphrases: Sequence[str]) -> IO[bytes]:
    _document(archive, _HEADER, name, SEALED_FORMAT)
    seed, signature = (_open(archive, member, name).read() for member in (_SEED, _SIGNATURE))
    keys = _unlock(seed, name, passphrases)
    if not keys.has_signed(_open(archive, _CIPHERTEXT, name), signature):
        what = f"The backup {name} was altered after it was written. Nothing was changed."
        raise InputError(what, cause="Its signature does not match.", fix=_EARLIER)
    return cast(IO[bytes], Decrypting(_open(archive, _CIPHERTEXT, name), keys))


def _unlock(seed: bytes, name: str, passphrases: Sequence[str]) -> Keys:
    fix = "Set backups.passphrase to the one that was in use when it was taken."
    if not passphrases:
        raise sealing.WrongPassphraseError(
            f"The backup {name} is encrypted, and the file names no passphrase.", fix=fix
        )
    for passphrase in passphrases:
        try:
            return Keys(sealing.unseal(seed, passphrase, _PURPOSE))
        except sealing.WrongPassphraseError:
            continue
        except RefusedError:
            raise _newer(name) from None
        except KubewrightError:
            raise _damaged(name, f"Its {_SEED} cannot be read.") from None
    raise sealing.WrongPassphraseError(f"The passphrase does not open the backup {name}.", fix=fix)
