"""One cluster's documents: sealed when there is a passphrase, and kept in memory while they are open for writing."""

import contextlib
import json
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from kubewright.errors import KubewrightError, RefusedError
from kubewright.masking import printable
from kubewright.store import sealing
from kubewright.store.places import Place
from kubewright.store.records import FORMAT, Document, Moved
from kubewright.store.sealing import WrongPassphraseError

# In the order of writing. A record must never lack its secrets, nor an edition claim more than is there.
SECRETS, HOST_KEYS, PREPARED, TOFU, RECORD, EDITION = NAMES = (
    "secrets.json",
    "host-keys.json",
    "prepared.json",
    "tofu.json",
    "cluster.json",
    "edition.json",
)

Kind = TypeVar("Kind", bound=Document)


def encoded(document: Document) -> bytes:
    return document.model_dump_json(indent=2).encode() + b"\n"


def marker_in(data: bytes | None) -> Moved | None:
    with contextlib.suppress(ValueError):
        return Moved.model_validate_json(data) if data and b'"moved_to"' in data else None
    return None


class Documents:
    def __init__(self, place: Place, passphrase: Callable[[], str | None]) -> None:
        self.place, self._passphrase = place, passphrase
        self._open: dict[str, bytes | None] | None = None
        self._outdated: list[str] = []  # Those not yet under the passphrase.
        self._parsed: dict[str, tuple[bytes, Document]] = {}  # Every step asks, and a large record is slow to parse.
        self._salt: str | None = None
        self._writing = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._open is not None

    @contextlib.contextmanager
    def opened(self, other_passphrase: str | None = None) -> Iterator[None]:
        """All are read first, so that nothing is written beside a document that cannot be decrypted."""
        own = self._passphrase()
        loaded = dict[str, bytes | None]()
        self._outdated = []
        for name in NAMES:
            stored = self.place.load(name)
            loaded[name], used = self._unsealed(name, stored, own, other_passphrase)
            if stored is not None and used != own:
                self._outdated.append(name)
        self._open = loaded
        try:
            yield
        finally:
            self._open = None

    def reseal(self) -> None:
        for name in self._outdated:
            self.write(name, self.read(name) or b"")

    def read(self, name: str) -> bytes | None:
        loaded = self._open
        return self.read_afresh(name) if loaded is None else loaded[name]

    def read_afresh(self, name: str) -> bytes | None:
        return self._unsealed(name, self.place.shelf.read(name), self._passphrase())[0]

    def parsed(self, name: str, kind: type[Kind]) -> Kind | None:
        if (data := self.read(name)) is None:
            return None
        source, document = self._parsed.get(name, (None, None))
        if source != data or not isinstance(document, kind):
            document = self._parse(name, data, kind)
            self._parsed[name] = data, document
        return document

    def write(self, name: str, data: bytes, *, plain: bool = False) -> None:
        with self._writing:
            assert self._open is not None
            passphrase = None if plain else self._passphrase()
            sealed = passphrase and sealing.seal(data, passphrase, self._shared_salt(), self._purpose(name))
            self.place.write(name, sealed or data)
            self._open[name] = data

    def delete(self, names: Sequence[str]) -> None:
        with self._writing:
            assert self._open is not None
            self.place.delete(names)
            self._open.update(dict.fromkeys(names))

    def clusters(self) -> list[str]:
        """All in the same store."""
        paths = (name.partition("/") for name in self.place.root.below("clusters").names())
        return [cluster for cluster, _, name in paths if name == RECORD]

    def moved(self, marker: Moved) -> RefusedError:
        there = printable(marker.moved_to)
        fix = "Set store.url to that." if "://" in there else "Work from the folder that holds it, without store.url."
        return RefusedError(
            f"The store of {self.place.cluster} has moved to {there}.",
            fix=f"{fix} If the cluster no longer exists, delete {self._place_of(RECORD)}.",
        )

    def _parse(self, name: str, data: bytes, kind: type[Kind]) -> Kind:
        if marker := marker_in(data):
            raise self.moved(marker)
        try:
            fields = json.loads(data)
            if fields["format"] > FORMAT:
                cause = f"It has format {fields['format']}, and this release reads up to {FORMAT}."
                what = f"A newer kubewright wrote {self._place_of(name)}."
                raise RefusedError(what, cause=cause, fix="Upgrade kubewright.")
            return kind.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise self._damaged(name) from None  # No detail: it would quote the secrets.

    def _place_of(self, name: str) -> str:
        return f"{self.place.shelf.place}/{name}"

    def _purpose(self, name: str) -> str:
        return f"store/{self.place.cluster}/{name}"

    def _damaged(self, name: str) -> KubewrightError:
        fix = f"Put back a copy of {self.place.shelf.place}."
        return KubewrightError(f"{self._place_of(name)} is damaged.", fix=fix)

    def _shared_salt(self) -> str:
        """One for all clusters of a store, because each salt costs a slow derivation to read."""
        if not self._salt:
            records = (self.place.root.read(f"clusters/{cluster}/{RECORD}") or b"" for cluster in self.clusters())
            self._salt = next(filter(None, map(sealing.salt_of, records)), None) or secrets.token_hex(16)
        return self._salt

    def _unsealed(self, name: str, stored: bytes | None, *passphrases: str | None) -> tuple[bytes | None, str | None]:
        """With the passphrase that opened it."""
        if stored is None or (salt := sealing.salt_of(stored)) is None:
            return stored, None
        self._salt = self._salt or salt
        for passphrase in filter(None, passphrases):
            try:
                return sealing.unseal(stored, passphrase, self._purpose(name)), passphrase
            except WrongPassphraseError:
                continue
            except KubewrightError as error:
                raise type(error)(f"Cannot read {self._place_of(name)}.", cause=error.what, fix=error.fix) from None
        fix = "Set store.passphrase to the one that it was written with. kubewright move-store changes it."
        if not any(passphrases):
            raise WrongPassphraseError(f"{self._place_of(name)} is encrypted, and there is no passphrase.", fix=fix)
        cause = "It has another passphrase, or was altered or copied from another cluster."
        raise WrongPassphraseError(f"The passphrase does not open {self._place_of(name)}.", cause=cause, fix=fix)
