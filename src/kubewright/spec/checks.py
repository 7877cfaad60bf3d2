"""Mistakes that no single value shows."""

import itertools
from collections.abc import Callable, Iterator
from ipaddress import ip_address, ip_network

from kubewright.spec.model import ClusterSpec, Ssh
from kubewright.spec.nodes import CONTROL_PLANE_TAINT, nodes_of, provider_name, size_of
from kubewright.spec.passthrough import POOL_KINDS, config_faults
from kubewright.spec.problems import Fault, KeyPath, quoted, suggest
from kubewright.spec.values import is_ip, split_taint, version_numbers

NODE_PREFIX = {4: 24, 6: 64}
MAX_ANNOTATION_BYTES = 200_000


def _pools_have_providers(spec: ClusterSpec) -> Iterator[Fault]:
    if not spec.providers:
        yield Fault(("providers",), "There is no provider.", "Add one, like lab: {type: local}.")
        return
    used: dict[str, str] = {}
    for name, pool in spec.pools.items():
        path, provider = ("pools", name), provider_name(spec, pool)
        if provider is None:
            yield Fault(path, "There are several providers.", f"Add provider: with one of {', '.join(spec.providers)}.")
        elif provider not in spec.providers:
            message = f"There is no provider {quoted(provider)}."
            yield Fault((*path, "provider"), message, suggest(provider, list(spec.providers)))
        elif spec.providers[provider].type == "static":
            used[provider] = "static"
            if pool.count is not None:
                yield Fault((*path, "count"), "A static pool is as large as its hosts.", "Remove count.")
            if pool.hosts is None:
                yield Fault(path, "A static pool needs hosts.", "Add hosts: {NAME: {address: ADDRESS}}.")
        else:
            used[provider] = "local"
            if pool.hosts is not None:
                yield Fault((*path, "hosts"), "local makes its own machines.", "Use count, or a static provider.")
    if len(used) > 1 and "local" in used.values():
        message = f"This release cannot join local machines with another provider's ({', '.join(sorted(used))})."
        yield Fault(("pools",), message, "Put all pools on one provider.")


def _settings_suit_provider(spec: ClusterSpec) -> Iterator[Fault]:
    for name, provider in spec.providers.items():
        if provider.type == "static" and provider.network:
            message = "kubewright makes no network for static hosts."
            yield Fault(("providers", name, "network"), message, "To choose among theirs, use network.nodes.")
    providers = [spec.providers.get(provider_name(spec, pool) or "") for pool in spec.pools.values()]
    if not any(provider and provider.type == "local" for provider in providers):
        return
    logins: dict[KeyPath, Ssh] = {("ssh",): spec.ssh} | {("pools", n, "ssh"): p.ssh for n, p in spec.pools.items()}
    static_only: dict[KeyPath, object] = {
        ("api", "floating_address"): spec.api.floating_address,
        ("network", "nodes"): spec.network.nodes,
        **{("kubernetes", "install", key): True for key in spec.kubernetes.install.model_fields_set},
        **{(*path, "bastion"): ssh.bastion for path, ssh in logins.items()},
    }
    for path, value in static_only.items():
        if value:
            yield Fault(path, "This has no effect on local machines.", "Remove it.")
    if ":" in spec.network.pods[0] and len(spec.network.pods) == 1:
        yield Fault(("network", "pods"), "local cannot run on IPv6 alone.", "Add an IPv4 range for dual stack.")
    for name, provider in spec.providers.items():
        ranges = provider.network.range if provider.network else None
        path = ("providers", name, "network", "range")
        if ranges and sorted(_families(ranges)) != sorted(_families(spec.network.pods)):
            yield Fault(path, "This needs the same IP families as network.pods.", "Give one range for each.")
        needed = sum(map(size_of, spec.pools.values())) + 4  # The network itself, gateway, balancer and broadcast.
        for text in ranges or ["0.0.0.0/24"]:
            if ip_network(text).num_addresses < needed:
                yield Fault(path, f"The machines' network is too small for {needed - 4} nodes.", "Set a larger range.")


def _control_planes_have_majority(spec: ClusterSpec) -> Iterator[Fault]:
    pools = {name: pool for name, pool in spec.pools.items() if pool.role == "control-plane"}
    count = sum(map(size_of, pools.values()))
    if count == 0:
        yield Fault(("pools",), "There is no control plane.", "Give a pool role: control-plane, with 1, 3 or 5 nodes.")
    elif count % 2 == 0:
        name, pool = next(iter(pools.items()))
        message = f"{count} control planes survive no more failures than {count - 1}: etcd needs a majority."
        path = ("pools", name, "count" if pool.hosts is None else "hosts")
        yield Fault(path, message, f"Use an odd number: {count - 1} or {count + 1}.")
    for name, pool in spec.pools.items():
        if pool.role == "worker" and pool.schedulable is False:
            fix = 'To keep pods away, add a taint like "reserved:NoSchedule".'
            yield Fault(("pools", name, "schedulable"), "Workers always take workloads.", fix)


def _nodes_are_well_named(spec: ClusterSpec) -> Iterator[Fault]:
    seen: dict[str, str] = {}
    too_long: dict[KeyPath, str] = {}
    for node in nodes_of(spec):
        if len(node.name) > 63:
            too_long[node.path] = node.name
        if seen.setdefault(node.name, node.pool) != node.pool:
            yield Fault(node.path, f"The pool {seen[node.name]} also has a node {node.name}.", "Rename one of them.")
        if sum(len(f"{key}{text}".encode()) for key, text in node.annotations.items()) > MAX_ANNOTATION_BYTES:
            yield Fault((*node.path, "annotations"), "A node's annotations exceed 200 kB.", "Shorten them.")
    for path, name in too_long.items():
        message = f"The node name {name} has {len(name)} characters, and a host name at most 63."
        yield Fault(path, message, "Shorten the name of the cluster, the environment or the pool.")


