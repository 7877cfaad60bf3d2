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
from kubewright.spec.aws_checks import stack_of
from kubewright.spec.balancer_pools import ports_of
from kubewright.spec.cloud_keys import ProviderNetwork
from kubewright.spec.mesh_checks import mesh_ranges
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import mesh_of, plugin_of, provider_of, providers_in_use
from kubewright.spec.shares import share_of
from kubewright.spec.values import version_numbers
from kubewright.spec.wiring import wiring_of
from kubewright.store.records import ClusterRecord
from kubewright.tools.upstream import is_ahead
from kubewright.wording import in_a_row

_START_OVER = "Put it back, or destroy the cluster and apply again."
# Where a cloud's machines are, unless that is the region alone.
_PLACES = {"hetzner": (), "google": ("region", "project"), "azure": ("region", "resource_group")}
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
    "the provider's type": "Only a cluster with a mesh can move between providers.",
    "network.mesh.range": "etcd and the certificates know the nodes by their addresses from it.",
    "network.mesh.port": "Nodes with the old one and the new one could not reach each other.",
    "the provider's network": "The machines have their addresses from it.",
    **{f"the provider's {key}": "Machines cannot move to another." for keys in _PLACES.values() for key in keys},
    "the provider's network.stack": "The machines have their addresses from it.",
    "the provider's network.range": "The machines have their addresses from it.",
}
# A record from before add-ons has none of these.
_UNSET_UNLESS_RECORDED = dict.fromkeys(("the pod network's add-on", "kube-proxy's replacement", "the cloud controller"))


def fixed_settings(spec: ClusterSpec) -> dict[str, Any]:
    """In JSON's types."""
    mesh = mesh_of(spec)
    own = distribution_for(spec).fixed_settings(spec)
    wiring = wiring_of(spec)
    of_mesh = {"network.mesh.range": list(mesh_ranges(spec, mesh)), "network.mesh.port": str(mesh.port)} if mesh else {}
    return {
        "kubernetes.distribution": spec.kubernetes.distribution,
        "network.plugin": plugin_of(spec),
        "network.wireguard": str(spec.network.wireguard).lower(),
        "the pod network's add-on": wiring.network,
        "kube-proxy's replacement": wiring.network if wiring.replaces_kube_proxy else None,
        "the cloud controller": wiring.cloud_controller,
        "network.pods": list(spec.network.pods),
        "network.services": list(spec.network.services),
        "network.nodes": [] if mesh else list(spec.network.nodes),
        "api.floating_address": spec.api.floating_address,
        **{key: value for key, (value, _) in own.items()},
    } | (of_mesh or provider_settings(spec))


def provider_settings(share: ClusterSpec) -> dict[str, Any]:
    provider = provider_of(share)
    ranges = list((provider.network and provider.network.range) or ())
    return {"the provider's type": provider.type, "the provider's network.range": ranges} | _of_cloud(share)


def _of_cloud(spec: ClusterSpec) -> dict[str, Any]:
    provider = provider_of(spec)
    network = {"the provider's network": _network_of(provider.network)}
    place = {f"the provider's {key}": getattr(provider, key) for key in _PLACES.get(provider.type, ("region",))}
    stack = {"the provider's network.stack": stack_of(spec, provider)} if provider.type == "aws" else {}
    return network | place | stack if provider.is_cloud else {}


def _network_of(network: ProviderNetwork | Literal[False] | None) -> str:
    if network and network.subnets and not network.existing:
        return "that of its subnets"
    return "its own" if network is None else "false" if not network else str(network.existing or "its own")


def without_unbuilt_record(seen: Observation, provider: Provider) -> Observation:
    """A first apply that failed before it built anything binds the next one to nothing."""
    record = seen.record
    if record is None or record.established:
        return seen
    if seen.inventory.resources:
        workers = record.nodes.keys() - record.control_planes.keys() if provider.revealing_steps else ()
        unmade = dict.fromkeys(x for x in workers if record.is_made(x) and not seen.inventory.find("machine", x))
        return replace(seen, record=Note(nodes=unmade).applied_to(record))
    is_untouched = all(record.is_made(x) or (x in seen.facts and seen.facts[x].owner is None) for x in record.nodes)
    return replace(seen, record=None) if is_untouched else seen


def foreign_resources(seen: Observation, name: str, cluster_id: str | None) -> Iterator[KubewrightError]:
    if foreign := sorted({item.name for item in seen.inventory.resources if item.cluster_id != cluster_id}):
        what = f"A cluster {name} exists that this store does not know: {in_a_row(foreign, 3)}."
        yield RefusedError(what, fix=preflight.UNKNOWN_CLUSTER)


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
        elif not facts.joined and node.address and node.is_balancer:
            tcp = [x.port.port for x in ports_of(spec, node.pool) if x.port.protocol == "tcp"]
            yield from preflight.balancer_problems(node.name, facts, ports=tcp)
        elif not facts.joined and node.address:
            ports = distribution.ports(node)
            version = supplies.release.kubernetes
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
    if record and bool(record.mesh) != bool(mesh_of(spec)):
        yield _changed_mesh(record)  # Several others follow from it.
        return
    for name in providers_in_use(spec).keys() & record.providers.keys() if record else ():
        for key, value in provider_settings(share_of(spec, name)).items():
            if record and (was := record.providers[name].settings.get(key, value)) != value:
                what = f"For {name}, {key} is fixed at creation, as {_shown(was)}."
                yield RefusedError(what, fix="Put it back. To move its pools, give them a provider of another name.")
                break
    for key, value in fixed_settings(spec).items():
        if record and (was := (_UNSET_UNLESS_RECORDED | record.settings).get(key, value)) != value:
            why = _FIXED.get(key) or distribution_for(spec).fixed_settings(spec)[key][1]
            yield RefusedError(f"{key} is fixed at creation, as {_shown(was)}.", cause=why, fix=_START_OVER)


def _shown(value: str | list[str] | None) -> str:
    return (", ".join(value) if isinstance(value, list) else value) or "unset"


def _changed_mesh(record: ClusterRecord) -> RefusedError:
    why = "etcd and the certificates know the nodes by their addresses."
    if record.mesh:
        what = f"{record.name} has a mesh, and the file no longer asks for one."
        return RefusedError(what, cause=why, fix="Set network.mesh: true. It stays on with one provider too.")
    what = f"{record.name} was made without a mesh, and this release cannot add one."
    fix = "Keep to its provider, or to static ones with network.mesh: false. For several, make a new cluster."
    return RefusedError(what, cause=why, fix=fix)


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
                "node_address": not (record.mesh or set(node.node_address) <= set(old.node_addresses)),
                "provider": record.is_made(node.name) == bool(node.address),
            }
            for what in filter(changes.get, changes):
                fix = "Take it out of the file and apply, then put it back as you want it."
                yield RefusedError(f"The {what} of {node.name} cannot change while it is a member.", fix=fix)
