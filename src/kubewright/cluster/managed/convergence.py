"""Looks at a managed cluster, and puts together the plan that makes it as the file says."""

import itertools
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kubewright.addons.bundles import bundles_of
from kubewright.addons.changes import allowances_for, changes_of
from kubewright.addons.survey import Survey
from kubewright.cluster import api_access, picture
from kubewright.cluster.addon_survey import surveyed
from kubewright.cluster.managed import versions
from kubewright.cluster.managed.cloud import Cloud
from kubewright.cluster.managed.learning import AwaitApi, Learn, Note, differs, failure_of, new_record, with_sight
from kubewright.cluster.managed.planner import Planner, doomed_with_cluster, recreation_causes
from kubewright.cluster.managed.removal import Removal, Stage, removal
from kubewright.cluster.plan import Plan, unallowed
from kubewright.cluster.planning.addon_steps import in_order
from kubewright.cluster.saved_plans import basis_of
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Action, Step, in_stages
from kubewright.errors import KubewrightError, RefusedError
from kubewright.providers.base import unknown
from kubewright.providers.managed import Sight, Wishes
from kubewright.spec.catalogue.entry import ServiceAddress
from kubewright.spec.managed.naming import domain_of, site_of
from kubewright.spec.model import ClusterSpec
from kubewright.store.records import ClusterRecord

_COMING_ADDRESS = ServiceAddress({"kubewright-address": unknown("ingress address")})


def require_own(cloud: Cloud, sight: Sight, record: ClusterRecord | None, *, may_be_lost: bool = False) -> None:
    plane, site = sight.control_plane, cloud.site
    if plane and not plane.cluster_id:
        what = f"The cloud has a cluster {site.name} that kubewright did not make."
        raise RefusedError(what, fix="Give this one another name.")
    ids = {item.cluster_id for item in sight.found if item.cluster_id} | ({plane.cluster_id} if plane else set())
    if ids - {record and record.id} and not may_be_lost:
        fix = "If it is this one, run kubewright recover. To remove it, run kubewright destroy --allow lost-store."
        raise RefusedError(
            f"The cloud has a cluster {site.name}, or parts of one, that this store does not know.", fix=fix
        )


@dataclass(frozen=True)
class _Recreation:
    why: str
    removal: Removal


