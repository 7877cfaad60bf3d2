"""What the rest of kubewright needs from a cloud that runs the cluster itself."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from kubewright.engine.steps import Step
from kubewright.providers.base import CLUSTER_LABEL, ID_LABEL, POOL_LABEL
from kubewright.spec.catalogue.entry import ServiceAddress
from kubewright.spec.managed.naming import Site, kubestack_node_labels
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import provider_key
from kubewright.spec.problems import KeyPath
from kubewright.spec.secrets import SecretReader
from kubewright.tofu.config import Config, Part
from kubewright.tofu.state import Found

CONTROL_PLANE = Part("cluster", "the cluster", ("kubernetes",))
DOMAIN = Part("domain", "the DNS zone and the ingress address", ("domain",))
NETWORK = "network"  # The id of the part that cannot be replaced under a cluster.
# As the APIs of GKE and EKS spell them.
TAINT_EFFECTS = {"NoSchedule": "NO_SCHEDULE", "PreferNoSchedule": "PREFER_NO_SCHEDULE", "NoExecute": "NO_EXECUTE"}


def pool_part(pool: str) -> Part:
    return Part(f"pool:{pool}", f"the pool {pool}", ("pools", pool), node=pool)


class Kind(NamedTuple):
    """A type of resource."""

    noun: str
    # What is of the `cluster` ends with it. The `network` goes last, once the controllers' leavings are swept.
    # What is `last` goes with the network at the end, and outlives a cluster that is made anew.
    tier: Literal["cluster", "network", "last", "other"]
    within: str = ""  # The type that takes it along. It then gets no deletion of its own, which the cloud may refuse.


@dataclass(frozen=True, kw_only=True)
class ControlPlane:
    cluster_id: str  # Empty for a cluster of this name that kubewright did not make.
    version: str  # As the cloud spells it, like 1.34.3-gke.100.
    endpoint: str = ""  # Its URL. Empty until it has one.
    authority: str = ""  # In PEM. Empty where a public one signs.
    proxy: str | None = None  # The only way to the endpoint, if there is one.
    failure: str = ""  # In the cloud's words.


@dataclass(frozen=True, kw_only=True)
class Group:
    """One of the cloud's pools that kubewright made. A pool of the file has two while it is replaced."""

    name: str
    pool: str
    address: str
    version: str
    failure: str = ""


@dataclass(frozen=True, kw_only=True)
class Sight:
    """All that the cloud has of the cluster. A `Found` that goes with a group has the group's name as its `node`."""

    account: str = ""  # That of the credentials, where they decide which one is looked at.
    control_plane: ControlPlane | None = None
    groups: tuple[Group, ...] = ()
    found: tuple[Found, ...] = ()
    unsettled: str = ""  # What the cloud is still making or deleting, like "the pool web-1a2b3".
    ingress: ServiceAddress | None = None
    outputs: Mapping[str, Any] = field(default_factory=dict)
    details: Any = None  # The service's own look-ups.


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """A version counts only at creation, unless that control plane or pool is to be upgraded."""

    spec: ClusterSpec
    site: Site
    cluster_id: str
    sight: Sight  # Empty for `render`.
    version: str  # The control plane's: as in the file, or its own minor release if the cloud has gone further.
    upgrades_control_plane: bool = False
    upgrades_pools: frozenset[str] = frozenset()

    @property
    def provider_path(self) -> KeyPath:
        return "providers", provider_key(self.spec)

    @property
    def owner(self) -> dict[str, str]:
        return {CLUSTER_LABEL: self.spec.name, ID_LABEL: self.cluster_id}

    def node_labels(self, pool: str) -> dict[str, str]:
        return kubestack_node_labels(self.spec) | self.spec.pools[pool].labels | self.owner | {POOL_LABEL: pool}


@dataclass(frozen=True, kw_only=True)
class Design:
    """All that is to exist. A pool's blocks have its `pool_part`."""

    config: Config
    control_plane: str  # Its address.
    groups: Mapping[str, Group]  # By pool. A name changes with whatever the cloud cannot change in place.
    after_pools: frozenset[str] = frozenset()  # The ids of parts that need nodes.
    outgrown: tuple[str, ...] = ()  # Why the cluster that is there cannot stay, where OpenTofu does not tell.
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """What the cluster's controllers made at the cloud."""

    stages: Sequence[Sequence[Step[object]]] = ()  # They run once the cluster is gone, and before its network goes.
    before: Mapping[str, Step[object]] = field(default_factory=dict)  # By address: they follow, if that is to go.
    lost_data: tuple[str, ...] = ()  # Volumes that the cloud deletes with the cluster.
    rescue: str = ""  # How to keep one of them.
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Credential:
    """For the Kubernetes API: a token, or a certificate and its key in PEM."""

    expires: datetime
    token: str = field(default="", repr=False)
    certificate: str = ""
    key: str = field(default="", repr=False)


class Service(Protocol):
    """One for each cluster of a command."""

    tofu_provider: ClassVar[str]
    kinds: ClassVar[Mapping[str, Kind]]  # By type. Each may need those before it.
    group_label: ClassVar[str]  # By which a Node tells its group.

    def __init__(self, site: Site, reader: SecretReader) -> None: ...

    async def variables(self) -> Mapping[str, str]:
        """OpenTofu's credentials."""

    def provider_settings(self) -> Mapping[str, Any]: ...

    async def observe(self, spec: ClusterSpec | None, known: Mapping[str, Mapping[str, Any]]) -> Sight:
        """`known` is OpenTofu's state, by address. With a file, it also looks up and checks what that names."""

    def design(self, wishes: Wishes) -> Design:
        """It is pure, and raises what it refuses."""

    async def sweep(self, sight: Sight, allow: Collection[str]) -> Sweep: ...

    async def credential(self) -> Credential: ...
