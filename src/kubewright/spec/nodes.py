"""What follows from a cluster's spec: its nodes, with everything that they inherit, and its derived defaults."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kubewright.spec.base import Section
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.kubernetes_keys import Plugin, PoolKubernetes
from kubewright.spec.model import ClusterSpec, Host, Pool, Role, Ssh
from kubewright.spec.os_keys import Os
from kubewright.spec.passthrough import overlay
from kubewright.spec.problems import KeyPath

CONTROL_PLANE_TAINT = "node-role.kubernetes.io/control-plane:NoSchedule"

Kind = TypeVar("Kind", bound=Section)


@dataclass(frozen=True, kw_only=True)
class Node:
    name: str
    pool: str
    role: Role
    address: str | None  # None for a machine that kubewright creates.
    node_address: tuple[str, ...]
    ssh: Ssh
    labels: dict[str, str]
    annotations: dict[str, str]
    taints: tuple[str, ...]
    path: KeyPath
    kubernetes: tuple[PoolKubernetes, ...] = ()  # Its pool's, then its own.
    os: Os = field(default_factory=Os)

    @property
    def config(self) -> dict[str, Any]:
        """What it has over the cluster's `kubernetes.config`."""
        config: dict[str, Any] = overlay({}, *(layer.config for layer in self.kubernetes))
        return config

    @property
    def is_control_plane(self) -> bool:
        return self.role == "control-plane"


def provider_name(spec: ClusterSpec, pool: Pool) -> str | None:
    return pool.provider or (next(iter(spec.providers)) if len(spec.providers) == 1 else None)


def provider_of(spec: ClusterSpec) -> Provider:
    """The provider of all pools. The checks refuse a file whose pools differ in this."""
    return spec.providers[provider_name(spec, next(iter(spec.pools.values()))) or ""]


def plugin_of(spec: ClusterSpec) -> Plugin:
    return spec.network.plugin or ("routes" if provider_of(spec).type == "local" else "flannel")


def size_of(pool: Pool) -> int:
    if pool.hosts is not None:
        return len(pool.hosts)
    return 1 if pool.count is None else pool.count


def role_count(spec: ClusterSpec, role: Role) -> int:
    return sum(size_of(pool) for pool in spec.pools.values() if pool.role == role)


def hosts_of(spec: ClusterSpec) -> Iterator[tuple[KeyPath, Pool, Host]]:
    """The hosts as the file lists them. Unlike `nodes_of`, its cost does not grow with counts or inherited labels."""
    for pool_name, pool in spec.pools.items():
        for name, host in (pool.hosts or {}).items():
            yield ("pools", pool_name, "hosts", name), pool, host


def _takes_workloads(pool: Pool, workers: int) -> bool:
    return pool.role == "worker" or bool(pool.schedulable) or not workers


def inherit(*layers: Ssh) -> Ssh:
    """Later layers win. A key that no layer sets stays unset, so that `~/.ssh/config` can supply it."""
    settings: dict[str, Any] = {}
    for layer in layers:
        if "private_key" in layer.model_fields_set:
            settings.pop("passphrase", None)  # It belonged to the key that is being replaced.
        settings |= {key: getattr(layer, key) for key in layer.model_fields_set}
    return Ssh.model_construct(**settings)


def merged(kind: type[Kind], *layers: Section | None) -> Kind:
    """Later layers win, key by key."""
    keys = ((layer, key) for layer in layers if layer for key in layer.model_fields_set & kind.model_fields.keys())
    return kind.model_construct(**{key: getattr(layer, key) for layer, key in keys})


def nodes_of(spec: ClusterSpec) -> list[Node]:
    """Control planes first, then by pool and name: never in the order of the file."""
    nodes, workers = [], role_count(spec, "worker")
    for pool_name, pool in sorted(spec.pools.items(), key=lambda item: (item[1].role, item[0])):
        reserved = not _takes_workloads(pool, workers)
        taints = tuple(dict.fromkeys((CONTROL_PLANE_TAINT,) * reserved + pool.taints))
        hosts: dict[str, Host | None] = dict(sorted((pool.hosts or {}).items()))
        if pool.hosts is None:
            hosts = {f"{spec.name}-{pool_name}-{number}": None for number in range(1, size_of(pool) + 1)}
        for name, host in hosts.items():
            node = Node(
                name=name,
                pool=pool_name,
                role=pool.role,
                address=host.address if host else None,
                node_address=(host.node_address or ()) if host else (),
                ssh=inherit(spec.ssh, pool.ssh, *([host.ssh] if host else [])),
                labels=pool.labels | (host.labels if host else {}),
                annotations=pool.annotations | (host.annotations if host else {}),
                taints=taints,
                kubernetes=(pool.kubernetes, *([host.kubernetes] if host and host.kubernetes else [])),
                os=merged(Os, spec.os, pool.os, host.os if host else None),
                path=("pools", pool_name, "hosts", name) if host else ("pools", pool_name),
            )
            nodes.append(node)
    return nodes


def resolved(spec: ClusterSpec) -> dict[str, Any]:
    """The cluster in the file's own shape, with defaults and inherited settings filled in."""
    document = spec.model_dump(mode="json", exclude_none=True)
    document["network"]["plugin"] = plugin_of(spec)
    if provider_of(spec).type == "local":
        del document["kubernetes"]["install"]
    for key in ("pods", "services"):
        ranges = document["network"][key]
        document["network"][key] = ranges[0] if len(ranges) == 1 else ranges

    def login(*layers: Ssh) -> dict[str, Any]:
        ssh = inherit(*layers)
        dropped = ssh.bastion is None and any(layer.bastion for layer in layers)
        return ssh.model_dump(mode="json", exclude_none=True) | ({"bastion": False} if dropped else {})

    workers = role_count(spec, "worker")
    for name, pool in spec.pools.items():
        shown = document["pools"][name]
        shown |= {"provider": provider_name(spec, pool), "ssh": login(spec.ssh, pool.ssh)}
        shown["schedulable"] = _takes_workloads(pool, workers)
        if pool.hosts is None:
            shown["count"] = size_of(pool)
        for host_name, host in (pool.hosts or {}).items():
            shown["hosts"][host_name]["ssh"] = login(spec.ssh, pool.ssh, host.ssh)
    return document
