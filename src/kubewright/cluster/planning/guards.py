"""Reasons to refuse a plan before anything is changed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from kubewright.cluster.acting.notes import Note
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.roster import Roster
from kubewright.cluster.supplies import Supplies
from kubewright.cluster.workspace import distribution_for
from kubewright.distros.base import Distribution
from kubewright.errors import KubewrightError, RefusedError
from kubewright.hosts import preflight
from kubewright.hosts.facts import Owner
from kubewright.providers.base import Provider
from kubewright.spec.cloud_keys import ProviderNetwork
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import plugin_of, provider_of
from kubewright.spec.values import version_numbers
from kubewright.spec.wiring import wiring_of
from kubewright.store.records import ClusterRecord
from kubewright.tools.upstream import is_ahead

_START_OVER = "Put it back, or destroy the cluster and apply again."
_FIXED = {
    "kubernetes.distribution": "Another distribution is another cluster.",
    "network.plugin": "Every pod's network would break.",
    "network.wireguard": "Nodes with it and nodes without cannot reach each other.",
    "the pod network's add-on": "Every pod's network would break.",
    "kube-proxy's replacement": "Services would be down, and the old rules would stay on every node.",
    "the cloud controller": "A node gets its provider id only as it joins. Under addons, false keeps a default off.",
    "network.pods": "Every pod has its address from it.",
    "network.services": "Every service, and the API's certificate, has its address from it.",
    "network.nodes": "etcd and the certificates know the nodes by those addresses.",
    "api.floating_address": "Users' kubeconfigs lead to it.",
    "the provider's type": "This release cannot move a cluster between providers.",
    "the provider's network": "The machines have their addresses from it.",
    "the provider's network.range": "The machines have their addresses from it.",
}
# A record from before add-ons has none of these.
_UNSET_UNLESS_RECORDED = dict.fromkeys(("the pod network's add-on", "kube-proxy's replacement", "the cloud controller"))


def fixed_settings(spec: ClusterSpec) -> dict[str, Any]:
    """In JSON's types."""
    provider, own, wiring = provider_of(spec), distribution_for(spec).fixed_settings(spec), wiring_of(spec)
    return {
        "kubernetes.distribution": spec.kubernetes.distribution,
        "network.plugin": plugin_of(spec),
        "network.wireguard": str(spec.network.wireguard).lower(),
        "the pod network's add-on": wiring.network,
        "kube-proxy's replacement": wiring.network if wiring.replaces_kube_proxy else None,
        "the cloud controller": wiring.cloud_controller,
        "network.pods": list(spec.network.pods),
        "network.services": list(spec.network.services),
        "network.nodes": list(spec.network.nodes),
        "api.floating_address": spec.api.floating_address,
        **{key: value for key, (value, _) in own.items()},
        "the provider's type": provider.type,
        "the provider's network.range": list((provider.network and provider.network.range) or ()),
    } | ({"the provider's network": _network_of(provider.network)} if provider.type == "hetzner" else {})


def _network_of(network: ProviderNetwork | Literal[False] | None) -> str:
    return "its own" if network is None else "false" if not network else str(network.existing or "its own")


def without_unbuilt_record(seen: Observation, provider: Provider) -> Observation:
    """A first apply that failed before it built anything binds the next one to nothing."""
    record = seen.record
    if record is None or record.established:
        return seen
    if seen.inventory.resources:
        workers = record.nodes.keys() - record.control_planes.keys() if provider.revealing_steps else ()
        unmade = dict.fromkeys(name for name in workers if not seen.inventory.find("machine", name))
        return replace(seen, record=Note(nodes=unmade).applied_to(record))
    is_untouched = all(name in seen.facts and seen.facts[name].owner is None for name in record.nodes)
    return replace(seen, record=None) if provider.makes_machines or is_untouched else seen


def foreign_resources(seen: Observation, name: str, cluster_id: str | None) -> Iterator[KubewrightError]:
    if foreign := sorted({item.name for item in seen.inventory.resources if item.cluster_id != cluster_id}):
        some = ", ".join(foreign[:3]) + ", ..." * (len(foreign) > 3)
        yield RefusedError(
            f"A cluster {name} exists that this store does not know: {some}.",
            fix=preflight.UNKNOWN_CLUSTER,
        )


