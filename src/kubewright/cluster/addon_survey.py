"""Looks at add-ons and workloads for a plan or a status, where there are or were any."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from kubewright.addons import checkup
from kubewright.addons.bundles import Bundle, bundles_of, warnings_of
from kubewright.addons.kube import Kube
from kubewright.addons.survey import Survey, survey
from kubewright.cluster import api_access
from kubewright.cluster.intent import Intent
from kubewright.cluster.observation import Observation
from kubewright.cluster.status import Status
from kubewright.cluster.workspace import Workspace
from kubewright.errors import InputError, KubewrightError, RefusedError, combined
from kubewright.spec.model import ClusterSpec

_UNSEEN = "The API does not answer, so add-ons and workloads are left as they are. Run apply again once it does."


async def with_addon_health(workspace: Workspace, seen: Observation, status: Status) -> Status:
    if not (seen.api and seen.record and seen.record.has_addons):
        return status
    try:
        async with api_access.reach(workspace) as kube:
            found = await checkup.complaints(kube)
    except KubewrightError as error:
        return replace(status, warnings=(*status.warnings, f"Add-ons cannot be seen. {error.what}"))
    return replace(status, addons={name: workspace.masker.mask(text) for name, text in sorted(found.items())})


async def survey_addons(
    workspace: Workspace, spec: ClusterSpec, seen: Observation, intent: Intent, version: str
) -> Survey:
    bundles = bundles_of(spec)
    record = seen.record
    # What rescues a cluster must not depend on a chart's repository.
    if intent.restores or intent.forget or not (bundles or (record and record.has_addons)):
        return Survey()
    is_established = bool(record and record.established)
    if is_established and seen.api is None:
        return Survey(warnings=(_UNSEEN,))
    way = api_access.reach(workspace) if is_established else None
    return await surveyed(workspace, spec, bundles, way, version.partition("+")[0])


async def surveyed(
    workspace: Workspace,
    spec: ClusterSpec,
    bundles: Sequence[Bundle],
    way: AbstractAsyncContextManager[Kube] | None,
    kubernetes: str,
) -> Survey:
    """`way` is None for a cluster that is yet to be made."""
    if way is None:
        found = await survey(spec.name, bundles, None, workspace.reader, kubernetes, workspace.bundle)
    else:
        try:
            async with way as kube:
                found = await survey(spec.name, bundles, kube, workspace.reader, kubernetes, workspace.bundle)
        except RefusedError:
            raise
        except KubewrightError as error:
            return Survey(failures={"": error.masked(workspace.masker.mask)})
    # A repository that is down stops no repair of a cluster. A mistake in the file or the bundle stops everything.
    errors = list(found.failures.values())
    is_mistake = any(isinstance(error, InputError | RefusedError) for error in errors)
    if errors and (is_mistake or way is None):
        raise combined(f"Nothing was changed in {spec.name}.", errors)
    return replace(found, warnings=(*warnings_of(spec), *found.warnings))
