"""Autoscaled pools. kubewright says how their nodes join, and removes those that nobody else would. It never counts."""

from collections.abc import Iterator

from kubewright.cluster.acting.basic import OnCluster
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.marks import kubelet_version, not_ready
from kubewright.cluster.planning.leaving_steps import deleting_node
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.planning.self_setup import SelfSetup, labelled_nodes
from kubewright.cluster.supplies import Supplies
from kubewright.cluster.workspace import AUTOSCALER_TOKEN, Workspace
from kubewright.distros import autoscaler
from kubewright.distros.base import Part
from kubewright.distros.texts import fingerprint
from kubewright.engine.steps import Step, in_turn
from kubewright.errors import RefusedError
from kubewright.hosts.batch import Batch, sh
from kubewright.providers.base import ScaledMachine, Scaling
from kubewright.spec.nodes import inherit, node_groups_of
from kubewright.spec.values import version_numbers

_WIDEST_SKEW = 3  # Minor releases by which a kubelet may be older than the API server.


def publishing(scene: Scene, supplies: Supplies) -> Stage:
    """It comes after any upgrade, since no kubelet may be newer than a control plane."""
    is_new = not scene.record.established or scene.intent.restores
    if not (is_new or _can_change(scene)):
        if scene.intent.rotates_token:
            raise RefusedError("The cluster does not answer, so the old token would stay.", fix="Run apply first.")
        return ()
    _require_small_skew(scene, supplies)
    scene = _at_the_end(scene, supplies)
    published = scene.record.published.get(autoscaler.PART)
    api = scene.seen.api
    if (scaling := scene.provider.scaling(scene.record, scene.seen.inventory, supplies.public_keys)) is None:
        action = OnCluster(scene.through(), autoscaler.removal(), Note(published={autoscaler.PART: ""}))
        title, reason = "withdraw the token of autoscaled nodes", "no pool autoscales"
        return (Step(id="part:autoscaler", title=title, reason=reason, action=action),) * bool(published)
    part = _part(scene, scaling)
    is_missing = is_new or bool(api and not part.objects <= api.objects)
    if not is_missing and published == part.settings:
        return ()
    notes = (Note(published={part.name: text}) for text in (part.settings, "pending"))
    reason = "its settings changed" if published and published != part.settings else "it is missing"
    step = Step(
        id="part:autoscaler",
        title=part.title,
        reason="a new token was asked for" if scene.intent.rotates_token else reason,
        destroys="the old token of autoscaled nodes" if scene.intent.rotates_token else None,
        action=OnCluster(scene.through(), part.batch, *notes),
    )
    return (step,)


def _part(scene: Scene, scaling: Scaling) -> Part:
    layout, distribution, token = scene.layout, scene.distribution, scene.layout.secrets[AUTOSCALER_TOKEN]
    nodes = labelled_nodes(layout)
    setups = {pool: SelfSetup.of(layout, distribution, x, scaling.machine(x), token) for pool, x in nodes.items()}
    packed = {pool: setup.user_data(packed=True) for pool, setup in setups.items()}
    for pool, text in packed.items():
        scaling.check(pool, text)
    # Packed, the same text differs between releases of xz.
    digest = fingerprint(scaling.settings(nodes, {pool: x.user_data(packed=False) for pool, x in setups.items()}))
    return autoscaler.part(scaling.settings(nodes, packed), digest, token, distribution.bootstrap_group)


def retiring(scene: Scene, supplies: Supplies) -> Iterator[Stage]:
    """These come last of all: the autoscaler must know its new groups first, to make room and to stop refilling."""
    if not _can_change(scene):
        return
    scene, machines = _at_the_end(scene, supplies), doomed(scene)
    for name in sorted({machine.pool for machine in machines}):
        pool = scene.layout.spec.pools.get(name)
        own = [machine for machine in machines if machine.pool == name]
        room = pool.max_unavailable if pool else 1
        for batch in (own[start : start + room] for start in range(0, len(own), room)):
            yield tuple(step for machine in batch for step in in_turn(_departure(scene, machine)))
            if pool and pool.autoscale:
                action = OnCluster(scene.through(), Batch(sh("wait_for_pool", name, pool.autoscale.min)))
                title, reason = f"wait until the autoscaler has refilled {name}", "its pods need room"
                yield (Step(id=f"refill:{batch[0].name}", title=title, reason=reason, action=action),)


