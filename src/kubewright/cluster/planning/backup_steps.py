"""The steps that take a backup and prove one."""

from dataclasses import replace

from kubewright.backups.archive import Backup
from kubewright.cluster.acting.backups import TakeBackup, VerifyBackup
from kubewright.cluster.observation import Observation
from kubewright.cluster.reaching import target_of
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step
from kubewright.errors import InputError, KubewrightError
from kubewright.hosts.ssh import Target
from kubewright.store.records import ClusterRecord


def _target(seen: Observation, name: str) -> Target:
    assert seen.record
    return replace(target_of(seen.record, name), ssh=seen.logins[name])


def require_own_etcd(record: ClusterRecord | None) -> None:
    if record and record.is_guest:
        what = f"{record.name} has only workers, in a cluster whose etcd is not kubewright's."
        raise InputError(what, fix="Back up and restore that cluster with what manages it.")


def backup_step(seen: Observation, label: str, reason: str) -> Step[Workspace]:
    if not seen.etcd_through:
        raise KubewrightError("etcd has no majority, so it gives no snapshot.", fix="See kubewright status.")
    action = TakeBackup(_target(seen, seen.etcd_through), label)
    return Step(id="backup", title="back up etcd", reason=reason, action=action)


def verify_step(seen: Observation, backup: Backup) -> Step[Workspace]:
    planes = [
        x for x, facts in seen.members.items() if seen.record and x in seen.record.control_planes and facts.joined
    ]
    if not planes:
        raise KubewrightError("No control plane answers, and only they have etcd.", fix="See kubewright status.")
    # The real etcd may share that disk.
    needed = 3 * backup.size // 2**20 + 512
    free = seen.facts[planes[-1]].free_disk_mib
    if free < needed:
        raise KubewrightError(f"{planes[-1]} has {free} MiB free in /var/lib, and needs {needed}.", fix="Make room.")
    action = VerifyBackup(_target(seen, planes[-1]), backup)
    title = f"restore {backup.name} into a scratch etcd"
    return Step(id="verify", node=planes[-1], title=title, reason="that proves it", action=action)