async def convergence(spec: ClusterSpec, file: str, workspace: Workspace) -> Plan:
    stored = workspace.record()
    if stored and (built := stored.settings["kubernetes.distribution"]) != spec.kubernetes.distribution:
        what = f"{spec.name} was made with {built}, and kubernetes.distribution is fixed at creation."
        raise RefusedError(what, fix="Put it back, or destroy the cluster and apply again.")
    planner, record, recreation = await _settled(spec, file, workspace, stored)
    sight, assured = planner.wishes.sight, record.managed
    assert assured
    is_address_coming = bool(spec.domain and spec.domain.ingress and not sight.ingress)
    address = _COMING_ADDRESS if is_address_coming else sight.ingress if spec.domain and spec.domain.ingress else None
    addons = await _addons(workspace, spec, record, address)
    record = record.model_copy(update={"has_addons": record.has_addons or bool(addons.standings)})
    changes = changes_of(addons, workspace.allow)
    unseen = await _api_complaint(workspace, planner)

    async def rebind(learnt: Sight) -> Mapping[str, Action[Workspace]]:
        now = await _addons(workspace, spec, record, learnt.ingress)
        for error in now.failures.values():
            raise error
        others = {step.id for step in steps} - {step.id for step in installing}
        again = (*(step for step in steps if step.id in others), *in_order(changes_of(now, workspace.allow)))
        return {step.id: step.action for step in again}

    building = planner.building(drains=not unseen)
    installing = list(in_order(changes))
    stages: list[Stage] = [*recreation.removal.stages, _noting(planner, record, stored), *building]
    if any(building):
        new = frozenset(x.name for x in planner.design.groups.values()) - {*assured.groups}
        action = Learn(planner.cloud, new, rebind if is_address_coming and changes else None)
        title = "note the cluster's addresses and pools"
        stages.append([Step(id="learn", title=title, reason="the cloud chooses them", action=action)])
    if changes and sight.control_plane is None:
        stages.append([Step(id="reach", title="wait for the API", reason="add-ons need it", action=AwaitApi())])
    # Workloads come before the drains, since their new settings may be what lets them move.
    stages += [list(planner.reopening()), installing, *planner.retiring(drains=not unseen)]
    if leftovers := planner.leftovers():
        action = Learn(planner.cloud, frozenset())
        title = "note what is left"
        stages += [leftovers, [Step(id="relearn", title=title, reason="outputs may have gone", action=action)]]
    steps = _learning_anyway(in_stages(stages), {step.id for stage in building for step in stage})
    needed = planner.needs_allow(unseen) | ({"recreate": recreation.why} if recreation.why else {})
    return Plan(
        cluster=spec.name,
        steps=steps,
        kubernetes=planner.wishes.version,
        warnings=(*recreation.removal.warnings, *_warnings(planner, unseen), *addons.warnings),
        needs_allow={kind: why for kind, why in needed.items() if kind not in workspace.allow}
        | recreation.removal.needs_allow(workspace.allow)
        | unallowed(steps, workspace.allow)
        | allowances_for(changes),
        problems=(*(failure_of(x) for x in planner.kept_groups if x.failure), *addons.failures.values()),
        parts=picture.of_managed(spec, {group.pool for group in sight.groups}, steps),
        allowed=workspace.allow,
        basis=basis_of(spec, stored, addons),
    )


def _learning_anyway(steps: Sequence[Step[Workspace]], building: set[str]) -> tuple[Step[Workspace], ...]:
    """Where building fails, only the cloud can tell why. All that follows still needs it to succeed."""
    earlier = tuple(step.id for step in itertools.takewhile(lambda step: step.id not in building, steps))
    built = next((step.needs for step in steps if step.id == "learn"), ())
    return tuple(
        replace(x, needs=earlier, after=built)
        if x.id == "learn"
        else replace(x, needs=(*x.needs, *built * ("learn" in x.needs)))
        for x in steps
    )


async def _settled(
    spec: ClusterSpec, file: str, workspace: Workspace, stored: ClusterRecord | None
) -> tuple[Planner, ClusterRecord, _Recreation]:
    """For the cluster that is there, or for its successor if it cannot stay."""
    cloud = Cloud.of(workspace)
    site = site_of(spec)
    moved = [key for key, value in site.place.items() if cloud.site.place[key] != value]
    sight = await cloud.observe(None if moved else spec)
    require_own(cloud, sight, stored)
    blank = new_record(site, stored.id if stored else secrets.token_hex(8), file, spec.kubernetes.version)
    blank = blank.model_copy(update={"protected": spec.protect})
    old = record = with_sight(stored or blank, sight)
    assert old.managed
    if moved:
        causes = [f"its {moved[0]} cannot change"]
        doomed = cloud.engine.addresses()
    else:
        managed = old.managed.model_copy(update={"site": site})
        record = old.model_copy(update={"file": file, "protected": spec.protect, "managed": managed})
        planner = await _planner(cloud, spec, record, sight)
        plane = sight.control_plane
        causes = recreation_causes(planner.design, planner.preview)
        causes += [f"it failed as it was made ({plane.failure})"] if plane and not old.established else []
        causes += ["the cloud no longer has it"] * (old.established and plane is None)
        if not causes:
            return planner, record, _Recreation("", Removal())
        doomed = doomed_with_cluster(cloud, planner.design, planner.preview)
    why = f"It makes {spec.name} anew, without all that ran on it: {'; '.join(causes)}."
    if old.established and sight.control_plane and (spec.protect or old.protected):
        fix = "Put that back. Or remove protect: true, and apply that alone first."
        raise RefusedError(f"{spec.name} is protected.", cause=why, fix=fix)
    gone = await removal(workspace, cloud, sight, old.managed, doomed, "the cluster is made anew")
    successor = Cloud.at(site, workspace)
    left = await successor.observe(spec, without=doomed)
    if moved:
        require_own(successor, left, stored)
        left = Sight(account=left.account, details=left.details)
    staying = tuple(item for item in left.found if item.address not in doomed)
    left = replace(left, control_plane=None, groups=(), found=staying, ingress=None)
    record = with_sight(blank, left)
    planner = await _planner(successor, spec, record, left)
    recreation_causes(planner.design, planner.preview)
    return planner, record, _Recreation(why if old.established else "", gone)


