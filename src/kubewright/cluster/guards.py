"""Reasons to refuse a plan before anything is changed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kubewright.cluster.observation import Observation
from kubewright.cluster.supplies import Supplies
from kubewright.distros.base import Distribution
from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts import preflight
from kubewright.hosts.facts import Owner
from kubewright.providers.base import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, nodes_of, plugin_of, provider_of
from kubewright.store.records import ClusterRecord

_START_OVER = "Put it back, or destroy the cluster and apply again."
_NEVER = {
    "kubernetes.distribution": "Another distribution is another cluster.",
    "network.plugin": "Every pod's network would break.",
    "network.pods": "Every pod has its address from it.",
    "network.services": "Every service, and the API's certificate, has its address from it.",
}
# A first attempt that failed may be retried with others of these.
_OPEN_UNTIL_ESTABLISHED = ("kubernetes.config", "api.address")


def fixed_settings(spec: ClusterSpec) -> dict[str, Any]:
    """By their key in the file, in JSON's types."""
    provider = provider_of(spec)
    settings: dict[str, Any] = {
        "kubernetes.distribution": spec.kubernetes.distribution,
        "kubernetes.config": spec.kubernetes.config,
        "network.plugin": plugin_of(spec),
        "network.pods": list(spec.network.pods),
        "network.services": list(spec.network.services),
        "network.nodes": list(spec.network.nodes),
        "api.address": spec.api.address,
        "api.floating_address": spec.api.floating_address,
        "the provider's type": provider.type,
        "the provider's network.range": list((provider.network and provider.network.range) or ()),
    }
    return settings | {f"pools.{name}.kubernetes.config": pool.kubernetes.config for name, pool in spec.pools.items()}


def without_unbuilt_record(seen: Observation, provider: Provider) -> Observation:
    """A first apply that failed before it built anything binds the next one to nothing."""
    record = seen.record
    if record is None or record.established or seen.inventory.resources:
        return seen
    is_untouched = all(name in seen.facts and seen.facts[name].owner is None for name in record.nodes)
    return replace(seen, record=None) if provider.makes_machines or is_untouched else seen


def foreign_resources(seen: Observation, name: str, cluster_id: str | None) -> Iterator[KubewrightError]:
    if foreign := sorted({item.name for item in seen.inventory.resources if item.cluster_id != cluster_id}):
        some = ", ".join(foreign[:3]) + ", ..." * (len(foreign) > 3)
        yield RefusedError(
            f"A cluster {name} exists that this store does not know: {some}.",
            fix="Choose another name, or run kubewright beside the .kubewright folder that made it. "
            "If that is lost, destroy --allow lost-store removes the cluster.",
        )


def refusals(
    spec: ClusterSpec, seen: Observation, supplies: Supplies, provider: Provider, distribution: Distribution
) -> Iterator[KubewrightError]:
    yield from foreign_resources(seen, spec.name, supplies.cluster_id)
    record, nodes = seen.record, nodes_of(spec)
    if record:
        yield from _changed_settings(spec, record, supplies)
        yield from _changed_nodes(nodes, record, provider)
    machines: dict[str, str] = {}
    for node in nodes:
        is_member = bool(record and record.established and node.name in record.nodes)
        if (error := seen.unseen.get(node.name)) and (isinstance(error, RefusedError) or not is_member):
            yield error
        if (facts := seen.facts.get(node.name)) is None:
            continue
        if (twin := machines.setdefault(facts.identity, node.name)) != node.name:
            yield KubewrightError(f"{node.name} and {twin} are the same machine.", fix="List it once.")
        elif problems := list(preflight.ownership_problems(facts, Owner(supplies.cluster_id, spec.name, node.name))):
            yield from problems
        elif not facts.joined and not provider.makes_machines:
            ports, version = distribution.ports(node), supplies.release.kubernetes
            yield from preflight.host_problems(
                node.name, facts, control_plane=node.is_control_plane, ports=ports, kubernetes=version
            )
    if supplies.lookup_failure:
        yield supplies.lookup_failure


def _changed_settings(spec: ClusterSpec, record: ClusterRecord, supplies: Supplies) -> Iterator[KubewrightError]:
    joined_pools = {node.pool for node in record.nodes.values() if node.joined and record.established}
    for key, value in fixed_settings(spec).items():
        if record.settings.get(key, value) == value or (key in _OPEN_UNTIL_ESTABLISHED and not record.established):
            continue
        if key in _NEVER:
            was = record.settings[key]
            what = f"{key} is fixed at creation, as {', '.join(was) if isinstance(was, list) else was}."
            yield RefusedError(what, cause=_NEVER[key], fix=_START_OVER)
        elif not key.startswith("pools.") or key.split(".")[1] in joined_pools:
            yield RefusedError(f"This release cannot change {key} of an existing cluster.", fix=_START_OVER)
    for name in ("kubernetes", "containerd", "runc", "cni_plugins"):
        was, now = getattr(record.release, name), getattr(supplies.release, name)
        if was != now:
            key = "kubernetes.version" if name == "kubernetes" else f"kubernetes.install.{name}"
            yield RefusedError(f"This release cannot change {key} from {was} to {now}.", fix=_START_OVER)


def _changed_nodes(nodes: list[Node], record: ClusterRecord, provider: Provider) -> Iterator[KubewrightError]:
    if gone := sorted(record.nodes.keys() - {node.name for node in nodes}):
        yield RefusedError(f"This release cannot remove nodes: {', '.join(gone)}.", fix=_START_OVER)
    for node in nodes:
        old = record.nodes.get(node.name)
        if old is None:
            if node.is_control_plane:
                yield RefusedError(f"This release cannot add the control plane {node.name}.", fix=_START_OVER)
            continue
        changes = {
            "pool or role": (old.pool, old.role) != (node.pool, node.role),
            "node_address": not set(node.node_address) <= set(old.node_addresses),
            "ssh user, port or key": provider.makes_machines
            and (old.ssh.user, old.ssh.port, old.ssh.private_key)
            != (node.ssh.user, node.ssh.port, node.ssh.private_key),
        }
        for what in filter(changes.get, changes):
            yield RefusedError(f"This release cannot change the {what} of {node.name}.", fix=_START_OVER)
