"""Settles each node's addresses and pod ranges. What is on record never moves."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_network
from typing import Any

from kubewright.cluster.addresses import with_addresses
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning import mesh_allocation
from kubewright.cluster.planning.guards import fixed_settings, provider_settings
from kubewright.cluster.planning.roster import Roster
from kubewright.cluster.reaching import login_of
from kubewright.cluster.supplies import Supplies
from kubewright.errors import KubewrightError, combined
from kubewright.hosts import addresses
from kubewright.providers.base import Placement, Provider
from kubewright.spec import cloud_keys
from kubewright.spec.balancer_pools import api_pools_of, pools_of
from kubewright.spec.checks import NODE_PREFIX
from kubewright.spec.cloud_values import one_or_all
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, mesh_of, plugin_of, provider_of, providers_in_use
from kubewright.spec.shares import share_of
from kubewright.spec.values import is_ip
from kubewright.spec.wiring import wiring_of
from kubewright.store.records import ClusterRecord, NodeRecord, ProviderRecord

_CHOSEN_BY_CLOUD = {"public_addresses", "is_behind_gateway"}
_ACCESS = {"token", "endpoint", "network", "region", "profile", "access_key", "secret_key"}
_ACCESS |= {"project", "credentials", "subscription", "resource_group"}


def families(spec: ClusterSpec) -> list[int]:
    return [ip_network(text).version for text in spec.network.pods]


def allocate(
    spec: ClusterSpec, roster: Roster, seen: Observation, supplies: Supplies, provider: Provider, placement: Placement
) -> ClusterRecord:
    """The record as it will be once the plan's first step has saved it. Leaving nodes are still on it."""
    before = seen.record.nodes if seen.record else {}
    names = [node.name for node in roster.staying]
    mesh = None
    in_mesh = dict[str, dict[str, object]]()
    if settings := mesh_of(spec):
        _require_fit(list(mesh_allocation.overlaps(spec, settings, seen)))
        chosen = mesh_allocation.mesh_addresses(spec, settings, roster, seen)
        mesh, in_mesh = mesh_allocation.in_mesh(spec, settings, roster, seen, placement.addresses)
    else:
        chosen = placement.addresses if provider.makes_machines else _host_addresses(spec, roster.staying, seen)
    given = {name: node.pod_ranges for name, node in before.items() if node.role != "balancer"}
    ranges = pod_ranges(spec, [node.name for node in roster.staying if not node.is_balancer], given)
    nodes = {}
    api_pools = api_pools_of(spec)
    for node in (*roster.staying, *roster.leaving):
        name = node.name
        old = before.get(node.name)
        facts = seen.facts.get(node.name)
        membership = facts.joined if facts else old.membership if old and name not in roster.gone else ""
        working = old.ssh if old and name not in roster.gone else node.ssh
        working = seen.logins.get(name, working)
        direct = placement.addresses.get(name) or chosen[name]  # From outside any mesh.
        own = NodeRecord(
            pool=node.pool,
            role=node.role,
            address=node.address or min(direct, key=lambda address: ":" in address),
            ssh=node.ssh if login_of(working) == login_of(node.ssh) else working,
            node_addresses=chosen[name],
            api_host=old.api_host if old else _api_host(node, seen, direct[0]),
            pod_ranges=ranges.get(name, ()),
            # A control plane that has lost its data stays a member on record: etcd still counts it.
            joined=bool(membership or (old and old.joined and node.is_control_plane)),
            membership=membership,
            retiring=name in roster.chosen,
            fronts_api=node.pool in api_pools and name in names,
        )
        kept = old.model_dump(include=_CHOSEN_BY_CLOUD) if old else {}
        nodes[name] = own.model_copy(update=kept | in_mesh.get(name, {}) | placement.nodes.get(name, {}))
    record = ClusterRecord(
        id=supplies.cluster_id,
        name=spec.name,
        file=supplies.file,
        provider=provider_of(spec).type,
        plugin=plugin_of(spec),
        release=supplies.release,
        settings=fixed_settings(spec),
        machine_ranges=placement.ranges,
        balancer=placement.balancer,
        balancers=placement.balancers,
        balancer_pools={key: one_or_all(pools) for key, pools in pools_of(spec).items()},
        gateway=placement.gateway,
        dns_zones=placement.dns_zones,
        access=_access(provider_of(spec)) | placement.access if provider.revealing_steps and not mesh else {},
        mesh=mesh,
        providers={name: _with_settings(spec, name, item) for name, item in placement.providers.items()},
        api_address=spec.api.address or spec.api.floating_address or (None if api_pools else placement.balancer),
        # On a live cluster, the last step of the move shuts the old way.
        api_is_direct=not api_pools or bool(seen.record and seen.record.established and seen.record.api_is_direct),
        nodes=nodes,
        established=bool(seen.record and seen.record.established),
        protected=spec.protect,
        followed_version=_followed_version(spec, seen, supplies.release.kubernetes),
        restoring=seen.record.restoring if seen.record else None,
        published=seen.record.published if seen.record else {},
    )
    return with_addresses(spec, record, seen.inventory)


