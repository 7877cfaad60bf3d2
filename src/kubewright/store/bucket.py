"""A shelf in an S3, Google or Azure bucket, which can also write on condition."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from kubewright.errors import KubewrightError, RefusedError
from kubewright.files import named, replacing
from kubewright.masking import Masker
from kubewright.spec.model import Bucket
from kubewright.spec.secrets import SecretReader
from kubewright.store import clients
from kubewright.store.bucket_errors import explained, is_absent

if TYPE_CHECKING:
    from obstore import PutMode

    from kubewright.store.clients import Client


@dataclass(frozen=True)
class Version:
    """S3 and Azure compare the tag, and Google the generation."""

    tag: str | None
    generation: str | None


@dataclass(frozen=True)
class Found:
    data: bytes = field(repr=False)
    version: Version
    written: datetime  # By the service's clock.


def open_bucket(settings: Bucket, reader: SecretReader) -> "BucketShelf":
    """Credentials are read at the first request."""
    assert settings.url
    connect = functools.cache(lambda for_files: clients.connect(settings, reader, for_files=for_files))
    return BucketShelf(settings.url, connect, reader.masker)


def no_conditions(url: str) -> RefusedError:
    cause = "The service does not honour conditional writes, so two runs could both take the lock."
    return RefusedError(f"{url} cannot hold a store.", cause=cause, fix="Use a service that does, or upgrade it.")


@dataclass(frozen=True)
class BucketShelf:
    place: str
    _connect: Callable[[bool], "Client"] = field(repr=False)
    _masker: Masker = field(repr=False)

    def below(self, folder: str) -> "BucketShelf":
        return replace(self, place=f"{self.place}/{folder}")

    def names(self) -> list[str]:
        prefix = self._key("")
        with self._client() as client:
            return sorted(entry["path"].removeprefix(prefix) for entry in client.list(prefix or None).collect())

    def read(self, name: str) -> bytes | None:
        found = self.find(name)
        return found.data if found else None

    def write(self, name: str, data: bytes) -> None:
        with self._client() as client:
            client.put(self._key(name), data, use_multipart=False)

    def upload(self, name: str, source: Path) -> None:
        with named(source), source.open("rb") as stream, self._client(for_files=True) as client:
            client.put(self._key(name), stream, max_concurrency=4)

    def download(self, name: str, target: Path) -> None:
        with replacing(target) as draft:
            for chunk in self._chunks(name):
                draft.write(chunk)

    def delete(self, name: str) -> None:
        with self._client() as client:
            try:
                client.delete(self._key(name))
            except FileNotFoundError:
                self.find(name)  # Fails if it is the bucket that is missing.

    def find(self, name: str) -> Found | None:
        with self._client() as client:
            try:
                answer = client.get(self._key(name))
            except FileNotFoundError as error:
                if is_absent(error):
                    return None
                raise
            meta = answer.meta
            return Found(bytes(answer.bytes()), Version(meta["e_tag"], meta["version"]), meta["last_modified"])

    def write_if(self, name: str, data: bytes, expected: Version | None) -> Version | None:
        """Writes over that version only, or with None where nothing is. Gives None if the service declines."""
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        mode: PutMode = {"e_tag": expected.tag or "", "version": expected.generation or ""} if expected else "create"
        with self._client() as client, contextlib.suppress(AlreadyExistsError, PreconditionError):
            answer = client.put(self._key(name), data, mode=mode)
            return Version(answer["e_tag"], answer["version"])
        return None

    def swap(
        self, name: str, data: bytes, expected: Version | None, is_ours: Callable[[bytes], bool]
    ) -> Version | None:
        """As `write_if`, but None means that someone else wrote. A write whose answer got lost is declined too."""
        for _ in range(4):
            if version := self.write_if(name, data, expected):
                return version
            found = self.find(name)
            if found and found.data == data:
                return found.version
            if found and is_ours(found.data):
                expected = found.version
            elif (found and found.version) != expected:
                return None
        raise no_conditions(self.place)

    def _key(self, name: str) -> str:
        return "/".join([*self.place.split("/")[3:], name])

    def _chunks(self, name: str) -> Iterator[bytes]:
        with self._client(for_files=True) as client:
            try:
                yield from client.get(self._key(name)).stream()
            except FileNotFoundError as error:
                if is_absent(error):
                    raise KubewrightError(f"There is no {self.place}/{name}.", fix="Check the name.") from None
                raise

    @contextlib.contextmanager
    def _client(self, for_files: bool = False) -> Iterator["Client"]:
        from obstore.exceptions import BaseError

        try:
            yield self._connect(for_files)
        except (BaseError, OSError, ValueError, NotImplementedError) as error:
            raise explained(error, self.place, self._masker) from None
