"""Mistakes in a managed cluster's file. A key is refused unless it is listed here, or by its service."""

from collections.abc import Iterator, Mapping

from kubewright.spec.autoscale_checks import own_label_faults
from kubewright.spec.base import Section
from kubewright.spec.cloud_checks import given
from kubewright.spec.cloud_values import machine_types
from kubewright.spec.managed import aks_checks, eks_checks, gke_checks
from kubewright.spec.managed.keys import CLOUDS
from kubewright.spec.managed.naming import kubestack_node_labels
from kubewright.spec.model import ClusterSpec, Pool
from kubewright.spec.nodes import largest_size_of, provider_name
from kubewright.spec.problems import Doubts, Fault, KeyPath, listed

_SERVICES = {"gke": gke_checks, "eks": eks_checks, "aks": aks_checks}
# A section that is not named here is taken whole.
_TAKES = {
    "ClusterSpec": (
        *("version", "name", "protect", "kubernetes", "providers", "network", "api", "pools"),
        *("store", "addons", "workloads", "domain", "kubestack"),
    ),
    "Kubernetes": ("distribution", "version", "drain_timeout"),
    "Provider": ("type", "region", "endpoint", "labels", "network"),
    "ProviderNetwork": ("range", "existing"),
    "Network": ("services",),
    "Api": ("allow",),
    "Pool": (
        *("provider", "count", "autoscale", "machine", "location", "image", "disk", "spot"),
        *("labels", "taints", "max_unavailable", "extra"),
    ),
    "Disk": ("size", "type"),
}
_BECAUSE = {
    "role": "runs the control plane, so every pool is of workers",
    "schedulable": "runs the control plane, so every pool is of workers",
    "backups": "keeps etcd to itself",
    "ssh": "sets the nodes up, and kubewright logs in to none",
    "os": "sets the nodes up, and kubewright logs in to none",
    "gpu": "gets its GPUs with the machine's type, or on GKE from the pool's gke.gpu",
    "plugin": "brings its own pod network",
    "balancers": "makes a balancer for each Service of the type LoadBalancer",
}


def keys_taken(service: str) -> dict[str, tuple[str, ...]]:
    own = _SERVICES[service].TAKES
    return {kind: (*_TAKES.get(kind, ()), *own.get(kind, ()), service) for kind in {*_TAKES, *own}}


def managed_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    service = spec.kubernetes.distribution
    own = _SERVICES[service]
    title = service.upper()
    names = {provider_name(spec, pool) or "" for pool in spec.pools.values()} & spec.providers.keys()
    for path in _untaken((), spec, keys_taken(service)):
        if path[0] != "providers" or path[1] in names:
            why = _BECAUSE.get(str(path[-1]))
            yield Fault(path, f"{title} {why}." if why else f"This has no effect on {title}.", "Remove it.", True)
    for name, pool in spec.pools.items():
        yield from _pool_faults(("pools", name), pool, doubts)
        if machine_types(pool.machine)[1:] and service != "eks":
            yield Fault(("pools", name, "machine"), "Only EKS takes several types of machine.", "Name one.")
    is_known = not (doubts.about("pools", "*") or any(doubts.about("pools", name, "*") for name in spec.pools))
    if is_known and not any(map(largest_size_of, spec.pools.values())):
        yield Fault(("pools",), "There is no node.", "Add a pool, or raise a count.")
    if len(names) > 1:
        yield Fault(("pools",), f"{title} takes one provider, not {listed(sorted(names))}.", "Put all pools on one.")
    elif names and spec.providers[name := min(names)].type != CLOUDS[service]:
        yield Fault(("providers", name, "type"), f"{title} runs on {CLOUDS[service]}.", f"Write {CLOUDS[service]}.")
    elif names and not spec.providers[name].region:
        if not doubts.about("providers", name, "region"):
            yield Fault(("providers", name), f"{title} needs a region.", "Add region.")
    elif names and all(provider_name(spec, pool) == name for pool in spec.pools.values()):
        yield from _label_faults(spec)
        yield from own.faults(spec, doubts, name)


def _untaken(path: KeyPath, value: object, takes: Mapping[str, tuple[str, ...]]) -> Iterator[KeyPath]:
    if isinstance(value, Section) and (keys := takes.get(type(value).__name__)):
        for where in given(path, value):
            yield from _untaken(where, getattr(value, str(where[-1])), takes) if where[-1] in keys else [where]
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from _untaken((*path, key), item, takes) if isinstance(item, Section) else ()


def _pool_faults(path: KeyPath, pool: Pool, doubts: Doubts) -> Iterator[Fault]:
    if not (pool.machine or doubts.about(*path, "machine")):
        yield Fault(path, "This pool has no machine.", "Add machine, with one of the cloud's types.")
    if pool.autoscale and pool.count is not None:
        yield Fault((*path, "count"), "The autoscaler decides how many nodes there are.", "Remove this, or autoscale.")
    if pool.autoscale and pool.autoscale.min > pool.autoscale.max:
        yield Fault((*path, "autoscale", "min"), "This is more than max.", "Lower it, or raise max.")
    yield from own_label_faults(path, pool.labels, "A managed node")


def _label_faults(spec: ClusterSpec) -> Iterator[Fault]:
    for key, value in kubestack_node_labels(spec).items():
        if len(value) > 63:
            message = f"The label {key} would have {len(value)} characters, and a node takes 63."
            yield Fault(("kubestack",), message, "Shorten the prefix, the workspace or the domain.")


def unmanaged_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    """What only a managed cluster has, in the file of another."""
    if doubts.about("kubernetes", "distribution"):
        return
    layers: dict[KeyPath, Section] = {("pools", name): pool for name, pool in spec.pools.items()}
    for path, layer in (layers | {("kubernetes",): spec.kubernetes}).items():
        for service in (service for service in CLOUDS if getattr(layer, service)):
            fix = f"Remove it, or set kubernetes.distribution: {service}."
            yield Fault((*path, service), f"Only {service.upper()} takes this.", fix, in_key=True)
    for key in (key for key in ("domain", "kubestack") if getattr(spec, key)):
        yield Fault((key,), "Only GKE, EKS and AKS take this.", "Remove it.", in_key=True)
