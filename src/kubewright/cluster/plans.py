"""The plan of each command: what it has to look at, and which part of the planner it asks."""

from dataclasses import replace
from pathlib import Path

from kubewright.addons.bundles import bundles_of
from kubewright.backups.names import MANUAL
from kubewright.cluster import offline, recovery
from kubewright.cluster.acting.addons import fetching
from kubewright.cluster.acting.basic import AdoptCopy
from kubewright.cluster.addon_survey import survey_addons
from kubewright.cluster.intent import Intent
from kubewright.cluster.observation import Observation, lease_control_planes, observe
from kubewright.cluster.plan import Plan
from kubewright.cluster.planning.backup_steps import backup_step, require_own_etcd, verify_step
from kubewright.cluster.planning.guards import without_unbuilt_record
from kubewright.cluster.planning.planner import make_plan, settle
from kubewright.cluster.planning.removal import plan_removal
from kubewright.cluster.reaching import own_hosts, targets_of
from kubewright.cluster.saved_plans import basis_of
from kubewright.cluster.stored_backups import open_backup
from kubewright.cluster.supplies import ARCHITECTURES, gather_supplies, wanted_release
from kubewright.cluster.workspace import Workspace, distribution_for, provider_for
from kubewright.engine.steps import Step
from kubewright.errors import InputError, combined
from kubewright.providers.dns import survey as dns
from kubewright.spec.model import ClusterSpec


def _with_adoption(plan: Plan, workspace: Workspace) -> Plan:
    """A copy that stood in for the store is written to it before all else."""
    if not (borrowed := workspace.borrowed):
        return plan
    first = Step(id="adopt", title=f"take the store from {borrowed.source}", reason=borrowed.reason, action=AdoptCopy())
    return replace(plan, steps=(first, *(x if x.needs else replace(x, needs=(first.id,)) for x in plan.steps)))


async def observed(spec: ClusterSpec, workspace: Workspace) -> Observation:
    """A record that built nothing does not say where to look."""
    seen = await observe(workspace, spec, wait_for_batches=True)
    if seen.record and not without_unbuilt_record(seen, workspace.provider).record:
        workspace.provider = provider_for(spec, None, workspace.reader, workspace.store)
        return await observe(workspace, spec, wait_for_batches=True)
    return seen


async def convergence(spec: ClusterSpec, file: str, workspace: Workspace, seen: Observation, intent: Intent) -> Plan:
    supplies = await gather_supplies(workspace, spec, seen, file, rotates_token=intent.rotates_token)
    provider = workspace.provider
    intent = replace(intent, allow=workspace.allow)
    seen = replace(seen, dns=await dns.survey(spec, seen.record, workspace.reader, workspace.allow, seen.real_hosts))
    addons = await survey_addons(workspace, spec, seen, intent, (supplies.release, *supplies.hops)[-1].kubernetes)
    basis = basis_of(spec, seen.record, addons)
    if bundle := workspace.bundle:
        builts = [standing.built for standing in addons.standings.values() if standing.built]
        if lacks := list(offline.lacks(bundle.contents, spec, builts)):
            raise combined(f"Nothing was changed in {spec.name}.", [*filter(None, [supplies.lookup_failure]), *lacks])
        addons = replace(addons, warnings=(*addons.warnings, *offline.warnings(spec, builts)))
        basis["bundle"] = bundle.digest
    record = settle(spec, seen, supplies, provider, distribution_for(spec), intent).record
    seen = replace(seen, inventory=await provider.preview(record, seen.inventory, supplies.public_keys))
    plan = make_plan(spec, seen, supplies, provider, distribution_for(spec), intent, addons)
    return _with_adoption(replace(plan, basis=basis), workspace)


async def restore(spec: ClusterSpec, file: str, name: str | None, workspace: Workspace, *, from_survivor: bool) -> Plan:
    require_own_etcd(workspace.record())
    if (record := workspace.record()) and record.restoring and name is None:
        name, from_survivor = record.restoring, False  # The survivors may be wiped already.
    if from_survivor:
        workspace.store.existing_record()
        seen = await observe(workspace, spec, wait_for_batches=True)
        return await convergence(spec, file, workspace, seen, Intent(from_survivor=True))
    if record:
        seen = await observe(workspace, spec, wait_for_batches=True)
        backup = await open_backup(workspace, seen, name)
    else:
        backup = await open_backup(workspace, Observation(), name)
        if (other := backup.copy.record.name) != spec.name:
            raise InputError(f"{backup.name} is a backup of {other}.", fix=f"Set name: {other}, or name another.")
        workspace.borrow(backup.copy, f"the backup {backup.name}", "the store does not have the cluster")
        seen = await observe(workspace, spec, wait_for_batches=True)
    source = str(Path(name).resolve()) if name and Path(name).is_file() else backup.name
    return await convergence(spec, file, workspace, seen, Intent(restore=backup, source=source))


async def recover(spec: ClusterSpec, workspace: Workspace) -> Plan:
    await recovery.borrow_newest_copy(workspace, spec)
    return _with_adoption(Plan(cluster=spec.name), workspace)


async def backup(spec: ClusterSpec | None, workspace: Workspace) -> Plan:
    require_own_etcd(workspace.store.existing_record())
    seen = await observe(workspace, spec, wait_for_batches=True)
    step = backup_step(seen, MANUAL, "it was asked for")
    return _with_adoption(Plan(cluster=workspace.store.cluster, steps=(step,)), workspace)


async def verification(spec: ClusterSpec | None, name: str | None, workspace: Workspace) -> Plan:
    require_own_etcd(workspace.store.existing_record())
    seen = await observe(workspace, spec, wait_for_batches=True)
    step = verify_step(seen, await open_backup(workspace, seen, name))
    return Plan(cluster=workspace.store.cluster, steps=(step,))


async def removal(spec: ClusterSpec | None, workspace: Workspace) -> Plan:
    name, provider = workspace.store.cluster, workspace.provider
    if provider.makes_machines and not own_hosts(spec, workspace.record()):
        seen = Observation(record=workspace.record(), inventory=await provider.observe_for_removal(name))
        await lease_control_planes(workspace, seen.inventory)
    else:
        seen = await observe(workspace, spec, wait_for_batches=True)
        own = own_hosts(spec, seen.record)
        unseen = {node: error for node, error in seen.unseen.items() if node in own}
        seen = replace(seen, unseen=unseen, inventory=await workspace.provider.observe_for_removal(name))
    seen = replace(seen, dns=await dns.survey_for_removal(spec, seen.record, workspace.reader, workspace.allow))
    targets = targets_of(spec, seen.record)
    protected = bool(spec and spec.protect)
    provider = workspace.provider
    return plan_removal(
        name, seen, targets, provider, workspace.distribution, workspace.allow, protected=protected, spec=spec
    )


async def preparation(spec: ClusterSpec, workspace: Workspace) -> Plan:
    provider = workspace.provider
    release = wanted_release(spec, workspace)
    if provider.traits.built_in is None:
        release = await offline.looked_up(workspace, spec, release, ARCHITECTURES, strict=False)
        workspace.store.save_prepared(release)
    steps: list[Step[Workspace]] = list(provider.plan_prepare(release, await provider.observe(spec.name)))
    steps += fetching(bundles_of(spec))
    return Plan(cluster=spec.name, steps=tuple(steps), kubernetes=release.kubernetes)
