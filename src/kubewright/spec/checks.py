"""Mistakes that no single value shows."""

import itertools
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from kubewright.spec.autoscale_checks import autoscale_faults
from kubewright.spec.balancer_checks import balancer_faults
from kubewright.spec.bucket_checks import bucket_faults, store_faults
from kubewright.spec.cloud_checks import cloud_faults
from kubewright.spec.hetzner_checks import holds_pods
from kubewright.spec.install_checks import install_faults
from kubewright.spec.kubernetes_checks import kubernetes_faults
from kubewright.spec.managed.checks import managed_faults, unmanaged_faults
from kubewright.spec.mesh_checks import mesh_faults
from kubewright.spec.model import ClusterSpec, Ssh
from kubewright.spec.nodes import (
    hosts_of,
    largest_size_of,
    provider_name,
    size_of,
    stems_of,
    takes_system_pods,
)
from kubewright.spec.os_checks import os_faults
from kubewright.spec.problems import Doubts, Fault, KeyPath, listed, quoted, shown, suggest
from kubewright.spec.values import API_PORT, is_ip, is_name

NODE_PREFIX = {4: 24, 6: 64}
MAX_ANNOTATION_BYTES = 200_000

_PORTS_OF_KUBERNETES = (*range(2379, 2383), API_PORT, 6444, *range(10248, 10251), *range(10256, 10260))


