"""A run's hold on a cluster: the store's lock, and a lease on each control plane that it can reach.

The leases keep apart two runs that do not share a store, such as those from two copies of a folder. While it has them,
the run also keeps the control planes' copies of the store current.
"""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts import lease, store_copy
from kubewright.hosts.lease import HostLease
from kubewright.hosts.session import Session
from kubewright.hosts.ssh import Connections
from kubewright.store.lease import Lease
from kubewright.store.records import Edition
from kubewright.store.store import Store

log = logging.getLogger(__name__)

RENEW_SECONDS = 5.0


@dataclass
class Tenure:
    store: Store
    lock: Lease
    connections: Connections
    editions: dict[str, Edition | None] = field(default_factory=dict)  # Of each control plane's copy.
    mirrors: bool = False  # Off until the store is known to be the newest there is.
    lost: asyncio.Event = field(default_factory=asyncio.Event)
    _why: KubewrightError | None = None
    _run: str = field(default_factory=lambda: secrets.token_hex(8))
    _leases: dict[str, HostLease] = field(default_factory=dict)
    _confirmed: float = field(default_factory=time.time)  # By the wall clock, which goes on while a laptop sleeps.
    _began: Edition | None = None
    _keeper: asyncio.Task[None] | None = None
    _mirroring: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def take(self, names: Collection[str]) -> None:
        """One host first, so that of two runs that start together exactly one goes on."""
        self._keeper = self._keeper or asyncio.create_task(self._keep())
        ordered = sorted(names)
        for group in (ordered[:1], ordered[1:]):
            for answer in await asyncio.gather(*map(self._renew, group)):
                if answer and answer.state != "ours":
                    fix = (
                        f"Wait for it to end. If its machine is off, the lock ends within {lease.SECONDS} s. "
                        "kubewright unlock breaks it."
                    )
                    raise RefusedError(f"{self.store.cluster} is locked by {answer.holder}.", fix=fix)
        self._confirmed = time.time()

    async def confirm(self) -> None:
        """Before each step."""
        deadline = time.monotonic() + lease.SECONDS
        while not (self._is_sure or self._why):
            await self._renew_all()
            if not self._is_sure and time.monotonic() > deadline:
                what = "This run cannot reach the control planes to renew its lock, and has stopped."
                self._lose(RefusedError(what, fix="Run the command again."))
            await asyncio.sleep(0 if self._is_sure else 1)
        self.lock.check()
        if self._why:
            raise self._why

    async def mirror(self) -> None:
        async with self._mirroring:
            if not (self.mirrors and self._is_sure) or self._why or (copy := self.store.copy()) is None:
                return
            self._began = self._began or copy.edition
            names = list(copy.record.control_planes)
            sessions = list(filter(None, await asyncio.gather(*(self._not_ahead(x, copy.cluster_id) for x in names))))
            # An edition that no control plane gets could later pass for newer than theirs.
            if self._why or not sessions:
                return
            if copy.digest != copy.edition.digest:
                edition = Edition(number=copy.edition.number + 1, digest=copy.digest)
                self.store.save_edition(edition)
                copy = copy.model_copy(update={"edition": edition})

            async def send(session: Session) -> None:
                with contextlib.suppress(KubewrightError):  # The next round, or the next run, tries again.
                    if self.editions.get(session.name) != copy.edition and await store_copy.write(session, copy):
                        self.editions[session.name] = copy.edition

            await asyncio.gather(*map(send, sessions))

    async def _not_ahead(self, name: str, cluster_id: str) -> Session | None:
        """One that was off when the run began may turn out to have the newer store."""
        session = self.connections.existing(name)
        try:
            if session and name not in self.editions and (theirs := await store_copy.edition_on(session, cluster_id)):
                if self._began and theirs.is_after(self._began):
                    what = f"{name} has a newer copy of the store than this run began with, so it has stopped."
                    self._lose(RefusedError(what, fix="Run the command again. It takes that copy first."))
                self.editions[name] = theirs
        except KubewrightError:
            return None
        return session

    @property
    def _is_sure(self) -> bool:
        return time.time() - self._confirmed < lease.SECONDS / 2

    async def end(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])
        try:
            await self.mirror()
        except KubewrightError as error:
            log.warning("The control planes' copies of the store stay behind: %s", error)
        for held in self._leases.values():
            held.release()

    async def _renew(self, name: str) -> lease.Answer | None:
        held = self._leases.setdefault(name, HostLease(self._run, self.lock.holder))
        try:
            session = self.connections.existing(name)
            # Opening it anew must not pin the key of a machine that a step is about to make or delete.
            if session is None and name in self.connections.used.keys() & self.connections.host_keys.pinned.keys():
                session = await self.connections.open(self.connections.used[name])
            return await held.renew(session) if session else None
        except KubewrightError as error:
            log.debug("No lease on %s: %s", name, error.what)
            return None

    async def _renew_all(self) -> None:
        start = time.time()
        record = self.store.record()
        names = {*self._leases, *(record.control_planes if record else ())}
        answers = list(filter(None, await asyncio.gather(*map(self._renew, names))))
        for answer in answers:
            if answer.state != "ours":
                fix = "Run the command again once the other run has ended. It goes on from here."
                self._lose(RefusedError(f"This run lost its lock to {answer.holder}, and has stopped.", fix=fix))
        # A host's key is forgotten once its machine is gone.
        if answers or not any(
            x.had_it and name in self.connections.host_keys.pinned for name, x in self._leases.items()
        ):
            self._confirmed = start

    async def _keep(self) -> None:
        while not self._why:
            await asyncio.sleep(RENEW_SECONDS)
            try:
                self.lock.check()
                await self._renew_all()
                await self.mirror()
            except RefusedError as refusal:
                self._lose(refusal)
            except KubewrightError as error:  # The store's own lease ends the run if this lasts.
                log.warning("%s", error)

    def _lose(self, why: KubewrightError) -> None:
        self._why = self._why or why
        self.lost.set()