def _access(settings: cloud_keys.Provider) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=_ACCESS, exclude_none=True)


def _with_settings(spec: ClusterSpec, name: str, placed: ProviderRecord) -> ProviderRecord:
    if name not in providers_in_use(spec):
        return placed
    access = _access(spec.providers[name]) | placed.access
    settings = provider_settings(share_of(spec, name))
    return placed.model_copy(update={"access": access, "settings": settings})


def _followed_version(spec: ClusterSpec, seen: Observation, version: str) -> str:
    """An upgrade of kubewright's own leaves a note on the host, even if the run dies before it tells the store."""
    if seen.record is None:
        return ""
    noted = {seen.record.release.kubernetes, *(facts.joined.partition(" ")[0] for facts in seen.members.values())}
    return version if version not in noted and wiring_of(spec).upgrades_itself else seen.record.followed_version


def pod_ranges(
    spec: ClusterSpec, names: Sequence[str], given: Mapping[str, tuple[str, ...]]
) -> dict[str, tuple[str, ...]]:
    """Other plugins than `routes` take theirs from Kubernetes."""
    if plugin_of(spec) != "routes":
        return dict.fromkeys((*names, *given), ())
    pieces = (
        network.subnets(new_prefix=NODE_PREFIX[network.version]) for network in map(ip_network, spec.network.pods)
    )
    candidates = (tuple(map(str, piece)) for piece in zip(*pieces, strict=False))
    taken = set(given.values())
    free = (candidate for candidate in candidates if candidate not in taken)
    ranges = {name: given.get(name) or next(free, ()) for name in (*names, *given)}
    if not all(ranges.values()):
        raise KubewrightError("network.pods has no range left for a new node.", fix="Remove the old nodes first.")
    return ranges


def _api_host(node: Node, seen: Observation, node_address: str) -> str | None:
    if node.role == "worker":
        return None
    host = seen.real_hosts.get(node.name, "").lower()
    fits_certificate = is_ip(host) or re.fullmatch(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?", host)
    return host if fits_certificate and node.address and (node.is_balancer or not node.ssh.bastion) else node_address


def _host_addresses(spec: ClusterSpec, nodes: list[Node], seen: Observation) -> dict[str, tuple[str, ...]]:
    chosen = {name: node.node_addresses for name, node in seen.record.nodes.items()} if seen.record else {}
    unusable = addresses.shared_addresses(seen.facts.values()) | {spec.api.floating_address or ""}
    errors = []
    for node in nodes:
        if node.name in chosen:
            continue
        try:
            chosen[node.name] = tuple(
                addresses.choose(
                    node.name,
                    seen.facts[node.name].links,
                    family,
                    given=node.node_address,
                    declared=spec.network.nodes,
                    ssh_address=seen.real_hosts[node.name],
                    unusable=unusable,
                ).address
                for family in families(spec)
            )
        except KubewrightError as error:
            errors.append(error)
    _require_fit(errors or list(_network_problems(spec, nodes, seen, chosen)))
    return chosen


def _require_fit(errors: list[KubewrightError]) -> None:
    if errors:
        raise combined("Nothing was changed: the hosts' networks do not fit the file.", errors)


def _network_problems(
    spec: ClusterSpec, nodes: list[Node], seen: Observation, chosen: Mapping[str, tuple[str, ...]]
) -> Iterator[KubewrightError]:
    floating = spec.api.floating_address
    members = [node for node in nodes if not node.is_balancer]

    @functools.cache
    def outside(segments: tuple[str, ...]) -> list[str]:
        return [node.name for node in members if not all(addresses.within(ip, segments) for ip in chosen[node.name])]

    for node in nodes:
        if (facts := seen.facts.get(node.name)) is None:
            continue
        own = chosen[node.name]
        segments = [link.network for link in facts.links if link.address in own]
        if lost := set(own) - {link.address for link in facts.links}:
            yield KubewrightError(
                f"{node.name} no longer has its address {min(lost)}.", fix="Give it that address back."
            )
            continue
        if node.is_balancer:
            continue
        if plugin_of(spec) == "routes" and (apart := outside(tuple(segments))):
            what = f"{node.name} ({', '.join(segments)}) does not share a network segment with {', '.join(apart)}."
            yield KubewrightError(what, fix="network.plugin: routes needs one. Use flannel.")
        if floating and node.is_control_plane:
            if not addresses.within(floating, segments):
                what = f"api.floating_address is not on the segment of {node.name} ({', '.join(segments)})."
                yield KubewrightError(what, fix="Choose a free address there, or use api.address with a DNS name.")
            elif facts.sections.get("floating") or (
                seen.record is None and floating in (x.address for x in facts.links)
            ):
                yield KubewrightError(
                    f"{node.name} finds {floating} in use.", fix="Choose a free api.floating_address."
                )
        yield from addresses.overlaps(node.name, facts, {"pods": spec.network.pods, "services": spec.network.services})
