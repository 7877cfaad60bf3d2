"""The lock in a bucket: one object, changed only by conditional writes, that its holder keeps renewing.

No two machines' clocks are compared. Others judge its age by the service's clock alone, and its holder by its own.
"""

import contextlib
import logging
import secrets
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import BaseModel, Field, ValidationError

from kubewright.errors import KubewrightError, RefusedError
from kubewright.masking import printable
from kubewright.store import process
from kubewright.store.bucket import BucketShelf, Found, Version, no_conditions
from kubewright.store.lease import moment, this_run
from kubewright.store.process import Process

log = logging.getLogger(__name__)

RENEW_SECONDS, EXPIRE_SECONDS = 10.0, 60.0
TRUSTED_SHARE = 0.75  # The holder gives up before anyone else may take over.
_ROUNDING = timedelta(seconds=1)  # Services give whole seconds.


class _Note(BaseModel):
    holder: str
    run: str = ""  # Empty when the lock is free. The object stays, because a delete cannot be made conditional.
    seconds: float = Field(EXPIRE_SECONDS, ge=0, le=86400)
    process: Process | None = None
    nonce: str = ""

    @classmethod
    def parse(cls, data: bytes) -> "_Note":
        try:
            note = cls.model_validate_json(data)
        except ValidationError:
            return cls(holder="a run whose note cannot be read", run="unknown")
        return note.model_copy(update={"holder": printable(note.holder)})

    def encode(self) -> bytes:
        """Never the same twice: S3's version of an object is a digest of its content."""
        return self.model_copy(update={"nonce": secrets.token_hex(8)}).model_dump_json().encode()

    def is_same_run(self, data: bytes) -> bool:
        return _Note.parse(data).run == self.run


def _clocks() -> tuple[float, float]:
    """The first stands still while a laptop sleeps, and the second can be set back."""
    return time.monotonic(), time.time()


class BucketLease:
    def __init__(self, shelf: BucketShelf, cluster: str, command: str) -> None:
        self.holder = this_run(command)
        self._shelf, self._cluster = shelf, cluster
        run = secrets.token_hex(16)
        self._note = _Note(holder=self.holder, run=run, seconds=EXPIRE_SECONDS, process=process.current())
        self._version: Version | None = None
        self._renewed = _clocks()
        self._trouble = self._lost = ""
        self._writing = threading.Lock()
        self._ended = threading.Event()

    def check(self) -> None:
        age = max(now - then for now, then in zip(_clocks(), self._renewed, strict=True))
        if not self._lost and age > self._note.seconds * TRUSTED_SHARE:
            self._lost = f"It was not renewed for {age:.0f} s. {self._trouble or 'This machine may have slept.'}"
        if self._lost:
            fix = "Run the command again once no other run holds it. It goes on from here."
            raise RefusedError(f"This run lost the lock of {self._cluster}.", cause=self._lost, fix=fix)

    def take(self, over: Version | None) -> bool:
        """It then proves the service: a write on the right condition must pass, and those on wrong ones must not."""
        if not self._write(self._note, over):
            return False
        first = self._version
        self.renew()
        for wrong in (None, first):
            if self._shelf.write_if(self._cluster, _Note(holder=self.holder).encode(), wrong):
                raise no_conditions(self._shelf.place)
        self.check()
        return True

    def renew(self) -> None:
        with self._writing:
            if self._lost or self._write(self._note, self._version):
                return
            self._version, self._lost = None, "It was broken or taken over."
        if found := self._shelf.find(self._cluster):
            note = _Note.parse(found.data)
            self._lost = f"It is now held by {note.holder}." if note.run else f"It was freed by {note.holder}."

    def keep(self) -> None:
        while not self._ended.wait(RENEW_SECONDS):
            try:
                self.renew()
            except KubewrightError as error:
                self._trouble = f"{error.what} {error.cause}"

    def release(self) -> None:
        self._ended.set()
        with self._writing:
            self._lost = self._lost or "It was released."
            try:
                if self._version:
                    self._write(_Note(holder=self.holder), self._version)
            except KubewrightError as error:  # It must not hide how the run itself went.
                log.warning("The lock stays until it expires: %s", error)

    def _write(self, note: _Note, over: Version | None) -> bool:
        start = _clocks()
        if version := self._shelf.swap(self._cluster, note.encode(), over, self._note.is_same_run):
            self._version, self._renewed, self._trouble = version, start, ""
        return version is not None


@dataclass(frozen=True)
class BucketLock:
    shelf: BucketShelf
    cluster: str

    @contextlib.contextmanager
    def hold(self, command: str) -> Iterator[BucketLease]:
        lease = BucketLease(self.shelf, self.cluster, command)
        try:
            self._take(lease)
            threading.Thread(target=lease.keep, name="lease", daemon=True).start()
            yield lease
        finally:
            lease.release()

    def holder(self) -> str | None:
        found = self.shelf.find(self.cluster)
        with contextlib.suppress(KubewrightError):  # Someone who may only read cannot tell whether it has expired.
            if found and not self._is_held(found):
                return None
        return _Note.parse(found.data).holder if found else None

    def unlock(self) -> None:
        if (found := self.shelf.find(self.cluster)) and (note := _Note.parse(found.data)).run:
            free = _Note(holder=this_run("unlock")).encode()
            if not self.shelf.swap(self.cluster, free, found.version, note.is_same_run) and (other := self.holder()):
                fix = "Run kubewright unlock again to break that one too."
                raise RefusedError(f"The lock of {self.cluster} has just passed to {other}.", fix=fix)

    def _take(self, lease: BucketLease) -> None:
        for _ in range(5):
            found = self.shelf.find(self.cluster)
            if found and self._is_held(found):
                note = _Note.parse(found.data)
                cause = f"Unless it is renewed, the lock expires at {moment(_expiry(found))}."
                fix = "Wait for it to end. If that run is gone or must stop, run kubewright unlock."
                raise RefusedError(f"{self.cluster} is locked by {note.holder}.", cause=cause, fix=fix)
            if lease.take(found.version if found else None):
                return
        raise RefusedError(f"Other runs keep taking the lock of {self.cluster}.", fix="Wait for them to end.")

    def _is_held(self, found: Found) -> bool:
        note = _Note.parse(found.data)
        if not note.run or process.has_ended(note.process):
            return False
        # The service's time shows only on an object that it has just written.
        self.shelf.write(f"{self.cluster}.clock", secrets.token_hex(8).encode())
        now = self.shelf.find(f"{self.cluster}.clock")
        return now is None or now.written <= _expiry(found)


def _expiry(found: Found) -> datetime:
    return found.written + timedelta(seconds=_Note.parse(found.data).seconds) + _ROUNDING
