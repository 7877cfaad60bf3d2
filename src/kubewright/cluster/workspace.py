"""What one command works with: a cluster's store, its provider and distribution, and SSH."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from kubewright import files
from kubewright.airgap.bundle_file import BundleFile
from kubewright.cluster.tenure import Tenure
from kubewright.distros.base import Distribution
from kubewright.distros.k3s.distribution import K3s
from kubewright.distros.kubeadm.distribution import Kubeadm
from kubewright.distros.rke2.distribution import Rke2
from kubewright.distros.rke2.guest import Rke2Guest
from kubewright.engine.steps import Action
from kubewright.errors import KubewrightError
from kubewright.hosts.keys import AskPassphrase, Keyring
from kubewright.hosts.pins import HostKeys
from kubewright.hosts.ssh import Connections
from kubewright.masking import Masker
from kubewright.providers.base import Provider
from kubewright.providers.building import Builder
from kubewright.providers.static import StaticProvider
from kubewright.spec.allowances import checked_allowances
from kubewright.spec.model import Backups, ClusterSpec
from kubewright.spec.secrets import SecretReader
from kubewright.store.lease import Lease
from kubewright.store.records import ClusterRecord, Edition, StoreCopy
from kubewright.store.store import Store

SSH_KEY, AUTOSCALER_TOKEN = "ssh-private-key", "autoscaler-token"


def is_managed(spec: ClusterSpec | None, record: ClusterRecord | None) -> bool:
    """What was built counts before what the file says now."""
    return bool(record.managed if record else spec and spec.kubernetes.is_managed)


def provider_for(
    spec: ClusterSpec | None,
    record: ClusterRecord | None = None,
    reader: SecretReader | None = None,
    store: Store | None = None,
) -> Provider:
    """Without `reader` and `store` it can only plan."""
    if is_managed(spec, record):
        return StaticProvider()  # With no hosts.
    return Builder(reader or SecretReader(Path(), Masker()), store or Store(Path(), ""), record).provider(spec)


def distribution_for(spec: ClusterSpec | None, record: ClusterRecord | None = None) -> Distribution:
    """What was built counts before what the file says now."""
    name = record.settings.get("kubernetes.distribution") if record else spec and spec.kubernetes.distribution
    if name == "rke2":
        is_guest = record.is_guest if record else spec and spec.kubernetes.is_guest
        return (Rke2Guest if is_guest else Rke2)(spec.kubernetes.rke2 if spec else None)
    return K3s() if name == "k3s" else Kubeadm()


def whole(secrets: Mapping[str, str], store: Store, distribution: Distribution) -> dict[str, str]:
    if distribution.placeholder_secrets().keys() - secrets.keys():
        fix = f"Run kubewright recover, or put back a copy of {store.place}. New secrets would not fit the cluster."
        raise KubewrightError(f"The store has lost the secrets of {store.cluster}.", fix=fix)
    return dict(secrets)


@dataclass(frozen=True)
class Borrowed:
    """A copy that stands in for a lost or stale store, until a plan's first step writes it there."""

    copy: StoreCopy
    source: str
    reason: str


@dataclass
class Workspace:
    """It is also the context in which steps run."""

    store: Store
    reader: SecretReader
    connections: Connections
    allow: frozenset[str]
    backups: Backups | None = None
    tenure: Tenure | None = None  # None in commands that change nothing.
    borrowed: Borrowed | None = None
    has_newest_store: bool = False
    spec: ClusterSpec | None = None
    rebound: "dict[str, Action[Workspace]] | None" = None  # By step, once a cloud has told its addresses.
    bundle: BundleFile | None = None  # The file's, once `checked_bundle` has read it.
    warnings: list[str] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)  # What steps hand back to their command.

    @classmethod
    def open(
        cls, store: Store, masker: Masker, allow: Collection[str], ask: AskPassphrase | None, lock: Lease | None
    ) -> "Workspace":
        reader = SecretReader(store.beside, masker)
        allowed = checked_allowances(allow)
        host_keys = HostKeys(store.host_keys(), "host-key" in allowed, store.save_host_keys if lock else None)
        connections = Connections(Keyring(reader, ask), host_keys)
        workspace = cls(store, reader, connections, allowed, tenure=Tenure(store, lock, connections) if lock else None)
        workspace.use_secrets(store.secrets())
        return workspace

    @property
    def masker(self) -> Masker:
        return self.reader.masker

    @property
    def distribution(self) -> Distribution:
        return distribution_for(self.spec, self.record())

    @cached_property
    def provider(self) -> Provider:
        return provider_for(self.spec, self.record(), self.reader, self.store)

    @property
    def scratch(self) -> Path:
        """For snapshots on their way. It is emptied before and after each run that holds the lock."""
        return self.store.root / "scratch" / self.store.cluster

    async def checked_bundle(self) -> BundleFile | None:
        if self.bundle is None and self.spec and (settings := self.spec.kubernetes.install.bundle):
            self.bundle = await asyncio.to_thread(BundleFile.open, files.resolve(settings.file, self.reader.folder))
        return self.bundle

    def record(self) -> ClusterRecord | None:
        return self.borrowed.copy.record if self.borrowed else self.store.record()

    def edition(self) -> Edition:
        return self.borrowed.copy.edition if self.borrowed else self.store.edition()

    def secrets(self) -> dict[str, str]:
        return whole(
            self.borrowed.copy.secrets if self.borrowed else self.store.secrets(), self.store, self.distribution
        )

    def borrow(self, copy: StoreCopy, source: str, reason: str) -> None:
        self.borrowed = Borrowed(copy, source, reason)
        vars(self).pop("provider", None)  # The copy may know providers that the store did not.
        self.use_secrets(copy.secrets)
        self.connections.host_keys.adopt(copy.host_keys)

    def use_secrets(self, secrets: Mapping[str, str]) -> None:
        halves = (secrets.get(name, "").partition(".")[2] for name in ("join-token", AUTOSCALER_TOKEN))
        self.masker.learn(*secrets.values(), *halves)
        self.connections.keyring.generated = secrets.get(SSH_KEY)

    async def mirror(self) -> None:
        if self.tenure and not self.borrowed:
            self.tenure.mirrors = True
            await self.tenure.mirror()

    async def close(self) -> None:
        try:
            if self.tenure:
                await self.tenure.end()
        finally:
            await self.connections.close()