async def _planner(cloud: Cloud, spec: ClusterSpec, record: ClusterRecord, sight: Sight) -> Planner:
    assert record.managed
    wanted, plane = spec.kubernetes.version, sight.control_plane
    wishes = Wishes(
        spec=spec,
        site=cloud.site,
        cluster_id=record.id,
        sight=sight,
        version=versions.to_ask_for(wanted, sight),
        upgrades_control_plane=bool(plane and versions.is_behind(plane.version, wanted)),
    )
    names = {group.name for group in cloud.service.design(wishes).groups.values()}
    behind = (x.pool for x in sight.groups if x.name in names and versions.is_behind(x.version, wanted))
    design = cloud.service.design(wishes := replace(wishes, upgrades_pools=frozenset(behind)))
    preview = await cloud.engine.preview(design.config, shows_replacements=True)
    return Planner(cloud=cloud, wishes=wishes, design=design, preview=preview, managed=record.managed)


async def _addons(
    workspace: Workspace, spec: ClusterSpec, record: ClusterRecord, address: ServiceAddress | None
) -> Survey:
    if not ((bundles := bundles_of(spec, address)) or record.has_addons):
        return Survey()
    way = api_access.reach(workspace, record.managed) if record.established else None
    return await surveyed(workspace, spec, bundles, way, record.release.kubernetes.partition("-")[0])


async def _api_complaint(workspace: Workspace, planner: Planner) -> str:
    """Nothing but add-ons and drains needs the API, so a cluster that is closed to this machine can still be kept."""
    try:
        if planner.old_groups or planner.stillborn_groups:
            async with api_access.reach(workspace, planner.managed):
                pass
    except KubewrightError as error:
        return error.what
    return ""


def _noting(planner: Planner, record: ClusterRecord, stored: ClusterRecord | None) -> list[Step[Workspace]]:
    action = Note(record, planner.cloud.engine)
    if count := len(planner.preview.imports):
        title = f"import {count} resource{'s' * (count > 1)} into OpenTofu's state"
        return [
            Step(id="import", title=title, reason="they are the cluster's, and the state lacks them", action=action)
        ]
    reason = "the store has other settings" if stored else "it is new"
    return [Step(id="record", title="note the cluster in the store", reason=reason, action=action)] * differs(
        record, stored
    )


def _warnings(planner: Planner, unseen: str) -> list[str]:
    spec = planner.wishes.spec
    sight = planner.wishes.sight
    warnings = list(planner.design.warnings)
    if plane := sight.control_plane:
        if versions.is_behind(spec.kubernetes.version, minor := versions.minor_of(plane.version)):
            warnings.append(f"The control plane has {minor} already, and cannot go back. Set version: {minor}.")
        if plane.failure:
            warnings.append(f"The cloud says of the control plane: {plane.failure}")
    if unseen:
        warnings.append(
            f"{unseen} So the cloud empties old nodes by its own rules, which may break a disruption budget."
        )
    if (domain := domain_of(spec)) and "name-servers" not in sight.outputs:
        warnings.append(f"{domain} resolves once you delegate it to what kubewright output name-servers gives.")
    return warnings
