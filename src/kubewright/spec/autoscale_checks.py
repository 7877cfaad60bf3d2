"""What a pool cannot have when its nodes are made by the autoscaler and set themselves up."""

import re
from collections.abc import Iterable, Iterator
from ipaddress import ip_address

from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.node_groups import LONGEST_NAME
from kubewright.spec.nodes import node_groups_of, provider_name
from kubewright.spec.problems import Doubts, Fault, KeyPath
from kubewright.spec.values import is_ip

_NOT_WITH_AUTOSCALE = {
    "count": "The autoscaler decides how many nodes there are.",
    "nodes": "An autoscaled pool's nodes are all alike.",
    "node_name": "The autoscaler names its servers after their group.",
    "volumes": "The autoscaler makes no volumes.",
    "floating_ip": "The autoscaler assigns no floating addresses.",
    "machine_backups": "The autoscaler turns on no backups.",
    "placement_group": "Autoscaled servers are in no placement group.",
    "max_surge": "The autoscaler decides when a new server is made.",
}
_RESERVED_LABEL = re.compile(r"([^/]+\.)?(kubernetes|k8s)\.io/")
_KUBELETS_LABEL = re.compile(r"([^/]+\.)?(node|kubelet)\.kubernetes\.io/")


def autoscale_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    paths: list[KeyPath] = []
    for name, pool in spec.pools.items():
        path = ("pools", name, "autoscale")
        provider = spec.providers.get(provider_name(spec, pool) or "")
        if pool.autoscale is None or provider is None or pool.role == "balancer" or doubts.about(*path, "*"):
            continue
        if provider.type != "hetzner":
            yield Fault(path, f"There is no autoscaler for {provider.type}.", "Remove it.", in_key=True)
        elif pool.role != "worker":
            yield Fault(
                path, "Control planes do not autoscale: etcd needs a fixed majority.", "Use count.", in_key=True
            )
        else:
            paths.append(path)
            yield from _pool_faults(("pools", name), pool)
    if paths:
        yield from _cluster_faults(spec, doubts, paths[0])


def _pool_faults(path: KeyPath, pool: Pool) -> Iterator[Fault]:
    if pool.autoscale and pool.autoscale.min > pool.autoscale.max:
        yield Fault((*path, "autoscale", "min"), "This is more than max.", "Lower it, or raise max.")
    for key, message in _NOT_WITH_AUTOSCALE.items():
        if getattr(pool, key) is not None and getattr(pool, key) is not False:
            yield Fault((*path, key), message, "Remove this, or autoscale.", in_key=True)
    yield from own_label_faults(path, pool.labels, "An autoscaled node")


def own_label_faults(path: KeyPath, labels: Iterable[str], who: str) -> Iterator[Fault]:
    for key in labels:
        if _RESERVED_LABEL.match(key) and not _KUBELETS_LABEL.match(key):
            message = f"{who} sets its own labels, and Kubernetes does not let it set this one."
            yield Fault((*path, "labels", key), message, "Use another prefix, like node.kubernetes.io/.", in_key=True)


def _cluster_faults(spec: ClusterSpec, doubts: Doubts, path: KeyPath) -> Iterator[Fault]:
    api = spec.api
    if not (api.balancer or api.address or doubts.about("api", "*")):
        message = "Autoscaled nodes need an API address that outlives any control plane."
        yield Fault(path, message, "Set api.balancer, or api.address.", in_key=True)
    balancer = (spec.balancers or {}).get(api.balancer or "")
    is_inside = api.address and is_ip(api.address) and ip_address(api.address).is_private
    if api.allow is not None and api.address and not (balancer or is_inside):
        message = "This would shut out autoscaled nodes, which come through api.address."
        yield Fault(("api", "allow"), message, "Set api.balancer too, or remove this.")
    for name in (name for name, registry in spec.kubernetes.registries.items() if registry.password):
        message = "Autoscaled nodes would get this in their cloud-init data, which is no place for it."
        yield Fault(("kubernetes", "registries", name, "password"), message, "Use imagePullSecrets instead.")
    for pool, name in {x.pool: x.name for x in node_groups_of(spec) if len(x.name) > LONGEST_NAME}.items():
        message = f"The node group {name} has {len(name)} characters, and its servers' names leave {LONGEST_NAME}."
        yield Fault(("pools", pool), message, "Shorten the name of the cluster, the environment or the pool.")
