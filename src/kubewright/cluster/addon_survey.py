"""Looks at add-ons and workloads for a plan or a status, where there are or were any."""

from dataclasses import replace

from kubewright.addons import checkup
from kubewright.addons.bundles import bundles_of, warnings_of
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
    bundles, record = bundles_of(spec), seen.record
    # What rescues a cluster must not depend on a chart's repository.
    if intent.restores or intent.forget or not (bundles or (record and record.has_addons)):
        return Survey()
    kubernetes = version.partition("+")[0]
    if not (record and record.established):
        found = await survey(spec.name, bundles, None, workspace.reader, kubernetes, workspace.bundle)
    elif seen.api is None:
        return Survey(warnings=(_UNSEEN,))
    else:
        try:
            async with api_access.reach(workspace) as kube:
                found = await survey(spec.name, bundles, kube, workspace.reader, kubernetes, workspace.bundle)
        except RefusedError:
            raise
        except KubewrightError as error:
            return Survey(failures={"": error.masked(workspace.masker.mask)})
    # A repository that is down stops no repair of a cluster. A mistake in the file or the bundle stops everything.
    errors = list(found.failures.values())
    is_mistake = any(isinstance(error, InputError | RefusedError) for error in errors)
    if errors and (is_mistake or not (record and record.established)):
        raise combined(f"Nothing was changed in {spec.name}.", errors)
    return replace(found, warnings=(*warnings_of(spec), *found.warnings))
