"""The documents in the store. Users keep them for years: add fields with defaults, and migrate anything else."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_serializer

from kubewright.digests import digest_of
from kubewright.spec.cloud_keys import ProviderType
from kubewright.spec.kubernetes_keys import Plugin
from kubewright.spec.managed.naming import Site
from kubewright.spec.model import Role, Ssh
from kubewright.tools.upstream import Release

FORMAT = 1


class Document(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT


class NodeRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    pool: str
    role: Role
    address: str  # For SSH.
    ssh: Ssh
    node_addresses: tuple[str, ...]
    api_host: str | None = None  # Where the user's machine finds a control plane's API.
    public_addresses: tuple[str, ...] = ()  # Where a cloud gives it some beside its node addresses.
    disks: dict[str, str] = {}  # The device of each of its volumes.
    floating_ip: str | None = None
    provider_id: str | None = None  # For a cloud controller that cannot find a node by its name.
    is_behind_gateway: bool = False
    site: dict[str, str] = {}  # Where a cloud has it, or is to put it. Empty for one that is leaving.
    provider: str = ""  # In a mesh: its key in the file.
    private_addresses: tuple[str, ...] = ()  # In a mesh, whose addresses are the node's: those at its provider.
    segment: str = ""  # In a mesh: those with the same reach each other at their private addresses.
    mesh_key: str = ""  # The public one.
    mesh_endpoint: str | None = None  # Of a host of the user's, with its port. A cloud's has its public address.
    pod_ranges: tuple[str, ...] = ()
    joined: bool = False
    membership: str = ""  # The host's own note of its version and settings, for when it cannot be asked.
    retiring: bool = False  # `replace` has begun on it, and any later run goes on.
    fronts_api: bool = False  # It is of the balancer pool that leads to the API, and stays.

    @property
    def entrance(self) -> str:
        """Where clients find a balancer node."""
        return self.floating_ip or next(iter(self.public_addresses), None) or self.api_host or self.address

    @field_serializer("ssh")
    def _only_what_was_set(self, ssh: Ssh) -> dict[str, Any]:
        return ssh.model_dump(exclude_unset=True)


class ProviderRecord(BaseModel):
    """One of a mesh's. It stays on record until nothing of the cluster is left there."""

    model_config = ConfigDict(frozen=True)

    type: ProviderType
    access: dict[str, Any] = {}
    machine_ranges: tuple[str, ...] = ()
    settings: dict[str, Any] = {}  # Those that a later file may not change.


class MeshRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    ranges: tuple[str, ...]
    port: int
    mtu: int
    link_mtu: int  # Of the smallest link that a node ever had, so that the pods' does not swing as nodes come and go.


class ZoneRecord(BaseModel):
    """One that has records of the cluster, or is about to. It outlasts its entry in the file."""

    model_config = ConfigDict(frozen=True)

    domain: str
    id: str
    access: dict[str, Any]  # The provider's settings, with references for its secrets.

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.access["type"], self.domain, self.id


class ManagedRecord(BaseModel):
    """Of a cluster that a cloud runs. The cloud can tell all of it but `draining`."""

    model_config = ConfigDict(frozen=True)

    site: Site
    account: str = ""
    endpoint: str = ""
    authority: str = ""
    proxy: str | None = None
    groups: tuple[str, ...] = ()  # Those that have come up. One of them that fails later may hold workloads.
    draining: tuple[str, ...] = ()  # Groups whose nodes kubewright has closed.
    outputs: dict[str, Any] = {}

    @field_serializer("site")
    def _only_what_was_set(self, site: Site) -> dict[str, Any]:
        return site.model_dump(mode="json", exclude_none=True)