def unknown_machines(seen: Observation) -> Iterator[KubewrightError]:
    if record := seen.record:
        ours = (
            item.name for item in seen.inventory.resources if (item.kind, item.cluster_id) == ("machine", record.id)
        )
        if unknown := sorted(set(ours) - record.nodes.keys()):
            what = f"This store is out of date: it does not know the cluster's {', '.join(unknown)}."
            yield RefusedError(what, fix="Run kubewright recover.")


def refusals(
    spec: ClusterSpec,
    roster: Roster,
    seen: Observation,
    supplies: Supplies,
    provider: Provider,
    distribution: Distribution,
) -> Iterator[KubewrightError]:
    yield from foreign_resources(seen, spec.name, supplies.cluster_id)
    record, nodes = seen.record, roster.staying
    if record:
        yield from _changed_nodes(roster, record)
        yield from _changed_versions(record, supplies, upgrades_itself=wiring_of(spec).upgrades_itself)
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
            if spec.kubernetes.rke2 and spec.kubernetes.rke2.method == "image":
                facts = replace(facts, occupants=tuple(x for x in facts.occupants if not x.endswith("bin/rke2")))
            yield from preflight.host_problems(
                node.name,
                facts,
                control_plane=node.is_control_plane,
                ports=ports,
                kubernetes=version,
                takes_microos=distribution.runs_on_microos,
            )
    if supplies.lookup_failure:
        yield supplies.lookup_failure


def changed_settings(spec: ClusterSpec, record: ClusterRecord | None) -> Iterator[KubewrightError]:
    for key, value in fixed_settings(spec).items():
        if record and (was := (_UNSET_UNLESS_RECORDED | record.settings).get(key, value)) != value:
            shown = (", ".join(was) if isinstance(was, list) else was) or "unset"
            why = _FIXED.get(key) or distribution_for(spec).fixed_settings(spec)[key][1]
            yield RefusedError(f"{key} is fixed at creation, as {shown}.", cause=why, fix=_START_OVER)


def _changed_versions(record: ClusterRecord, supplies: Supplies, *, upgrades_itself: bool) -> Iterator[KubewrightError]:
    now, wanted = supplies.release.kubernetes, supplies.wanted.kubernetes
    if not record.established and now != record.release.kubernetes:
        yield RefusedError(f"The cluster is half made with Kubernetes {record.release.kubernetes}.", fix=_START_OVER)
    elif is_ahead(now, wanted) and not upgrades_itself:
        what = f"The cluster runs Kubernetes {now}, and cannot go back to {wanted}."
        yield RefusedError(what, cause="An older API server cannot read all that a newer one stored.", fix=_START_OVER)
    for name in ("containerd", "runc", "cni_plugins"):
        if (was := getattr(record.release, name)) != (asked := getattr(supplies.wanted, name)):
            what = f"This release cannot change kubernetes.install.{name} from {was} to {asked}."
            yield RefusedError(what, fix=_START_OVER)
    if supplies.hops and record.release.containerd.startswith("1.") and version_numbers(wanted) >= (1, 36):
        yield RefusedError(f"Kubernetes {wanted} needs containerd 2, and the cluster has 1.", fix=_START_OVER)


def _changed_nodes(roster: Roster, record: ClusterRecord) -> Iterator[KubewrightError]:
    planes = {node.name for node in roster.staying if node.is_control_plane}
    is_half_made = not (record.established or record.is_guest)
    if is_half_made and (roster.leaving or roster.retiring or planes != record.control_planes.keys()):
        yield RefusedError(
            "The cluster is half made, so no node can leave it yet and its control planes are set.", fix=_START_OVER
        )
    for node in roster.staying:
        if old := record.nodes.get(node.name):
            changes = {
                "role": old.role != node.role,
                "node_address": not set(node.node_address) <= set(old.node_addresses),
            }
            for what in filter(changes.get, changes):
                fix = "Take it out of the file and apply, then put it back as you want it."
                yield RefusedError(f"The {what} of {node.name} cannot change while it is a member.", fix=fix)
