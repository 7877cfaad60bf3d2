"""What the rest of kubewright needs from a distribution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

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


@dataclass(frozen=True)
class Part:
    """Something that exists once, inside the cluster. Any control plane can install it."""

    name: str
    title: str
    batch: Batch
    objects: frozenset[str]  # As `kind/name`. It is installed again when one is missing.


@dataclass(frozen=True)
class ApiView:
    """What one control plane's API server said."""

    nodes: dict[str, dict[str, Any]]
    objects: frozenset[str]
    dns_replicas: int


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

    def membership(self, layout: Layout, node: Node) -> str:
        """The digest that `found` and `join` leave on the host."""

    def rehearse(self, layout: Layout, node: Node) -> Batch:
        """All that can fail before a control plane starts."""

    def found(self, layout: Layout, node: Node) -> Batch:
        """Start one of the first control planes. They all run this together."""

    def join(self, layout: Layout, node: Node) -> Batch: ...

    def parts(self, layout: Layout) -> Sequence[Part]:
        """`settings` comes first, and lets nodes join. `dns` comes last."""

    def api_script(self, body: str) -> str:
        """Wrap commands that call `kube`, which is kubectl as the administrator."""

    def wait_for_node(self, layout: Layout, node: Node) -> str: ...

    def wait_for_dns(self) -> str: ...

    def data_folders(self) -> Sequence[str]: ...
