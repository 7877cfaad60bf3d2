"""What follows from a cluster's spec: its nodes, with everything that they inherit, and its derived defaults."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast, get_args

from kubewright.spec.base import Section
from kubewright.spec.cloud_keys import Provider, Server
from kubewright.spec.kubernetes_keys import Plugin, PoolKubernetes
from kubewright.spec.mesh_keys import Mesh
from kubewright.spec.model import ClusterSpec, Host, NodeSettings, Pool, Role, Ssh
from kubewright.spec.node_groups import NodeGroup, shared_out
from kubewright.spec.os_keys import Os
from kubewright.spec.passthrough import overlay
from kubewright.spec.problems import KeyPath
from kubewright.spec.values import split_taint

CONTROL_PLANE_TAINT = "node-role.kubernetes.io/control-plane:NoSchedule"
_ROLES = get_args(Role)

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
    provider: str = ""  # Its key in the file.
    mesh_endpoint: str | Literal[False] | None = None
    kubernetes: tuple[PoolKubernetes, ...] = ()  # Its role's, its pool's, then its own.
    os: Os = field(default_factory=Os)
    server: Server = field(default_factory=Server)

    @property
    def config(self) -> dict[str, Any]:
        """What it has over the cluster's `kubernetes.config`."""
        config: dict[str, Any] = overlay({}, *(layer.config for layer in self.kubernetes))
        return config

    @property
    def is_control_plane(self) -> bool:
        return self.role == "control-plane"

    @property
    def is_balancer(self) -> bool:
        return self.role == "balancer"


def provider_name(spec: ClusterSpec, pool: Pool) -> str | None:
    if pool.provider:
        return pool.provider
    names = [name for name, provider in spec.providers.items() if provider.type != "cloudflare"] or [*spec.providers]
    return names[0] if len(names) == 1 else None


def providers_in_use(spec: ClusterSpec) -> dict[str, Provider]:
    """Those that a pool names, by their keys in alphabetical order."""
    names = {provider_name(spec, pool) for pool in spec.pools.values()}
    return {name: provider for name, provider in sorted(spec.providers.items()) if name in names}


def provider_key(spec: ClusterSpec) -> str:
    """For a file, or a share of one, whose pools are all on one provider."""
    return provider_name(spec, next(iter(spec.pools.values()))) or ""


def provider_of(spec: ClusterSpec) -> Provider:
    return spec.providers[provider_key(spec)]


def mesh_of(spec: ClusterSpec) -> Mesh | None:
    if spec.network.mesh is None:
        return Mesh() if len(providers_in_use(spec)) > 1 else None
    return spec.network.mesh or None


def plugin_of(spec: ClusterSpec) -> Plugin:
    named = (name for name, addon in spec.addons or () if addon and addon.role == "network")
    if plugin := spec.network.plugin or cast(Plugin | None, next(named, None)):
        return plugin
    if spec.kubernetes.distribution == "rke2":
        return "canal"
    can_route = mesh_of(spec) or provider_of(spec).type == "local"
    return "routes" if can_route and spec.kubernetes.distribution == "kubeadm" else "flannel"


def names_other_network(spec: ClusterSpec) -> bool:
    """Whether the pod network is none of kubewright's or k3s's own. It holds for a file with faults too."""
    named = (addon for _, addon in spec.addons or () if addon and addon.role == "network")
    return spec.network.plugin in ("calico", "cilium") or any(named)


def size_of(pool: Pool) -> int:
    """The nodes that it is sure to have."""
    if pool.autoscale:
        return pool.autoscale.min
    if pool.hosts is not None:
        return len(pool.hosts)
    if pool.nodes is not None:
        return len(pool.nodes)
    return 1 if pool.count is None else pool.count


def largest_size_of(pool: Pool) -> int:
    return pool.autoscale.max if pool.autoscale else size_of(pool)


def role_count(spec: ClusterSpec, role: Role) -> int:
    return sum(size_of(pool) for pool in spec.pools.values() if pool.role == role)


def hosts_of(spec: ClusterSpec) -> Iterator[tuple[KeyPath, Pool, Host]]:
    """The hosts as the file lists them. Unlike `nodes_of`, its cost does not grow with counts or inherited labels."""
    for pool_name, pool in spec.pools.items():
        for name, host in (pool.hosts or {}).items():
            yield ("pools", pool_name, "hosts", name), pool, host


