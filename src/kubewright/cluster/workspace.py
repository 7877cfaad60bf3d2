"""What one command works with: a cluster's store, its provider and distribution, and SSH."""

from collections.abc import Collection
from dataclasses import dataclass, field

from kubewright.distros.base import Distribution
from kubewright.distros.kubeadm.distribution import Kubeadm
from kubewright.errors import KubewrightError
from kubewright.hosts.keys import AskPassphrase, Keyring
from kubewright.hosts.pins import HostKeys
from kubewright.hosts.ssh import Connections
from kubewright.masking import Masker
from kubewright.providers.base import Provider
from kubewright.providers.local.podman import cgroup_version
from kubewright.providers.local.provider import LocalProvider
from kubewright.providers.static import StaticProvider
from kubewright.spec.allowances import checked_allowances
from kubewright.spec.model import ProviderType
from kubewright.spec.secrets import SecretReader
from kubewright.store.disk import Store

SSH_KEY = "ssh-private-key"


def provider_for(kind: ProviderType) -> Provider:
    return LocalProvider(cgroup_version()) if kind == "local" else StaticProvider()


def distribution_for() -> Distribution:
    return Kubeadm()


def stored_secrets(store: Store) -> dict[str, str]:
    secrets = store.secrets()
    if distribution_for().placeholder_secrets().keys() - secrets.keys():
        fix = f"Put back a copy of {store.folder}. New secrets would not fit the cluster."
        raise KubewrightError(f"The store has lost the secrets of {store.cluster}.", fix=fix)
    return secrets


@dataclass
class Workspace:
    """It is also the context in which steps run."""

    store: Store
    masker: Masker
    connections: Connections
    allow: frozenset[str]
    distribution: Distribution = field(default_factory=distribution_for)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def open(cls, store: Store, allow: Collection[str], ask: AskPassphrase | None, *, locked: bool) -> "Workspace":
        masker, allowed = Masker(), checked_allowances(allow)
        host_keys = HostKeys(store.host_keys(), "host-key" in allowed, store.save_host_keys if locked else None)
        workspace = cls(
            store, masker, Connections(Keyring(SecretReader(store.beside, masker), ask), host_keys), allowed
        )
        workspace.use_secrets(store.secrets())
        return workspace

    def use_secrets(self, secrets: dict[str, str]) -> None:
        self.masker.learn(*secrets.values(), secrets.get("join-token", "").partition(".")[2])
        self.connections.keyring.generated = secrets.get(SSH_KEY)
