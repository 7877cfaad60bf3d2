"""Restores a snapshot: every control plane starts over, the first from the snapshot, and the others join it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from kubewright.backups.archive import Backup
from kubewright.backups.names import BEFORE_RESTORE
from kubewright.cluster.acting.backups import Rescue
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.backup_steps import backup_step
from kubewright.cluster.planning.leaving_steps import NOT_A_MEMBER, erasure
from kubewright.cluster.planning.provisioning import converging
from kubewright.cluster.planning.roster import Roster
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.quorum import majority
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step
from kubewright.errors import RefusedError
from kubewright.spec.values import version_numbers
from kubewright.store.records import ClusterRecord

_REASON = "the cluster is restored"


def without_blank_hosts(seen: Observation) -> Observation:
    """A host that is new under an old name may have other addresses."""
    if (record := seen.record) is None:
        return seen
    blank = (x for x in record.nodes if not record.is_made(x) and x in seen.facts and seen.facts[x].owner is None)
    return replace(seen, record=Note(nodes=dict.fromkeys(blank)).applied_to(record))


def stages(scene: Scene, roster: Roster, public_keys: Mapping[str, str]) -> list[Stage]:
    record, seen = scene.record, scene.seen
    _require_old_control_planes(scene, roster)
    first = tuple(_check_backup(scene, scene.intent.restore) if scene.intent.restore else _rescue(scene))
    leaving = {x.name for x in roster.leaving if x.is_control_plane or _is_given_up(scene, roster, x.name)}
    # Made after the backup, and known to no store any more.
    strays = {item.node for item in seen.inventory.resources if item.node and item.node not in _known(seen)}
    steps = []
    deleted = set()
    loss = "its etcd data" + ", with all that was written since the backup" * bool(scene.intent.restore)
    for name in sorted({*record.control_planes, *strays, *leaving}):
        action, deletes = erasure(scene, name, for_good=name in leaving or name not in seen.facts)
        if deletes:
            deleted.add(name)
        if action:
            title = "delete the machine" if deletes else "stop the control plane"
            destroys = loss if name in record.control_planes else f"the machine {name}, with its pods' local data"
            steps.append(
                Step(id=f"erase:{name}", node=name, title=title, reason=_REASON, destroys=destroys, action=action)
            )
    changes: dict[str, dict[str, object] | None] = dict.fromkeys(record.control_planes, NOT_A_MEMBER)
    changes |= dict.fromkeys(deleted, NOT_A_MEMBER | {"mesh_key": ""}) | dict.fromkeys(leaving)
    note = Note(nodes=changes, new_machines=frozenset(deleted))
    blank = {
        name: replace(x, joined="", sections={}) for name, x in seen.facts.items() if name in record.control_planes
    }
    resources = tuple(item for item in seen.inventory.resources if item.node not in deleted)
    emptied = replace(
        seen, api=None, etcd=None, facts=seen.facts | blank, inventory=replace(seen.inventory, resources=resources)
    )
    noting = Step(id="restoring", title="note that the control planes start over", reason=_REASON, action=note)
    rebuilding = converging(replace(scene.after(note), seen=emptied), public_keys)
    return [first, tuple(steps), (noting,), (*rebuilding, _completion(rebuilding))]


def _completion(steps: Stage) -> Step[Workspace]:
    """What is left after these, any apply can finish."""
    return Step(
        id="restored",
        title="note that the data is back",
        reason=_REASON,
        action=Note(cluster={"restoring": None}),
        needs=tuple(step.id for step in steps if step.id.startswith("unlist")),
        after=tuple(step.id for step in steps if step.id.startswith("register:")),
    )


def needs_allow(scene: Scene, roster: Roster, stored: ClusterRecord) -> dict[str, str]:
    seen, needed = scene.seen, {}
    planes = {name for name, node in stored.control_planes.items() if node.joined}
    unread = set(filter(stored.is_made, planes - seen.facts.keys() - roster.gone))
    if unread:
        needed["forget-host"] = f"It deletes {', '.join(sorted(unread))}, which may have etcd's latest data."
    with_data = unread | {name for name in planes & seen.members.keys() if seen.facts[name].joined}
    if seen.etcd:
        needed["restore"] = "It restores over a cluster whose etcd works, and discards all written since the backup."
    elif len(with_data) >= majority(len(planes)):
        needed["restore"] = "A majority of the control planes still has its data, so apply may bring them back."
    is_resumed = scene.record.restoring == scene.intent.source
    return {kind: why for kind, why in needed.items() if not (is_resumed and kind == "restore")}


def _known(seen: Observation) -> set[str]:
    return set(seen.record.nodes if seen.record else ())


def _is_given_up(scene: Scene, roster: Roster, name: str) -> bool:
    return name in roster.gone or (name in scene.seen.unseen and "forget-host" in scene.intent.allow)


def _check_backup(scene: Scene, backup: Backup) -> Iterator[Step[Workspace]]:
    """And keeps what the restore would discard."""
    if backup.copy.cluster_id != scene.record.id:
        what = f"{backup.name} is of another cluster (id {backup.copy.cluster_id})."
        raise RefusedError(what, fix="Name one of this cluster's. To go back to that one, destroy this one first.")
    now, then = scene.record.release.kubernetes, backup.copy.kubernetes
    if version_numbers(now)[1] - version_numbers(then)[1] not in (0, 1):
        raise RefusedError(
            f"{backup.name} is of Kubernetes {then}, which {now} cannot take.",
            fix="Name another backup. Or destroy the cluster: a restore then makes it anew, at the backup's version.",
        )
    if scene.seen.etcd:
        yield backup_step(scene.seen, BEFORE_RESTORE, "the restore discards what is there now")
    note = Note(cluster={"restoring": scene.intent.source or backup.name})
    title = f"note that {backup.name} is restored"
    yield Step(id="restore", title=title, reason="an interrupted run goes on with it", action=note, needs=("backup",))


def _rescue(scene: Scene) -> Iterator[Step[Workspace]]:
    if scene.seen.etcd:
        raise RefusedError("etcd has its majority, so there is nothing to rebuild.", fix="apply mends the rest.")
    names = [name for name, facts in scene.seen.members.items() if facts.joined and name in scene.record.control_planes]
    if not names:
        fix = "Without --from-survivor, restore takes the newest backup."
        raise RefusedError("No control plane that answers has etcd's data.", fix=fix)
    action = Rescue(tuple(map(scene.target, names)))
    yield Step(id="rescue", title=f"back up etcd's data from {' or '.join(names)}", reason=_REASON, action=action)


def _require_old_control_planes(scene: Scene, roster: Roster) -> None:
    leaving = {node.name for node in roster.leaving}
    for name in sorted(scene.seen.unseen.keys() & scene.record.control_planes.keys()):
        if not scene.record.is_made(name) and (name not in leaving or "forget-host" not in scene.intent.allow):
            raise RefusedError(
                f"The control plane {name} does not answer. If it came back, there would be two clusters.",
                fix="Keep it off, put another host in its place in the file, and add --allow forget-host.",
            )