def _families(ranges: tuple[str, ...]) -> list[int]:
    return [ip_network(text).version for text in ranges]


def _ranges_have_room(spec: ClusterSpec) -> Iterator[Fault]:
    nodes = max(1, sum(map(size_of, spec.pools.values())))
    for pods in map(ip_network, spec.network.pods):
        per_node = NODE_PREFIX[pods.version]
        longest = per_node - (nodes - 1).bit_length()
        if pods.prefixlen > longest:
            message = f"{pods} is too small for {nodes} node{'s' * (nodes > 1)}: each takes a /{per_node}."
            yield Fault(("network", "pods"), message, f"Use a /{longest} or larger.")
        elif pods.prefixlen < per_node - 16:
            yield Fault(("network", "pods"), f"{pods} is too large.", f"Use a /{per_node - 16} or smaller.")
    for services in map(ip_network, spec.network.services):
        bits = services.max_prefixlen
        if not bits - 20 <= services.prefixlen <= bits - 4:
            message = f"{services} is too {'small' if services.prefixlen > bits - 4 else 'large'} for services."
            yield Fault(("network", "services"), message, f"Use from /{bits - 20} to /{bits - 4}.")
    if _families(spec.network.pods) != _families(spec.network.services):
        message = "Pods and services need the same IP families, in the same order."
        yield Fault(("network", "services"), message, "Give both the same kinds of range.")


def _ranges_are_apart(spec: ClusterSpec) -> Iterator[Fault]:
    inside = [(("network", key), text) for key in ("pods", "services") for text in getattr(spec.network, key)]
    outside: list[tuple[KeyPath, str]] = [(("network", "nodes"), text) for text in spec.network.nodes]
    for name, provider in spec.providers.items():
        ranges = (provider.network and provider.network.range) or ()
        outside += [(("providers", name, "network", "range"), text) for text in ranges]
    outside += [(("api", key), text) for key, text in spec.api if text and is_ip(text)]
    for node in nodes_of(spec):
        outside += [((*node.path, "node_address"), text) for text in node.node_address]
        if node.address and is_ip(node.address):
            outside.append(((*node.path, "address"), node.address))
    for (taken_path, taken), (path, text) in [*itertools.combinations(inside, 2), *itertools.product(inside, outside)]:
        if ip_network(taken).overlaps(ip_network(text)):
            owner = ".".join(taken_path)
            yield Fault(path, f"{text} overlaps {owner} ({taken}).", f"Move it or {owner} to a range of its own.")
    for node in nodes_of(spec):
        for text in node.node_address:
            if ip_address(text).version not in _families(spec.network.pods):
                message = f"network.pods has no IPv{ip_address(text).version} range."
                yield Fault((*node.path, "node_address"), message, "Give an address of the pods' family.")


def _pass_through_is_known(spec: ClusterSpec) -> Iterator[Fault]:
    configs: dict[KeyPath, dict[str, object]] = {("kubernetes", "config"): spec.kubernetes.config}
    for name, pool in spec.pools.items():
        path = ("pools", name, "kubernetes", "config")
        configs[path] = pool.kubernetes.config
        for kind in {"ClusterConfiguration", "KubeProxyConfiguration"} & pool.kubernetes.config.keys():
            fix = f"Move it to the top-level kubernetes.config. A pool takes {', '.join(POOL_KINDS)}."
            yield Fault((*path, kind), "This holds for the whole cluster.", fix)
        if pool.role == "worker" and "InitConfiguration" in pool.kubernetes.config:
            yield Fault((*path, "InitConfiguration"), "Workers only join.", "Use JoinConfiguration.")
    for where, config in configs.items():
        yield from config_faults(config, where)


def _dns_has_a_node(spec: ClusterSpec) -> Iterator[Fault]:
    def tolerated(taint: str) -> bool:
        key, _, effect = split_taint(taint)
        return taint == CONTROL_PLANE_TAINT or key == "CriticalAddonsOnly" or effect == "PreferNoSchedule"

    nodes = nodes_of(spec)
    if nodes and not any(all(map(tolerated, node.taints)) for node in nodes):
        message = "Every node has a taint that cluster DNS does not tolerate."
        yield Fault(("pools", nodes[0].pool, "taints"), message, "Leave one pool without taints.")


def _versions_agree(spec: ClusterSpec) -> Iterator[Fault]:
    containerd = spec.kubernetes.install.containerd or ""
    if containerd.startswith("1.") and version_numbers(spec.kubernetes.version) >= (1, 36):
        message = "Kubernetes 1.36 and newer need containerd 2."
        yield Fault(("kubernetes", "install", "containerd"), message, "Remove this key, or name a 2.x release.")


_SIZE = {"pools", "count", "hosts", "autoscale"}
# Each check, with the keys that it draws conclusions from. When one of them was itself wrong, the check keeps quiet.
_CHECKS: dict[Callable[[ClusterSpec], Iterator[Fault]], set[str]] = {
    _pools_have_providers: {"providers", "provider", "hosts"},
    _settings_suit_provider: {"pods", "range"},
    _control_planes_have_majority: {"role", *_SIZE},
    _nodes_are_well_named: set(),
    _ranges_have_room: {"network", "pods", "services"},
    _ranges_are_apart: {"network", "pods", "services"},
    _pass_through_is_known: {"role"},
    _dns_has_a_node: _SIZE,
    _versions_agree: set(),
}


def cluster_faults(spec: ClusterSpec, doubtful_keys: set[str]) -> Iterator[Fault]:
    for check, keys in _CHECKS.items():
        if not keys & doubtful_keys:
            yield from check(spec)
