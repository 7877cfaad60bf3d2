"""Restores a backup: every control plane starts over, the first from the snapshot, and the others join it."""

from collections.abc import Mapping
from dataclasses import replace

from kubewright.cluster.acting.notes import Note
from kubewright.cluster.backups import BEFORE_RESTORE, Backup, backup_step
from kubewright.cluster.planning.leaving_steps import NOT_A_MEMBER, erasure
from kubewright.cluster.planning.roster import Roster
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.planning.stages import converging
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step
from kubewright.errors import RefusedError

_REASON = "a backup is restored"
_LOSS = "its etcd data, with all that was written since the backup"


def restoring(scene: Scene, roster: Roster, backup: Backup, public_keys: Mapping[str, str]) -> list[Stage]:
    record, seen = scene.record, scene.seen
    _check(scene, roster, backup)
    leaving = {node.name for node in roster.leaving if node.is_control_plane}
    steps: list[Step[Workspace]] = []
    deleted = set()
    for name in record.control_planes:
        action, deletes = erasure(scene, name, for_good=name in leaving or name not in seen.facts)
        if deletes:
            deleted.add(name)
        if action:
            title = "delete the machine" if deletes else "stop the control plane"
            steps.append(
                Step(id=f"erase:{name}", node=name, title=title, reason=_REASON, destroys=_LOSS, action=action)
            )
    note = Note(nodes={name: None if name in leaving else NOT_A_MEMBER for name in record.control_planes})
    resources = tuple(
        x for x in seen.inventory.resources if x.name not in deleted and x.name.rpartition("-")[0] not in deleted
    )
    blank = {
        name: replace(x, joined="", sections={}) for name, x in seen.facts.items() if name in record.control_planes
    }
    emptied = replace(
        seen, api=None, etcd=None, facts=seen.facts | blank, inventory=replace(seen.inventory, resources=resources)
    )
    last_backup = (
        [(backup_step(record, seen, BEFORE_RESTORE, "the restore discards what is there now"),)] if seen.etcd else []
    )
    noting = Step(id="restoring", title="note that the control planes start over", reason=_REASON, action=note)
    return [*last_backup, tuple(steps), (noting,), converging(replace(scene.after(note), seen=emptied), public_keys)]


def _check(scene: Scene, roster: Roster, backup: Backup) -> None:
    record = scene.record
    if backup.cluster_id != record.id:
        raise RefusedError(
            f"{backup.path.name} is of another cluster (id {backup.cluster_id}).", fix="Name one of this cluster's."
        )
    if backup.kubernetes.rpartition(".")[0] > record.release.kubernetes.rpartition(".")[0]:
        what = f"{backup.path.name} is of Kubernetes {backup.kubernetes}, newer than the cluster's."
        raise RefusedError(what, fix="Name an earlier backup.")
    if scene.provider.makes_machines:
        return
    leaving = {node.name for node in roster.leaving}
    for name in sorted(scene.seen.unseen.keys() & record.control_planes.keys()):
        if name not in leaving or "forget-host" not in scene.intent.allow:
            raise RefusedError(
                f"The control plane {name} does not answer. If it came back, there would be two clusters.",
                fix="Keep it off, put another host in its place in the file, and add --allow forget-host.",
            )