def takes_workloads(pool: Pool, workers: int) -> bool:
    return pool.role == "worker" or (pool.role == "control-plane" and (bool(pool.schedulable) or not workers))


def takes_system_pods(pool: Pool) -> bool:
    """Whether cluster DNS and its like tolerate all of its taints."""
    taints = (split_taint(taint) for taint in pool.taints if taint != CONTROL_PLANE_TAINT)
    return all(key == "CriticalAddonsOnly" or effect == "PreferNoSchedule" for key, _, effect in taints)


def inherit(*layers: Ssh) -> Ssh:
    """Later layers win. A key that no layer sets stays unset, so that `~/.ssh/config` can supply it."""
    settings: dict[str, Any] = {}
    for layer in layers:
        if "private_key" in layer.model_fields_set:
            settings.pop("passphrase", None)  # It belonged to the key that is being replaced.
        settings |= {key: getattr(layer, key) for key in layer.model_fields_set - {"allow"}}
    return Ssh.model_construct(**settings)


def merged(kind: type[Kind], *layers: Section | None) -> Kind:
    """Later layers win, key by key."""
    keys = ((layer, key) for layer in layers if layer for key in layer.model_fields_set & kind.model_fields.keys())
    return cast(Kind, kind.model_construct(**{key: getattr(layer, key) for layer, key in keys}))


def stem_of(name: str) -> str:
    """A made node's name without its number, which changes when it is replaced."""
    return name.rpartition("-")[0]


def stems_of(spec: ClusterSpec, name: str) -> dict[KeyPath, str]:
    """Those of the pool's nodes, by where the file describes them."""
    pool = spec.pools[name]
    stem = pool.node_name or f"{spec.name}-{name}"
    if pool.nodes is None:
        return {("pools", name): stem}
    return {("pools", name, "nodes", key): x.node_name or f"{stem}-{key}" for key, x in sorted(pool.nodes.items())}


def servers_of(spec: ClusterSpec) -> Iterator[tuple[KeyPath, Server]]:
    """Each kind of server that the file describes, whatever its count."""
    for name, pool in spec.pools.items():
        if pool.nodes is None:
            yield ("pools", name), merged(Server, pool)
        for key, node in (pool.nodes or {}).items():
            yield ("pools", name, "nodes", key), merged(Server, pool, node)


def has_public_address(provider: Provider, server: Server, family: int) -> bool:
    wanted = server.public_ipv4 if family == 4 else server.public_ipv6
    return provider.nat is None if wanted is None else wanted


def node_groups_of(spec: ClusterSpec) -> Iterator[NodeGroup]:
    """Their servers say whether they have public addresses, also where the pool does not."""
    for name, pool in sorted(spec.pools.items()):
        if pool.autoscale and (provider := spec.providers.get(provider_name(spec, pool) or "")):
            public = {f"public_ipv{family}": has_public_address(provider, pool, family) for family in (4, 6)}
            yield from shared_out(spec.name, name, pool.autoscale, merged(Server, pool).model_copy(update=public))


def _members(spec: ClusterSpec, name: str, pool: Pool) -> Iterator[tuple[str, KeyPath, Host | NodeSettings | None]]:
    if pool.autoscale:
        yield f"{spec.name}-{name}-any", ("pools", name), None
    elif pool.hosts is not None:
        yield from ((key, ("pools", name, "hosts", key), host) for key, host in sorted(pool.hosts.items()))
    elif pool.nodes is not None:
        yield from ((f"{stem}-1", path, pool.nodes[str(path[-1])]) for path, stem in stems_of(spec, name).items())
    else:
        ((path, stem),) = stems_of(spec, name).items()
        yield from ((f"{stem}-{number + 1}", path, None) for number in range(size_of(pool)))


def nodes_of(spec: ClusterSpec) -> list[Node]:
    """Those that kubewright sets up: control planes first, then by pool and name, never in the order of the file."""
    return _nodes(spec, {name: pool for name, pool in spec.pools.items() if not pool.autoscale})


def autoscaled_nodes(spec: ClusterSpec) -> list[Node]:
    """One for each autoscaled pool, which stands for all of its nodes."""
    return _nodes(spec, {name: pool for name, pool in spec.pools.items() if pool.autoscale})


