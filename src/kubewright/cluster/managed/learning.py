"""What the store keeps of a managed cluster, and the steps that write it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from kubewright.cluster import api_access
from kubewright.cluster.managed.cloud import Cloud
from kubewright.cluster.managed.draining import until_none
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Action, Report
from kubewright.errors import KubewrightError
from kubewright.providers.managed import Group, Sight
from kubewright.spec.managed.naming import Site
from kubewright.store.records import ClusterRecord, ManagedRecord
from kubewright.tofu.engine import Engine
from kubewright.tools.upstream import Release

_API_SECONDS = 180
_MEND = "Mend that, in the file or at the cloud, and run apply again."


def new_record(site: Site, cluster_id: str, file: str, version: str) -> ClusterRecord:
    return ClusterRecord(
        id=cluster_id,
        name=site.cluster,
        file=file,
        provider=site.provider.type,
        plugin="routes",
        release=Release(distribution=site.service, kubernetes=version),
        settings={"kubernetes.distribution": site.service},
        nodes={},
        managed=ManagedRecord(site=site),
    )


def with_sight(record: ClusterRecord, sight: Sight) -> ClusterRecord:
    assert record.managed
    plane = sight.control_plane
    names = {group.name for group in sight.groups}
    working = {group.name for group in sight.groups if not group.failure}
    lasting = names & {*record.managed.groups}  # One that failed as it was made comes back with new nodes.
    seen = {
        "account": sight.account,
        "endpoint": plane.endpoint if plane else "",
        "authority": plane.authority if plane else "",
        "proxy": plane and plane.proxy,
        "groups": tuple(sorted(working | lasting)),
        "draining": tuple(name for name in record.managed.draining if name in lasting),
        "outputs": dict(sight.outputs),
    }
    changes: dict[str, object] = {"managed": record.managed.model_copy(update=seen)}
    if plane:
        changes["release"] = record.release.model_copy(update={"kubernetes": plane.version})
        changes["established"] = record.established or not plane.failure
    return record.model_copy(update=changes)


def differs(record: ClusterRecord, stored: ClusterRecord | None) -> bool:
    """The cloud's own upgrades and a group that has gone are no reason for a step."""
    ignored = {"release": True, "managed": {"groups", "draining"}}
    if not (stored and stored.managed and record.managed):
        return True
    is_same = record.model_dump(exclude=ignored) == stored.model_dump(exclude=ignored)  # type: ignore[arg-type]
    return not (is_same and {*record.managed.groups} <= {*stored.managed.groups})


def failure_of(group: Group) -> KubewrightError:
    return KubewrightError(f"The cloud says that the pool {group.name} has failed.", cause=group.failure, fix=_MEND)


@dataclass(frozen=True)
class Note:
    """Before anything is made, so that a killed run's successor knows it for its own."""

    record: ClusterRecord
    engine: Engine = field(repr=False)

    async def run(self, workspace: Workspace, report: Report) -> None:
        self.engine.save()
        workspace.store.save_record(self.record)


@dataclass(frozen=True)
class Learn:
    cloud: Cloud = field(repr=False)
    new_groups: frozenset[str]
    # Gives the later steps' actions anew, once the ingress address is known.
    rebind: Callable[[Sight], Awaitable[Mapping[str, Action[Workspace]]]] | None = field(repr=False, default=None)

    async def run(self, workspace: Workspace, report: Report) -> None:
        sight = await self.cloud.observe(None)
        record = with_sight(workspace.store.existing_record(), sight)
        await Note(record, self.cloud.engine).run(workspace, report)
        for group in (group for group in sight.groups if group.failure and group.name in self.new_groups):
            raise failure_of(group)
        if sight.control_plane and (failure := sight.control_plane.failure) and not record.established:
            raise KubewrightError("The cloud says that the cluster has failed.", cause=failure, fix=_MEND)
        if self.rebind and sight.ingress and record.established:
            workspace.rebound = dict(await self.rebind(sight))


@dataclass(frozen=True)
class AwaitApi:
    """A new cluster's address and rights take a moment to arrive everywhere."""

    async def run(self, workspace: Workspace, report: Report) -> None:
        failures: list[KubewrightError] = []

        async def silent() -> list[str]:
            try:
                async with api_access.reach(workspace):
                    return []
            except KubewrightError as error:
                failures.append(error)
                return ["the API"]

        if await until_none(_API_SECONDS, silent, report):
            raise failures[-1]
