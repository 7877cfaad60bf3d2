"""What the rest of kubewright needs from a distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Protocol

from kubewright.hosts.batch import Batch, Component
from kubewright.hosts.traits import Traits
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.store.records import ClusterRecord


@dataclass(frozen=True)
class Layout:
    """The cluster as it should be, with every address and version settled."""

    spec: ClusterSpec
    record: ClusterRecord
    traits: Traits
    secrets: Mapping[str, str] = field(repr=False)
    backup_secrets: Mapping[str, str] = field(default_factory=dict, repr=False)  # The passphrase and bucket's keys.
    unrouted: frozenset[str] = frozenset()  # Control planes that are about to leave. No proxy leads to them.

    @property
    def routed(self) -> ClusterRecord:
        nodes = {name: node for name, node in self.record.nodes.items() if name not in self.unrouted}
        return self.record.model_copy(update={"nodes": nodes})


@dataclass(frozen=True)
class Part:
    """Something that exists once, inside the cluster. Any control plane can install it."""

    name: str
    title: str
    batch: Batch
    objects: frozenset[str]  # As `kind/name`. It is installed again when one is missing.
    settings: str = ""  # A digest. It is installed again when that changes.


@dataclass(frozen=True)
class ApiView:
    """What one control plane's API server said."""

    nodes: dict[str, dict[str, Any]]
    objects: frozenset[str]
    dns_replicas: int
    version: str = ""  # That of the cluster's published settings. Nodes lag behind it during an upgrade.


@dataclass(frozen=True)
class EtcdMember:
    id: str
    name: str  # Empty until it has started once.
    address: str
    healthy: bool
    is_learner: bool = False


Holder = Literal["authority", "control-plane", "kubelet-serving", "kubelet-client"]


@dataclass(frozen=True)
class Certificate:
    name: str
    holder: Holder
    expires: datetime
    due: datetime  # From then on, apply renews it.

    def describe(self, now: datetime) -> str:
        return f"{self.name} {'expired' if self.expires <= now else 'expires'} on {self.expires:%Y-%m-%d}"


@dataclass(frozen=True)
class Credentials:
    authority: str
    certificate: str
    key: str = field(repr=False)


class Distribution(Protocol):
    """All of it is pure, but for making secrets. Scripts for the API run on any control plane."""

    def new_secrets(self) -> dict[str, str]: ...

    def placeholder_secrets(self) -> dict[str, str]: ...

    def admin(self, secrets: Mapping[str, str]) -> Credentials: ...

    def ports(self, node: Node) -> Sequence[int]: ...

    def facts_script(self) -> str:
        """Sections to add to a host's facts, for `read_api` and `api_complaint`."""

    def read_api(self, sections: Mapping[str, str]) -> ApiView | None: ...

    def api_complaint(self, sections: Mapping[str, str]) -> str | None:
        """Why this control plane's API server is not ready, if it is not."""

    def components(self, layout: Layout, node: Node) -> Sequence[Component]: ...

    def read_etcd(self, sections: Mapping[str, str]) -> tuple[EtcdMember, ...] | None:
        """etcd's own member list, if this control plane's member is part of a majority."""

    def etcd_facts_script(self) -> str: ...

    def remove_member(self, member: EtcdMember, successor: EtcdMember) -> str:
        """Runs on the successor, which first takes over if the member leads."""

    def snapshot_command(self) -> str:
        """Writes a gzipped snapshot of etcd to standard output."""

    def rescue(self, snapshot: str) -> str:
        """Writes one to that path from a member that has no majority. Prints the section `revision`."""

    def count_objects(self, snapshot: str) -> str:
        """Restores the one at that path into a scratch etcd. Prints the sections `revision` and `objects`."""

    def read_certificates(self, spec: ClusterSpec | None, sections: Mapping[str, str]) -> Sequence[Certificate]: ...

    def renew_control_plane(self, name: str) -> Batch:
        """Needs neither the API nor etcd, and leaves etcd running."""

    def renew_kubelet(self, layout: Layout, due: Sequence[Certificate]) -> Batch: ...

    def membership(self, layout: Layout, node: Node) -> str:
        """The version, a space, and a digest of the settings. Each batch below leaves it on the host."""

    def rehearse(self, layout: Layout, node: Node) -> Batch:
        """All that can fail before a control plane starts."""

    def found(self, layout: Layout, node: Node, *, snapshot: str | None = None) -> Batch:
        """Start one of the first control planes, all together; or the only one, from a snapshot on the host."""

    def join(self, layout: Layout, node: Node) -> Batch: ...

    def reconfigure(self, layout: Layout, node: Node) -> Batch: ...

    def fetch_images(self, layout: Layout, node: Node) -> Batch: ...

    def upgrade(self, layout: Layout, node: Node, *, is_first: bool, then: Batch) -> Batch:
        """From the staged programs. `then` runs once they are in place."""

    def parts(self, layout: Layout, node: Node) -> Sequence[Part]:
        """`settings` comes first, and lets nodes join. `dns` comes last. `node` is any control plane."""

    def api_script(self, body: str) -> str:
        """Wrap commands that call `kube`, which is kubectl as the administrator."""

    def wait_for_node(self, layout: Layout, node: Node, *, upgraded: bool = False) -> str: ...

    def wait_for_dns(self) -> str: ...

    def data_folders(self) -> Sequence[str]: ...