def templates(spec: ClusterSpec) -> dict[str, Node]:
    """By the stem of their names. A node's number says nothing about its settings."""
    return {stem_of(node.name): node for node in (*nodes_of(spec), *autoscaled_nodes(spec))}


def _nodes(spec: ClusterSpec, pools: dict[str, Pool]) -> list[Node]:
    nodes = []
    workers = role_count(spec, "worker")
    for pool_name, pool in sorted(pools.items(), key=lambda item: (_ROLES.index(item[1].role), item[0])):
        reserved = (CONTROL_PLANE_TAINT,) * (pool.role == "control-plane" and not takes_workloads(pool, workers))
        by_role = [layer for role, layer in (spec.kubernetes.roles or {}).items() if role == pool.role]
        ssh = inherit(spec.ssh, pool.ssh)
        os = merged(Os, spec.os, pool.os)
        server = merged(Server, pool)
        for name, path, own in _members(spec, pool_name, pool):
            host, made = (own, None) if isinstance(own, Host) else (None, own)
            node = Node(
                name=name,
                pool=pool_name,
                role=pool.role,
                address=host.address if host else None,
                node_address=(host.node_address or ()) if host else (),
                ssh=inherit(ssh, host.ssh) if host else ssh,
                labels=pool.labels | (own.labels if own else {}),
                annotations=pool.annotations | (own.annotations if own else {}),
                taints=tuple(
                    dict.fromkeys(reserved + (made.taints if made and made.taints is not None else pool.taints))
                ),
                kubernetes=(*by_role, pool.kubernetes, *([own.kubernetes] if own and own.kubernetes else [])),
                os=merged(Os, os, own.os) if own else os,
                server=merged(Server, server, made) if made else server,
                path=path,
                provider=provider_name(spec, pool) or "",
                mesh_endpoint=host.mesh_endpoint if host else None,
            )
            nodes.append(node)
    return nodes


def resolved(spec: ClusterSpec) -> dict[str, Any]:
    """The cluster in the file's own shape, with defaults and inherited settings filled in."""
    document = spec.model_dump(mode="json", exclude_none=True)
    for key in ("pods", "services"):
        ranges = document["network"][key]
        document["network"][key] = ranges[0] if len(ranges) == 1 else ranges
    if spec.kubernetes.is_managed:
        return _without_hosts(spec, document)
    document["network"]["plugin"] = plugin_of(spec)
    if mesh := mesh_of(spec):
        document["network"]["mesh"] = mesh.model_dump(mode="json", exclude_none=True)
    if provider_of(spec).type == "local":
        del document["kubernetes"]["install"]
    if spec.kubernetes.channel:
        del document["kubernetes"]["version"]

    def login(*layers: Ssh) -> dict[str, Any]:
        ssh = inherit(*layers)
        dropped = ssh.bastion is None and any(layer.bastion for layer in layers)
        return ssh.model_dump(mode="json", exclude_none=True) | ({"bastion": False} if dropped else {})

    workers = role_count(spec, "worker")
    for name, pool in spec.pools.items():
        shown = document["pools"][name]
        shown |= {"provider": provider_name(spec, pool), "ssh": login(spec.ssh, pool.ssh)}
        shown |= {} if pool.role == "balancer" else {"schedulable": takes_workloads(pool, workers)}
        if pool.hosts is None and pool.nodes is None and pool.autoscale is None:
            shown["count"] = size_of(pool)
        for host_name, host in (pool.hosts or {}).items():
            shown["hosts"][host_name]["ssh"] = login(spec.ssh, pool.ssh, host.ssh)
    return document


def _without_hosts(spec: ClusterSpec, document: dict[str, Any]) -> dict[str, Any]:
    """The defaults of what kubewright does on hosts say nothing about a managed cluster."""

    def drop(section: dict[str, Any], *keys: str) -> None:
        for key in keys:
            del section[key]

    drop(document, "ssh")
    drop(document["kubernetes"], "install", "registries", "config")
    drop(document["network"], "wireguard", "nodes", *["pods"] * (spec.kubernetes.distribution == "eks"))
    for name, pool in spec.pools.items():
        drop(shown := document["pools"][name], "ssh", "kubernetes", "annotations")
        shown |= {"provider": provider_name(spec, pool)} | ({} if pool.autoscale else {"count": size_of(pool)})
    return document
