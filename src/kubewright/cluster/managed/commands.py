"""What the commands other than `plan` and `apply` do with a managed cluster."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kubewright.addons import checkup, preview
from kubewright.addons.bundles import bundles_of
from kubewright.addons.objects import Object, dig
from kubewright.cluster import api_access
from kubewright.cluster.acting.addons import fetching
from kubewright.cluster.managed.cloud import Cloud
from kubewright.cluster.managed.convergence import require_own
from kubewright.cluster.managed.draining import NODE
from kubewright.cluster.managed.learning import Note, new_record, with_sight
from kubewright.cluster.managed.removal import removal
from kubewright.cluster.managed.services import service_type
from kubewright.cluster.marks import kubelet_version, not_ready
from kubewright.cluster.plan import Plan, unallowed
from kubewright.cluster.planning.removal import DESTROYED, ForgetCluster, protection
from kubewright.cluster.status import NodeStatus, Status
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step, in_stages
from kubewright.errors import KubewrightError, RefusedError
from kubewright.masking import Masker
from kubewright.providers.managed import Sight, Wishes
from kubewright.spec.managed.naming import site_of
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import size_of
from kubewright.spec.secrets import SecretReader
from kubewright.store.records import ClusterRecord
from kubewright.tofu import steps


async def destruction(workspace: Workspace) -> Plan:
    spec = workspace.spec
    stored = workspace.record()
    cloud = Cloud.of(workspace)
    allow = workspace.allow
    if (spec and spec.protect) or (stored and stored.protected):
        raise protection(cloud.site.cluster)
    sight = await cloud.observe(None)
    require_own(cloud, sight, stored, may_be_lost="lost-store" in allow)
    managed = with_sight(stored or new_record(cloud.site, "", "", ""), sight).managed
    assert managed
    gone = await removal(workspace, cloud, sight, managed, cloud.engine.addresses(), DESTROYED)
    # Last, and only if all else is gone: the record is how a second attempt finds what is left.
    forget = Step(id="forget", title="remove the cluster from the store", reason=DESTROYED, action=ForgetCluster())
    planned = in_stages([*gone.stages, [forget] * bool(stored or any(gone.stages))])
    needed = gone.needs_allow(allow) | unallowed(planned, allow)
    return Plan(cluster=cloud.site.cluster, steps=planned, warnings=gone.warnings, needs_allow=needed)


async def recovery(spec: ClusterSpec, file: str, workspace: Workspace) -> Plan:
    """The store holds nothing that the cloud cannot tell."""
    cloud = Cloud.of(workspace)
    stored = workspace.record()
    sight = await cloud.observe(None)
    require_own(cloud, sight, stored, may_be_lost=True)
    ids = sorted({item.cluster_id for item in sight.found if item.cluster_id} | ({stored.id} if stored else set()))
    if not ids:
        raise KubewrightError(
            f"The cloud has nothing of {spec.name}.", fix="Check its region and its name in the file."
        )
    if ids[1:]:
        fix = f"Move {workspace.store.place} away if it is another cluster's."
        raise RefusedError(f"There is more than one cluster called {spec.name}: {' and '.join(ids)}.", fix=fix)
    if stored:
        return Plan(cluster=spec.name)
    record = with_sight(new_record(cloud.site, ids[0], file, spec.kubernetes.version), sight)
    assert record.managed
    # It cannot be told which of them ever held workloads.
    managed = record.managed.model_copy(update={"groups": tuple(sorted(group.name for group in sight.groups))})
    assumed = {"managed": managed, "established": bool(sight.control_plane), "protected": spec.protect}
    action = Note(record.model_copy(update=assumed), cloud.engine)
    step = Step(id="adopt", title="take the store from the cloud", reason="the store has lost it", action=action)
    return Plan(cluster=spec.name, steps=(step,))


async def preparation(spec: ClusterSpec, workspace: Workspace) -> Plan:
    provider = service_type(spec.kubernetes.distribution).tofu_provider
    planned: tuple[Step[Workspace], ...] = (*steps.fetching(provider), *fetching(bundles_of(spec)))
    return Plan(cluster=spec.name, steps=planned, kubernetes=spec.kubernetes.version)


async def status(workspace: Workspace) -> Status:
    stored = workspace.store.existing_record()
    cloud = Cloud.of(workspace)
    sight = await cloud.look(None)
    managed = with_sight(stored, sight).managed
    assert managed
    problems = [f"The pool {group.name} has failed: {group.failure}" for group in sight.groups if group.failure]
    problems += [f"The cloud is at work on {sight.unsettled}."] * bool(sight.unsettled)
    found = Status(stored.name, managed.endpoint, (), (), is_managed=True)
    if (plane := sight.control_plane) is None:
        return replace(found, problems=("The cloud does not have the cluster.",))
    problems += [f"The cloud says of the control plane: {plane.failure}"] * bool(plane.failure)
    try:
        async with api_access.reach(workspace, managed) as kube:
            nodes = tuple(_node(x, cloud, sight, workspace.spec) for x in await kube.list(NODE))
            ailments = await checkup.complaints(kube) if stored.has_addons else {}
    except KubewrightError as error:
        return replace(found, problems=(*problems, " ".join(str(error).split("\n"))))
    for name, pool in workspace.spec.pools.items() if workspace.spec else ():
        if (ready := sum(x.pool == name and x.health == "ready" for x in nodes)) < size_of(pool):
            problems.append(f"The pool {name} has {ready} of {size_of(pool)} nodes ready.")
    addons = {name: workspace.masker.mask(text) for name, text in sorted(ailments.items())}
    return replace(found, nodes=nodes, problems=tuple(problems), addons=addons)


def _node(node: Object, cloud: Cloud, sight: Sight, spec: ClusterSpec | None) -> NodeStatus:
    group = dig(node, "metadata", "labels", cloud.service.group_label) or ""
    name = next((x.pool for x in sight.groups if x.name == group), group)
    pool = spec.pools.get(name) if spec else None
    complaint = not_ready(node)
    addresses = (x["address"] for x in dig(node, "status", "addresses") or () if x["type"] == "InternalIP")
    return NodeStatus(
        name=node["metadata"]["name"],
        pool=name,
        role="worker",
        address=next(addresses, None),
        version=kubelet_version(node) or None,
        health="not ready" if complaint else "ready",
        detail=f"Kubernetes says: {complaint}" if complaint else "",
        is_autoscaled=pool is None or bool(pool.autoscale),
    )


def outputs(record: ClusterRecord) -> dict[str, Any]:
    assert record.managed
    own = {
        "cluster-id": record.id,
        "cluster-name": record.managed.site.name,
        "kubernetes-version": record.release.kubernetes,
        "api-url": record.managed.endpoint,
    }
    return own | record.managed.outputs


def rendered(spec: ClusterSpec) -> dict[str, str]:
    site = site_of(spec)
    wishes = Wishes(spec=spec, site=site, cluster_id="0" * 16, sight=Sight(), version=spec.kubernetes.version)
    design = service_type(site.service)(site, SecretReader(Path(), Masker())).design(wishes)
    return {f"tofu/{wishes.provider_path[1]}/main.tf.json": design.config.text()} | preview.files_of(spec)
