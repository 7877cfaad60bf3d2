"""Which add-ons a cluster has, and what they may know of it."""

from collections.abc import Iterator
from dataclasses import replace

from kubewright.spec.catalogue import ENTRIES
from kubewright.spec.catalogue.autoscaling import ClusterAutoscaler
from kubewright.spec.catalogue.entry import Surroundings
from kubewright.spec.cloud_keys import Provider
from kubewright.spec.cloud_values import name_tag
from kubewright.spec.kubernetes_keys import Bundled
from kubewright.spec.machine_ranges import PRIVATE_RANGES, given_or_usual_ranges
from kubewright.spec.managed.naming import cloud_name
from kubewright.spec.mesh_checks import PRIVATE_MTU, expected_mtu, mesh_ranges
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.nodes import (
    mesh_of,
    node_groups_of,
    plugin_of,
    provider_of,
    providers_in_use,
    role_count,
    servers_of,
    size_of,
    takes_workloads,
)
from kubewright.spec.values import API_PORT

_ON_UNLESS_SET = ("kube_proxy", "cloud_controller")
_LOCAL_API = ("127.0.0.1", 6444)  # kubewright's proxy, or k3s's own balancer.
_LOCAL_API_OF_RKE2 = ("127.0.0.1", API_PORT)  # A server's API itself, or an agent's balancer.


def surroundings_of(spec: ClusterSpec) -> Surroundings:
    named = dict(spec.addons or ())
    cluster = replace(_without_addons(spec), addons={name: addon for name, addon in named.items() if addon})
    chosen = dict(cluster.addons)
    takes_defaults = not (spec.kubernetes.is_guest or cluster.is_managed)
    wanted = [name for name, entry in ENTRIES.items() if takes_defaults and entry.is_default(cluster)]
    wanted += [ClusterAutoscaler.name] * bool(cluster.autoscaled_eks)
    wanted += (name for addon in chosen.values() for name in addon.needs(cluster))
    for name in wanted:
        if name not in chosen and named.get(name) is not False:
            chosen[name] = ENTRIES[name]()
            wanted += chosen[name].needs(cluster)
    return replace(cluster, addons=dict(sorted(chosen.items())))


def _without_addons(spec: ClusterSpec) -> Surroundings:
    kubernetes = spec.kubernetes
    mesh = mesh_of(spec)
    provider = Provider(type="static") if len(providers_in_use(spec)) > 1 else provider_of(spec)
    has_network = provider.type == "hetzner" and provider.network is not False
    is_public = provider.type == "hetzner" and not has_network
    node_ranges = _private_ranges(provider) if provider.is_cloud and not is_public else spec.network.nodes
    link_mtu = None if provider.network is False or kubernetes.is_managed else PRIVATE_MTU.get(provider.type)
    has_firewall = provider.type == "hetzner" and spec.firewall is not False
    planes = (server for path, server in servers_of(spec) if spec.pools[str(path[1])].role == "control-plane")
    kubeadm = kubernetes.config.get("ClusterConfiguration", {}).get("networking", {})
    bundled = (kubernetes.bundled or Bundled()) if kubernetes.distribution in ("k3s", "rke2") else ()
    built_in = [("metrics_server", kubernetes.distribution in ("gke", "aks"))]
    is_autoscaled = any(pool.autoscale for pool in spec.pools.values())
    return Surroundings(
        name=spec.name,
        distribution=kubernetes.distribution,
        kubernetes=kubernetes.version,
        channel=kubernetes.channel,
        provider=provider,
        network_name=_name_or_id(provider.network and provider.network.existing, spec) if has_network else None,
        location=min((server.location[0] for server in planes if server.location), default=None),
        pods=spec.network.pods,
        services=spec.network.services,
        dns_domain=kubeadm.get("dnsDomain") or kubernetes.config.get("cluster-domain") or "cluster.local",
        plugin=plugin_of(spec),
        wireguard=spec.network.wireguard,
        has_mesh=bool(mesh),
        mtu=expected_mtu(spec, mesh) if mesh else link_mtu,
        api=_LOCAL_API_OF_RKE2 if kubernetes.distribution == "rke2" else _LOCAL_API,
        node_groups=() if kubernetes.is_managed else tuple(node_groups_of(spec)),
        autoscaled_eks=cloud_name(spec) if kubernetes.distribution == "eks" and is_autoscaled else None,
        firewall_name=_name_or_id(spec.firewall and spec.firewall.existing, spec) if has_firewall else None,
        control_planes=role_count(spec, "control-plane"),
        schedulable=sum(map(size_of, _open_pools(spec))),
        node_ranges=mesh_ranges(spec, mesh) if mesh else node_ranges,
        bundled=frozenset(
            name for name, is_on in bundled or built_in if is_on or (is_on is None and name in _ON_UNLESS_SET)
        ),
        balancers=spec.balancers or {},
    )


def _name_or_id(existing: object, spec: ClusterSpec) -> str:
    return name_tag(existing) or str(existing or spec.name)


def _private_ranges(provider: Provider) -> tuple[str, ...]:
    is_brought = provider.network and (provider.network.existing or provider.network.subnets)
    if provider.network is False or is_brought:  # Its `range` is only one of its subnets.
        return PRIVATE_RANGES
    return given_or_usual_ranges(provider)


def _open_pools(spec: ClusterSpec) -> Iterator[Pool]:
    workers = role_count(spec, "worker")
    for pool in spec.pools.values():
        if takes_workloads(pool, workers) and all(taint.endswith(":PreferNoSchedule") for taint in pool.taints):
            yield pool
