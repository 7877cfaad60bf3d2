"""From the file and what was observed to steps. A pure function: the safety rules live here and in `guards`."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from kubewright.addons.changes import allowances_for, changes_of
from kubewright.addons.survey import Survey
from kubewright.cluster import picture
from kubewright.cluster.acting.basic import ReachApi, SaveRecord
from kubewright.cluster.acting.learning import Learnt
from kubewright.cluster.addresses import with_addresses
from kubewright.cluster.intent import Intent
from kubewright.cluster.kubeconfig import api_urls, server_name
from kubewright.cluster.observation import Observation
from kubewright.cluster.plan import Plan, unallowed
from kubewright.cluster.planning import (
    autoscaling,
    balancer_steps,
    certificate_steps,
    dns_records,
    dns_steps,
    guards,
    mesh_steps,
    public_certificates,
    remarks,
    restoring,
)
from kubewright.cluster.planning.addon_steps import with_addons
from kubewright.cluster.planning.allocation import allocate
from kubewright.cluster.planning.components import Machine
from kubewright.cluster.planning.provisioning import converging, opening, without_start
from kubewright.cluster.planning.rolling_steps import changing_logins, with_old_settings
from kubewright.cluster.planning.roster import Roster, roster_of
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.planning.stages import changing
from kubewright.cluster.pricing import price_of
from kubewright.cluster.quorum import majority
from kubewright.cluster.supplies import Supplies
from kubewright.cluster.workspace import Workspace
from kubewright.distros import proxy
from kubewright.distros.base import Distribution, Layout
from kubewright.engine.steps import Step, in_stages, linked
from kubewright.errors import KubewrightError, RefusedError, combined
from kubewright.hosts.session import UnreachableError
from kubewright.providers.base import Placement, Provider, is_unknown
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, mesh_of, providers_in_use
from kubewright.spec.shares import share_of
from kubewright.store.records import ClusterRecord

_NO_ADDONS = Survey()


class Settled(NamedTuple):
    seen: Observation
    roster: Roster
    refusals: list[KubewrightError]  # They hold unless the plan opens a way in.
    placement: Placement
    record: ClusterRecord


def settle(
    spec: ClusterSpec,
    seen: Observation,
    supplies: Supplies,
    provider: Provider,
    distribution: Distribution,
    intent: Intent,
) -> Settled:
    """Who stays, and where."""
    seen = guards.without_unbuilt_record(seen, provider)
    if intent.restores:
        seen = restoring.without_blank_hosts(seen)
    _refuse(spec, guards.changed_settings(spec, seen.record))
    roster = roster_of(spec, seen, intent, provider)
    refusals = list(guards.refusals(spec, roster, seen, supplies, distribution))
    is_silence = all(isinstance(refusal, UnreachableError) for refusal in refusals)
    _refuse(spec, () if is_silence and _may_be_shut_out(seen, provider, refusals) else refusals)
    _refuse(spec, () if intent.restores else guards.unknown_machines(seen))
    # A mesh's providers each get their share from the one that stands for them all.
    share = spec if mesh_of(spec) else share_of(spec, min(providers_in_use(spec)))
    placement = provider.place(share, [node.name for node in roster.staying], seen.record, seen.inventory)
    return Settled(seen, roster, refusals, placement, allocate(spec, roster, seen, supplies, provider, placement))


def _may_be_shut_out(seen: Observation, provider: Provider, refusals: list[KubewrightError]) -> bool:
    """At a cloud, the plan itself may be what lets kubewright in again."""
    return bool(provider.revealing_steps and seen.unseen and (refusals or seen.api is None))


def _is_shut_out(scene: Scene) -> bool:
    """That is likelier than the loss of every machine, so it must not be told as one."""
    seen, intent = scene.seen, scene.intent
    is_asked = intent.restores or intent.forget or intent.replace
    return bool(scene.layout.spec.ssh.allow) and not (seen.facts or is_asked) and remarks.is_cloud_silent(seen)


def make_plan(
    spec: ClusterSpec,
    seen: Observation,
    supplies: Supplies,
    provider: Provider,
    distribution: Distribution,
    intent: Intent,
    addons: Survey = _NO_ADDONS,
    learnt: Learnt | None = None,
) -> Plan:
    """With `learnt` it gives the same steps again, with the addresses and machines that a cloud has since revealed."""
    replan = functools.partial(make_plan, spec, seen, supplies, provider, distribution, intent, addons)
    stored = seen.record
    seen, roster, refusals, placement, record = settle(spec, seen, supplies, provider, distribution, intent)
    record = record.model_copy(update={"has_addons": bool(addons.standings or (stored and stored.has_addons))})
    _refuse(spec, dns_records.refusals(spec, record, seen.dns))
    record = dns_records.with_zones(spec, record, seen.dns)
    unborn = frozenset(name for name, node in record.nodes.items() if is_unknown(node.address))
    record = with_addresses(spec, record, learnt.inventory) if learnt else record
    # Failing to see a node is not its absence: it gets no step at all.
    remade = set(filter(record.is_made, record.control_planes if intent.restores else ()))
    nodes = [node for node in roster.staying if node.name not in seen.unseen or node.name in remade]
    machines = _machines(nodes, record, seen, learnt)
    interfaces = {name: machine.interface for name, machine in machines.items()}
    scene = Scene(
        layout=Layout(
            spec,
            record,
            provider.traits,
            supplies.secrets,
            supplies.backup_secrets,
            registry_secrets=supplies.registry_secrets,
            interfaces=interfaces,
        ),
        seen=seen,
        nodes=nodes,
        machines=machines,
        provider=provider,
        distribution=distribution,
        intent=intent,
        bundle=supplies.bundle,
        unborn=unborn,
        replan=lambda learnt: replan(learnt).steps,
    )
    has_api = spec.kubernetes.starts and not scene.is_guest
    way_in = opening(scene, supplies.public_keys) if _may_be_shut_out(seen, provider, refusals) else ()
    if way_in or _is_shut_out(scene):
        stages = [way_in]
        postponed = [_postponed()]
    else:
        _refuse(spec, [*refusals, *proxy.refusals(scene.layout), *mesh_steps.refusals(scene)])
        stages, postponed = _stages(scene, roster, supplies)
        stages.append(autoscaling.publishing(scene, supplies) if has_api else ())
        stages.append(() if postponed else dns_steps.tidying(scene))
    if record != stored or supplies.has_new_secrets:
        reason = "its nodes or their settings changed" if stored else "it needs an id, certificate authorities and keys"
        action = SaveRecord(record, supplies.secrets)
        stages.insert(0, (Step(id="record", title="record the cluster in the store", reason=reason, action=action),))
    steps = tuple(_priced(step, scene) for step in in_stages(stages))
    is_elsewhere = not record.established or (stored and _way_to_api(stored) != _way_to_api(record))
    if has_api and is_elsewhere and not postponed:
        steps += (_reach(record, supplies, [step.id for step in steps]),)
    changes = [] if postponed or not has_api else changes_of(addons, intent.allow)
    steps = with_addons(steps, changes)
    steps = steps if postponed else in_stages([steps, *autoscaling.retiring(scene, supplies)])
    return Plan(
        cluster=spec.name,
        steps=linked((*steps, *public_certificates.steps(scene))),
        kubernetes=(record.release, *supplies.hops)[-1].kubernetes,
        node_addresses={name: node.node_addresses for name, node in record.nodes.items() if name not in unborn},
        new_host_keys=seen.new_host_keys,
        price=price_of(seen.inventory, steps),
        warnings=(
            *supplies.warnings,
            *placement.warnings,
            *remarks.warnings(scene, steps, supplies),
            *addons.warnings,
            *dns_steps.warnings(scene),
        ),
        needs_allow=_needs_allow(scene, roster, stored) | unallowed(steps, intent.allow) | allowances_for(changes),
        problems=(*(() if way_in else remarks.problems(scene, steps)), *postponed, *addons.failures.values()),
        parts=picture.of_machines(spec, stored, record, {node.name for node in roster.leaving}, steps),
        allowed=intent.allow,
    )


def _machines(nodes: list[Node], record: ClusterRecord, seen: Observation, learnt: Learnt | None) -> dict[str, Machine]:
    facts = {**seen.facts, **(learnt.facts if learnt else {})}
    architectures = seen.inventory.architectures
    return {x.name: Machine.of(facts.get(x.name), record.nodes[x.name].node_addresses[0], architectures) for x in nodes}


def _refuse(spec: ClusterSpec, refusals: Iterable[KubewrightError]) -> None:
    if errors := list(refusals):
        raise combined(f"Nothing was changed in {spec.name}.", errors)


def _stages(scene: Scene, roster: Roster, supplies: Supplies) -> tuple[list[Stage], list[KubewrightError]]:
    """And why the run will leave something undone."""
    seen, record, keys = scene.seen, scene.record, supplies.public_keys
    if not scene.layout.spec.kubernetes.starts:
        if scene.intent.restores or any(node.joined for node in record.nodes.values()):
            what = f"kubernetes.rke2.start is false, and {record.name} has started already."
            raise RefusedError(what, fix="Remove that key.")
        return [without_start(scene, keys)], []
    if scene.intent.restores:
        return restoring.stages(scene, roster, keys), []
    if record.restoring:
        raise RefusedError(f"The restore of {record.restoring} was interrupted.", fix="Run kubewright restore again.")
    if scene.is_guest:
        return [*certificate_steps.in_turns(scene), *changing(scene, roster, (), keys, supplies.hops)], []
    if not record.established:
        _require_founders(scene)
        return [converging(scene, keys)], []
    if seen.api and seen.etcd:
        return [*certificate_steps.in_turns(scene), *changing(scene, roster, seen.etcd, keys, supplies.hops)], []
    # With no member list, nothing may join or leave. What is there is mended, which may bring the cluster back.
    members = [node for node in scene.nodes if record.nodes[node.name].membership]
    # A control plane that is to leave still counts until it has.
    stopped = [
        x.name for x in roster.leaving if x.is_control_plane and x.name not in {*roster.gone, *seen.unseen, *seen.facts}
    ]
    _require_majority(scene, members, stopped)
    mending = replace(scene, nodes=members).unrouting([])
    is_all = len(members) == len(scene.nodes) and not (roster.leaving or roster.retiring or supplies.hops)
    # All at once: with expired certificates no control plane can come back without the others.
    renewals = tuple(certificate_steps.control_planes(scene))
    stages = [renewals, (*certificate_steps.kubelets(mending), *converging(mending, keys, stopped))]
    if is_all and not with_old_settings(mending) and not changing_logins(mending):
        return stages, []
    return stages, [_postponed()]


def _postponed() -> KubewrightError:
    return KubewrightError("The other changes wait until the cluster answers.", fix="Run apply again after this.")


def _require_founders(scene: Scene) -> None:
    for name, node in scene.record.control_planes.items():
        if node.joined and not node.membership:
            what = f"The control plane {name} has lost its data before the cluster was complete."
            raise RefusedError(what, fix="Destroy the cluster and apply again.")


def _require_majority(scene: Scene, members: list[Node], stopped: list[str]) -> None:
    voters = [name for name, node in scene.record.control_planes.items() if node.joined]
    left = {*stopped, *(node.name for node in members)} | {
        name for name, facts in scene.seen.facts.items() if facts.joined
    }
    if len(left.intersection(voters)) < majority(len(voters)) or not any(node.is_control_plane for node in members):
        lost = [f"- {scene.seen.unseen.get(name, f'{name} has lost its data.')}" for name in voters if name not in left]
        raise RefusedError(
            f"etcd of {scene.record.name} has no majority, and kubewright never starts a second cluster in its place.",
            cause="\n".join(lost),
            fix="Bring control planes back. If they are gone for good, run kubewright restore"
            + (" --from-survivor." if left.intersection(voters) else "."),
        )


def _needs_allow(scene: Scene, roster: Roster, stored: ClusterRecord | None) -> dict[str, str]:
    needed = {}
    if pools := sorted(
        {x.pool for x in roster.leaving}.union(x.pool for x in autoscaling.doomed(scene))
        - scene.layout.spec.pools.keys()
    ):
        needed["remove-pool"] = f"It removes the whole pool {', '.join(pools)}."
    if stored and scene.intent.restores:
        needed |= restoring.needs_allow(scene, roster, stored)
    return {kind: why for kind, why in needed.items() if kind not in scene.intent.allow}


def _priced(step: Step[Workspace], scene: Scene) -> Step[Workspace]:
    machine = scene.seen.inventory.find("machine", step.node or "") if step.id.startswith("erase:") else None
    is_deleted = machine and machine.cost and step.action == scene.provider.delete(machine.name, scene.seen.inventory)
    return replace(step, cost=-machine.cost) if machine and is_deleted else step


def _way_to_api(record: ClusterRecord) -> tuple[object, ...]:
    return record.api_address, record.api_fronts.keys()


def _reach(record: ClusterRecord, supplies: Supplies, earlier: list[str]) -> Step[Workspace]:
    url = next(iter(api_urls(record).values()))
    awaited = ("ready:", "settled:", *balancer_steps.SERVING, *dns_steps.PUBLISHING)
    return Step(
        id="reach",
        title=f"try the API{f' at {url}' * ('<' not in url)} from this machine",
        reason="the kubeconfig has to work from here",
        action=ReachApi(url, supplies.secrets, server_name=server_name(record)),
        needs=("balancer", "part:settings"),
        after=tuple(name for name in earlier if name.startswith(awaited)),
    )