def doomed(scene: Scene) -> list[ScaledMachine]:
    groups = {group.name for group in node_groups_of(scene.layout.spec)}
    return [x for x in scene.seen.inventory.scaled if x.group not in groups or scene.intent.replace in (x.pool, x.name)]


def _departure(scene: Scene, machine: ScaledMachine) -> Iterator[Step[Workspace]]:
    name, api = machine.name, scene.seen.api
    is_named = scene.intent.replace in (machine.pool, name)
    reason = "it is replaced" if is_named else "the file no longer has its pool autoscale there"
    if api and not not_ready(api.nodes.get(name)):
        yield scene.drain(name, f"drain:{name}", reason)
    delete = scene.provider.delete(name, scene.seen.inventory)
    assert delete
    destroys = f"the machine {name}, with its pods' local data"
    yield Step(
        id=f"erase:{name}", node=name, title="delete the machine", reason=reason, destroys=destroys, action=delete
    )
    action = OnCluster(scene.through(), deleting_node(name))
    title = "remove it from the cluster"
    yield Step(id=f"unlist:{name}", node=name, title=title, reason=reason, action=action)


def warnings(scene: Scene, supplies: Supplies) -> Iterator[str]:
    version = (scene.record.release, *supplies.hops)[-1].kubernetes
    old = {x.pool for x, its in _versions(scene) if its != version and x not in doomed(scene)}
    for pool in () if scene.layout.wiring.upgrades_itself else sorted(old):
        yield f"Only new nodes of {pool} get Kubernetes {version}. To swap those that run: kubewright replace {pool}"
    autoscaled = {name for name, pool in scene.layout.spec.pools.items() if pool.autoscale}
    for pool in sorted(autoscaled & {node.pool for node in scene.record.nodes.values()}):
        yield (
            f"The nodes of {pool} leave before the autoscaler makes any. "
            "To keep their room, first add the autoscaled pool under another name."
        )


def _require_small_skew(scene: Scene, supplies: Supplies) -> None:
    for machine, version in _versions(scene) if supplies.hops else ():
        wanted = supplies.hops[-1].kubernetes
        if version_numbers(wanted)[1] - version_numbers(version)[1] > _WIDEST_SKEW:
            what = f"The autoscaled node {machine.name} runs Kubernetes {version}, which is too old for {wanted}."
            raise RefusedError(what, fix=f"Ask for an older version, and run kubewright replace {machine.pool} first.")


def _versions(scene: Scene) -> list[tuple[ScaledMachine, str]]:
    nodes = scene.seen.api.nodes if scene.seen.api else {}
    return [(x, version) for x in scene.seen.inventory.scaled if (version := kubelet_version(nodes.get(x.name)))]


def _can_change(scene: Scene) -> bool:
    return bool(scene.seen.api and scene.seen.etcd) and not (scene.intent.forget or scene.intent.restores)


def _at_the_end(scene: Scene, supplies: Supplies) -> Scene:
    """Once nodes have left, and upgrades and changes of SSH are through."""
    staying = {node.name: {"ssh": node.ssh} for node in scene.nodes}
    if not (scene.record.established and _can_change(scene)):
        return scene.after(Note(nodes=dict.fromkeys(scene.record.nodes.keys() - staying.keys())))
    router = {scene.record.gateway_name: {"ssh": inherit(scene.layout.spec.ssh)}}
    release = (scene.record.release, *supplies.hops)[-1]
    return scene.after(Note(nodes=dict.fromkeys(scene.record.nodes) | staying | router, cluster={"release": release}))