def _pools_have_providers(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    if not spec.providers and not doubts.about("providers", "*"):
        yield Fault(("providers",), "There is no provider.", "Add one, like lab: {type: local}.")
        return
    for name, pool in spec.pools.items():
        path = ("pools", name)
        provider = provider_name(spec, pool)
        is_lost = doubts.about("providers", pool.provider or "*")
        if is_lost or doubts.about(*path, "provider"):
            continue
        if provider is None:
            yield Fault(path, "There are several providers.", f"Add provider: with one of {listed(spec.providers)}.")
        elif provider not in spec.providers:
            message = f"There is no provider {quoted(provider)}."
            yield Fault((*path, "provider"), message, suggest(provider, spec.providers))
        elif spec.providers[provider].type == "static":
            if pool.count is not None:
                yield Fault((*path, "count"), "A static pool is as large as its hosts.", "Remove count.")
            if pool.hosts is None and not doubts.about(*path, "hosts"):
                yield Fault(path, "A static pool needs hosts.", "Add hosts: {NAME: {address: ADDRESS}}.")
        elif (kind := spec.providers[provider].type) == "cloudflare":
            yield Fault(path, "cloudflare keeps DNS records, and has no machines.", "Give the pool another provider.")
        elif pool.hosts is not None:
            yield Fault((*path, "hosts"), f"{kind} makes its own machines.", "Use count, or a static provider.")


def _ssh_ports_are_free(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    """A host of the user's may be behind a forwarded port, and tells for itself which it has in use."""
    made = ((name, pool.ssh) for name, pool in spec.pools.items() if pool.hosts is None)
    logins = (((("pools", name), ssh) if "port" in ssh.model_fields_set else ((), spec.ssh)) for name, ssh in made)
    for path, port in {(*path, "ssh", "port"): ssh.port for path, ssh in logins}.items():
        if port in _PORTS_OF_KUBERNETES:
            yield Fault(path, f"Kubernetes needs port {port}.", "Choose another, like 2222.")


def _settings_suit_provider(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for name, provider in spec.providers.items():
        if provider.type == "static" and provider.network:
            message = "kubewright makes no network for static hosts."
            yield Fault(("providers", name, "network"), message, "To choose among theirs, use network.nodes.")
    if doubts.about("providers", "*"):
        return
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
    needed = sum(map(size_of, spec.pools.values())) + 4  # The network itself, gateway, balancer and broadcast.
    for name in {provider_name(spec, pool) or "" for pool in spec.pools.values()} & spec.providers.keys():
        provider, path = spec.providers[name], ("providers", name, "network", "range")
        if provider.type != "local" or doubts.about(*path):
            continue
        ranges = provider.network.range if provider.network else None
        if (
            ranges
            and not doubts.about("network", "pods")
            and sorted(_families(ranges)) != sorted(_families(spec.network.pods))
        ):
            yield Fault(path, "This needs the same IP families as network.pods.", "Give one range for each.")
        for text in ranges or ["0.0.0.0/24"]:
            if ip_network(text).num_addresses < needed:
                yield Fault(path, f"The machines' network is too small for {needed - 4} nodes.", "Set a larger range.")


def _pace_can_be_kept(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for name, pool in spec.pools.items():
        if pool.role == "control-plane" and pool.max_unavailable > 1:
            yield Fault(("pools", name, "max_unavailable"), "Control planes change one by one.", "Remove it.")
        if pool.hosts is not None and pool.max_surge:
            yield Fault(("pools", name, "max_surge"), "kubewright cannot make a spare static host.", "Remove it.")


def _size_is_in_doubt(pool: str, doubts: Doubts) -> bool:
    return any(
        doubts.about("pools", pool, *key) for key in (("count",), ("autoscale",), ("hosts", "*"), ("nodes", "*"))
    )


def _may_be_guest(spec: ClusterSpec, doubts: Doubts) -> bool:
    """Then the control planes and cluster DNS are another's."""
    return spec.kubernetes.is_guest or doubts.about("kubernetes", "rke2", "join")


def _control_planes_have_majority(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    pools = {name: pool for name, pool in spec.pools.items() if pool.role == "control-plane"}
    count = sum(map(size_of, pools.values()))
    static = {name for name, provider in spec.providers.items() if provider.type == "static"}
    is_known = not (
        doubts.about("pools", "*")
        or _may_be_guest(spec, doubts)
        or any(doubts.about("pools", name, "role") for name in spec.pools)
        or any(_size_is_in_doubt(name, doubts) or pool.autoscale for name, pool in pools.items())
        or any(pool.hosts is None and provider_name(spec, pool) in static for pool in pools.values())
    )
    if is_known and count == 0:
        yield Fault(("pools",), "There is no control plane.", "Give a pool role: control-plane, with 1, 3 or 5 nodes.")
    elif is_known and count % 2 == 0:
        name, pool = next(iter(pools.items()))
        message = f"{count} control planes survive no more failures than {count - 1}: etcd needs a majority."
        path = ("pools", name, "count" if pool.hosts is None else "hosts")
        yield Fault(path, message, f"Use an odd number: {count - 1} or {count + 1}.")
    for name, pool in spec.pools.items():
        if pool.role == "worker" and pool.schedulable is False and not doubts.about("pools", name, "role"):
            fix = 'To keep pods away, add a taint like "reserved:NoSchedule".'
            yield Fault(("pools", name, "schedulable"), "Workers always take workloads.", fix)


def _nodes_are_well_named(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    seen: dict[str | int, str | int] = {}
    for path, _, _ in hosts_of(spec):
        if (first := seen.setdefault(path[-1], path[1])) != path[1]:
            yield Fault(path, f"The pool {shown(str(first))} also has a node of this name.", "Rename one of them.")
    for name, pool in spec.pools.items():
        last = f"{max(stems_of(spec, name).values(), key=len, default='')}-{1 if pool.nodes else size_of(pool)}"
        is_generated = pool.hosts is None and size_of(pool) and not doubts.about("pools", name, "hosts")
        if is_generated and len(last) > 63 and is_name(name) and not doubts.about("name"):
            message = f"The node name {last} has {len(last)} characters, and a host name at most 63."
            yield Fault(("pools", name), message, "Shorten the name of the cluster, the environment or the pool.")


def _annotations_fit(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    def size(annotations: dict[str, str]) -> int:
        return sum(len(f"{key}{text}".encode()) for key, text in annotations.items())

    too_large = "A node's annotations exceed 200 kB.", "Shorten them."
    for name, pool in spec.pools.items():
        if (room := MAX_ANNOTATION_BYTES - size(pool.annotations)) < 0:
            yield Fault(("pools", name, "annotations"), *too_large)
            continue
        for host_name, host in (pool.hosts or {}).items():
            if size(host.annotations) > room:
                yield Fault(("pools", name, "hosts", host_name, "annotations"), *too_large)


def _families(ranges: tuple[str, ...]) -> list[int]:
    return [ip_network(text).version for text in ranges]


def _ranges_have_room(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    nodes = max(1, sum(largest_size_of(pool) for pool in spec.pools.values() if pool.role != "balancer"))
    for pods in map(ip_network, () if doubts.about("network", "pods") else spec.network.pods):
        per_node = NODE_PREFIX[pods.version]
        longest = per_node - (nodes - 1).bit_length()
        if pods.prefixlen > longest:
            message = f"{pods} is too small for {nodes} node{'s' * (nodes > 1)}: each takes a /{per_node}."
            fix = f"Use a /{longest} or larger." if longest >= per_node - 16 else "Split the cluster."
            yield Fault(("network", "pods"), message, fix)
        elif pods.prefixlen < per_node - 16:
            yield Fault(("network", "pods"), f"{pods} is too large.", f"Use a /{per_node - 16} or smaller.")
    for services in map(ip_network, spec.network.services):
        bits = services.max_prefixlen
        if not bits - 20 <= services.prefixlen <= bits - 4:
            message = f"{services} is too {'small' if services.prefixlen > bits - 4 else 'large'} for services."
            yield Fault(("network", "services"), message, f"Use from /{bits - 20} to /{bits - 4}.")
    is_known = not (doubts.about("network", "pods") or doubts.about("network", "services"))
    if is_known and _families(spec.network.pods) != _families(spec.network.services):
        message = "Pods and services need the same IP families, in the same order."
        yield Fault(("network", "services"), message, "Give both the same kinds of range.")


def _ranges_are_apart(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    known = [key for key in ("pods", "services") if not doubts.about("network", key)]
    inside = [(("network", key), text) for key in known for text in getattr(spec.network, key)]
    outside: list[tuple[KeyPath, str]] = [(("network", "nodes"), text) for text in spec.network.nodes]
    for name, provider in spec.providers.items():
        ranges = (provider.network and provider.network.range) or ()
        if not holds_pods(spec, provider):
            outside += [(("providers", name, "network", "range"), text) for text in ranges]
    outside += [(("api", key), text) for key, text in spec.api if isinstance(text, str) and is_ip(text)]
    for path, _, host in hosts_of(spec):
        outside += [((*path, "node_address"), text) for text in host.node_address or ()]
        if is_ip(host.address):
            outside.append(((*path, "address"), host.address))
    for (taken_path, taken), (path, text) in [*itertools.combinations(inside, 2), *itertools.product(inside, outside)]:
        if ip_network(taken).overlaps(ip_network(text)):
            owner = ".".join(taken_path)
            yield Fault(path, f"{text} overlaps {owner} ({taken}).", f"Move it or {owner} to a range of its own.")


def _addresses_are_of_pod_families(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    if doubts.about("network", "pods"):
        return
    addresses = [
        ((*path, "node_address"), text) for path, _, host in hosts_of(spec) for text in host.node_address or ()
    ]
    if floating := spec.api.floating_address:
        addresses.append((("api", "floating_address"), floating))
    families = _families(spec.network.pods)
    for path, text in addresses:
        if (family := ip_address(text).version) not in families:
            yield Fault(path, f"network.pods has no IPv{family} range.", "Give an address of the pods' family.")


def _dns_has_a_node(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    if doubts.about("pools", "*") or any(_size_is_in_doubt(name, doubts) for name in spec.pools):
        return
    pools = {name: pool for name, pool in spec.pools.items() if size_of(pool) and pool.role != "balancer"}
    if pools and not _may_be_guest(spec, doubts) and not any(map(takes_system_pods, pools.values())):
        message = "Every node has a taint that cluster DNS does not tolerate."
        yield Fault(("pools", min(pools), "taints"), message, "Leave one pool without taints.")


_CHECKS = (
    _pools_have_providers,
    _settings_suit_provider,
    _pace_can_be_kept,
    _control_planes_have_majority,
    _nodes_are_well_named,
    _annotations_fit,
    _ssh_ports_are_free,
    mesh_faults,
    _ranges_have_room,
    _ranges_are_apart,
    _addresses_are_of_pod_families,
    kubernetes_faults,
    _dns_has_a_node,
    install_faults,
    bucket_faults,
    cloud_faults,
    balancer_faults,
    autoscale_faults,
    os_faults,
    unmanaged_faults,
)
_OF_MANAGED = (_pools_have_providers, store_faults, managed_faults)


def cluster_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for check in _OF_MANAGED if spec.kubernetes.is_managed else _CHECKS:
        yield from check(spec, doubts)