class ClusterRecord(Document):
    id: str
    name: str
    file: str  # Its name. Several files may share a folder, and so a store.
    provider: ProviderType
    plugin: Plugin
    release: Release
    settings: dict[str, Any]  # Those that a later file may not change, as they were applied.
    machine_ranges: tuple[str, ...] = ()
    balancer: str | None = None
    balancers: dict[str, str] = {}  # The address of each in the file.
    balancer_pools: dict[str, str | tuple[str, ...]] = {}  # In place of that, the pools of each that has any.
    gateway: NodeRecord | None = None  # The NAT router, through which SSH goes too.
    dns_zones: tuple[str, ...] = ()  # The ids of all that ever had its records, which have no tags to be found by.
    dns: tuple[ZoneRecord, ...] = ()  # Zones with records that are not OpenTofu's.
    access: dict[str, Any] = {}  # How to reach the provider, for when the file no longer has the cluster.
    api_address: str | None = None
    join_address: str | None = None  # Where autoscaled nodes reach the API, if there are any.
    nodes: dict[str, NodeRecord]
    # Set once etcd has formed. From then on nothing may initialise a control plane.
    established: bool = False
    protected: bool = False
    has_addons: bool = False  # Or once had. The cluster itself keeps their list.
    followed_version: str = ""  # The last that a controller in the cluster brought, and kubewright did not.
    restoring: str | None = None  # The name or path of the backup, until a restore is past undoing.
    published: dict[str, str] = {}  # A digest of each cluster-wide part's settings, as last installed.
    managed: ManagedRecord | None = None
    mesh: MeshRecord | None = None
    providers: dict[str, ProviderRecord] = {}  # In a mesh, in place of `provider` and `access`.
    api_is_direct: bool = True  # Clients may still come to the control planes themselves, past any balancer pool.
    scope: str = Field("", exclude=True)  # In one provider's view of a mesh's record: its key.

    @property
    def prefix(self) -> str:
        """For the names of what a provider makes once, such as its network."""
        return f"{self.name}-{self.scope}" if self.scope else self.name

    def provider_type(self, node: str) -> ProviderType:
        machine = self.nodes.get(node) or self.machines[node]
        return self.providers[machine.provider].type if machine.provider else self.provider

    def is_made(self, node: str) -> bool:
        """Whether its machine is kubewright's, and not the user's."""
        return self.provider_type(node) != "static"

    @property
    def is_guest(self) -> bool:
        """Whether its nodes are workers of a cluster that is someone else's."""
        return self.settings.get("kubernetes.rke2.join") == "set"

    @property
    def gateway_name(self) -> str:
        return f"{self.name}-nat"

    @property
    def machines(self) -> dict[str, NodeRecord]:
        return self.nodes | {self.gateway_name: self.gateway} if self.gateway else self.nodes

    @property
    def api_fronts(self) -> dict[str, str]:
        """The balancer nodes that lead to the API, with their addresses."""
        return {name: node.entrance for name, node in sorted(self.nodes.items()) if node.fronts_api}

    @property
    def control_planes(self) -> dict[str, NodeRecord]:
        return {name: node for name, node in self.nodes.items() if node.role == "control-plane"}


class Edition(Document):
    """Counts the store's changes, which tells a stale copy of the store from the current one."""

    number: int = 0
    digest: str = ""  # Of the store at that time. Two copies of a folder can reach the same number.

    def is_after(self, stored: "Edition") -> bool:
        """Of a control plane's copy. It wins a tie, because the other never reached the cluster."""
        return self.number >= stored.number and self.digest != stored.digest


class StoreCopy(Document):
    """All of one cluster's store. Each control plane keeps one, and so does each backup."""

    cluster_id: str
    kubernetes: str
    secrets: dict[str, str] = Field(repr=False)
    record: ClusterRecord
    host_keys: dict[str, str] = {}
    edition: Edition = Edition()

    @property
    def digest(self) -> str:
        return digest_of(self.model_dump(mode="json", exclude={"edition"}))


class Prepared(Document):
    """What `prepare` looked up, so that `apply` need not."""

    release: Release


class Entries(Document):
    """Text by name: secrets, host keys, or each cloud's OpenTofu state."""

    entries: dict[str, str] = {}


class Moved(Document):
    """Takes the record's place in a store that was moved."""

    format: int = 2  # A release that cannot move a store refuses this one.
    moved_to: str
    cluster_id: str
