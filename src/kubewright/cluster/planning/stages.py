"""The order of a plan. Each stage begins only when all before it have succeeded.

1. A backup, if any later stage puts etcd at risk.
2. What is dead or starts over leaves, because etcd takes no new member while it misses one.
3. Machines are made, mended and joined.
4. Nodes that are no longer wanted leave: new before old, and in rounds when many are replaced.
5. Settings roll, then upgrades. The way in changes last.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kubewright.backups.names import AUTOMATIC
from kubewright.cluster import quorum
from kubewright.cluster.acting.basic import OnCluster
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.planning import balancer_steps, bundle_steps, rolling_steps, rotation
from kubewright.cluster.planning.backup_steps import backup_step
from kubewright.cluster.planning.leaving_steps import Departures, introducing, rerouting
from kubewright.cluster.planning.provisioning import converging, gateway_login
from kubewright.cluster.planning.roster import Roster
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.engine.steps import Step, renamed
from kubewright.errors import RefusedError
from kubewright.hosts.batch import Batch
from kubewright.providers.base import LEARN
from kubewright.providers.several import Several
from kubewright.spec.nodes import Node, inherit
from kubewright.tools.upstream import Release

_RISKY = ("leave-etcd:", "upgrade:")
_MOVING_PODS = ("drain:", "upgrade:")


def changing(
    scene: Scene, roster: Roster, members: quorum.Members, public_keys: Mapping[str, str], hops: Sequence[Release]
) -> list[Stage]:
    """For a cluster whose etcd and API answer."""
    stages = [stage for stage in _stages(scene, roster, members, public_keys, hops) if stage]
    planes = {f"{kind}:{name}" for name in scene.record.control_planes for kind in ("join", "reconfigure")}
    is_risky = any(step.id.startswith(_RISKY) or step.id in planes for stage in stages for step in stage)
    if scene.is_guest or not is_risky:
        return stages
    reason = "the steps after it change etcd or the control planes"
    return [(backup_step(scene.seen, AUTOMATIC, reason),), *stages]


def _stages(
    scene: Scene, roster: Roster, members: quorum.Members, public_keys: Mapping[str, str], hops: Sequence[Release]
) -> Iterator[Stage]:
    departures = Departures(scene, members)
    leaving = [node for node in roster.leaving if node.name in scene.seen.facts or _may_go_unseen(scene, roster, node)]
    early = [node for node in leaving if _is_dead(departures, node)]
    yield from (clearing := list(_clearing(departures, roster, early)))
    scene = departures.scene
    late = [node for node in leaving if node not in early]

    joining = [node for node in scene.nodes if not scene.record.nodes[node.name].joined]
    members = _once_mended(scene, departures.members)
    if scene.intent.forget and quorum.ailing(members):
        return  # With a second member out, all else would be refused, and neither could ever be forgotten.
    if planes := [node for node in joining if node.is_control_plane]:
        quorum.require_whole(members, f"add {planes[0].name}")
    rounds = rotation.rounds(scene, late, roster.retiring, joining)
    later = [node for turn in rounds for node in turn.joining]
    # Proxies stop leading to a control plane before it goes, but not before its successor is there.
    scene = replace(scene, nodes=[node for node in scene.nodes if node not in later])
    routed = scene.unrouting(rounds[0].leaving if rounds and not planes else [])
    first = (*converging(routed, public_keys), *(introducing(routed, late) if joining else ()))
    yield first
    departures = Departures(routed, members, has_converged=True)
    planned = {step.id for step in first}
    departures.admit([node for node in joining if node not in later])
    for number, turn in enumerate(rounds):
        reason = "it is replaced" if turn.leaving[0].name in roster.retiring else "the file no longer has it"
        yield from departures.rerouted_stages(turn.leaving, reason, f"-{number + 1}" * bool(number))
        if turn.joining:
            yield from _next_round(departures, turn.joining, public_keys, planned, f"-{number + 2}")
    scene = departures.scene
    yield from (rolling := [] if scene.intent.forget else list(_rolling(scene, departures.members, hops)))
    moves_pods = late or any(step.id.startswith(_MOVING_PODS) for stage in (*clearing, *rolling) for step in stage)
    if moves_pods and scene.seen.api and scene.seen.api.dns_replicas:
        action = OnCluster(scene.through(), Batch(scene.distribution.wait_for_dns()))
        title = "wait for cluster DNS"
        yield (Step(id="dns-moved", title=title, reason="a drain may have moved its pods", action=action),)
    yield rolling_steps.changing_logins(scene)
    yield gateway_login(scene)
    closing, scene = balancer_steps.closing_direct_api(scene)
    yield closing
    moved = {node.name: {"ssh": node.ssh} for node in scene.nodes} | {
        scene.record.gateway_name: {"ssh": inherit(scene.layout.spec.ssh)}
    }
    after = Note(nodes=dict(moved)).applied_to(scene.record)
    yield tuple(scene.provider.plan_leftovers(routed.record, after, scene.seen.inventory, scene.intent.allow))
    yield _parting(scene)


def _parting(scene: Scene) -> Stage:
    record, provider = scene.record, scene.provider
    if not (names := provider.emptied(record, scene.seen.inventory) if isinstance(provider, Several) else ()):
        return ()
    changes: dict[str, object] = {"providers": {name: x for name, x in record.providers.items() if name not in names}}
    changes |= {"gateway": None, "machine_ranges": ()} if record.gateway and record.gateway.provider in names else {}
    title = f"take {', '.join(names)} off the record"
    reason = "nothing of the cluster is left there"
    return (Step(id="parted", title=title, reason=reason, action=Note(cluster=changes)),)


def _next_round(
    departures: Departures, nodes: list[Node], public_keys: Mapping[str, str], planned: set[str], tag: str
) -> Iterator[Stage]:
    before = departures.scene
    scene = replace(before, nodes=[*before.nodes, *nodes]).unrouting([])
    again = {LEARN, "part:settings", "firewall-peers"} if nodes[0].is_control_plane else {LEARN}
    again |= {"part:settings"} if nodes[0].name in scene.record.api_fronts else set()
    # An earlier round has published settings of its own, so those on the record no longer count.
    is_overwritten = any(name.startswith("part:settings") for name in planned)
    by_then = scene.after(Note(published={"settings": "pending"})) if is_overwritten else scene
    names = {None, *(node.name for node in nodes)}
    steps = converging(by_then, public_keys)
    again |= {x.id for x in steps if x.id.startswith("mesh:") and x.node not in names}
    stage = [x for x in steps if x.id in again or (x.node in names and x.id not in planned)]
    planned |= {step.id for step in stage}
    yield tuple(renamed(stage, {name: f"{name}{tag}" for name in again}))
    departures.scene = scene
    departures.admit(nodes)
    yield balancer_steps.targeting(departures.scene, nodes)
    yield rerouting(before, replace(departures.scene, nodes=before.nodes), f"introduce{tag}", "a node has joined")


def _may_go_unseen(scene: Scene, roster: Roster, node: Node) -> bool:
    """One that is only unreachable goes only when the user names it."""
    return node.name not in scene.seen.unseen or node.name == scene.intent.forget or node.name in roster.retiring


def _is_dead(departures: Departures, node: Node) -> bool:
    member = departures.member_of(node.name)
    return node.name not in departures.scene.seen.facts or (node.is_control_plane and not (member and member.healthy))


def _clearing(departures: Departures, roster: Roster, early: list[Node]) -> Iterator[Stage]:
    scene = departures.scene
    known = {node.node_addresses[0] for name, node in scene.record.control_planes.items() if name not in scene.unborn}
    for member in departures.members:
        if member.address not in known:
            if member.healthy and not member.is_learner:
                what = f"etcd has a healthy member that kubewright does not know: {quorum.called(member)}."
                raise RefusedError(what, fix="Use the store that added it, or remove that member with etcdctl.")
            yield (departures.leave_etcd(member, None, "no node has its address"),)
    again = [node for node in scene.nodes if _starts_over(departures, roster, node)]
    # The dead go before the living, or the living would leave too few behind.
    for alive in (False, True):
        for nodes, for_good in ((early, True), (again, False)):
            chosen = [node for node in nodes if bool((x := departures.member_of(node.name)) and x.healthy) == alive]
            reason = "it is replaced" if roster.retiring else "it is no longer a working member"
            yield from departures.stages(chosen, reason, for_good=for_good)
            early, again = ([node for node in group if node not in chosen] for group in (early, again))


def _starts_over(departures: Departures, roster: Roster, node: Node) -> bool:
    scene, name = departures.scene, node.name
    facts = scene.seen.facts.get(name)
    has_data = bool(facts.joined) if facts else scene.record.nodes[name].joined and name not in roster.gone
    if name in roster.retiring:
        return True
    if not node.is_control_plane:
        return not has_data and bool(scene.seen.api and name in scene.seen.api.nodes)
    is_listed = departures.member_of(name) is not None
    has_begun = scene.record.nodes[name].joined or bool(facts and scene.distribution.has_leftovers(facts))
    return not is_listed if has_data else is_listed or has_begun


def _once_mended(scene: Scene, members: quorum.Members) -> quorum.Members:
    """A member whose machine is about to be started counts as healthy: the steps that rely on it check again."""
    stopped = {scene.record.nodes[x.name].node_addresses[0] for x in scene.nodes if x.name not in scene.seen.facts}
    return tuple(replace(member, healthy=True) if member.address in stopped else member for member in members)


def _rolling(scene: Scene, members: quorum.Members, hops: Sequence[Release]) -> Iterator[Stage]:
    release = scene.record.release
    stale = rolling_steps.with_old_settings(scene)
    behind = [node for node in scene.kubernetes_nodes if rolling_steps.version_of(scene, node) != release.kubernetes]
    if rolling_steps.is_left_to_controller(scene) and not hops:
        behind = []
    if hops or any(node.is_control_plane for node in (*stale, *behind)):
        quorum.require_whole(members, "restart a control plane")
    upgraded = {name for name, node in scene.record.nodes.items() if node.role != "balancer"}
    if hops and (absent := sorted(upgraded - {node.name for node in scene.nodes})):
        raise RefusedError(f"An upgrade needs every node, and {', '.join(absent)} cannot be reached.", fix=quorum.MEND)
    yield from rolling_steps.reconfiguring(scene, stale)
    if behind:
        yield from rolling_steps.upgrading(scene, release, behind)
    for hop in hops:
        yield from rolling_steps.upgrading(scene, hop, scene.kubernetes_nodes)
        scene = scene.after(Note(cluster={"release": hop}))
    yield bundle_steps.tidying(scene, has_upgraded=bool(hops))
