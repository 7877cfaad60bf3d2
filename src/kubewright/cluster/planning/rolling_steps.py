"""Changes that restart something: a few nodes at a time, each healthy again before the next."""

from collections.abc import Iterator
from dataclasses import replace

from kubewright.cluster.acting.logins import ChangeLogin
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.marks import kubelet_version, not_ready
from kubewright.cluster.planning import bundle_steps, components
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.reaching import login_of
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Action, Step, in_turn
from kubewright.hosts.batch import Batch, Component, apply_components
from kubewright.spec.nodes import Node
from kubewright.spec.values import version_numbers
from kubewright.tools.upstream import Release


def version_of(scene: Scene, node: Node) -> str:
    if (
        scene.follows_controller
        and scene.seen.api
        and (reported := kubelet_version(scene.seen.api.nodes.get(node.name)))
    ):
        return min(reported, scene.record.release.kubernetes, key=version_numbers)
    return scene.record.nodes[node.name].membership.partition(" ")[0]


def is_left_to_controller(scene: Scene) -> bool:
    return scene.follows_controller and scene.layout.wiring.upgrades_itself


def _disruptive(scene: Scene, node: Node) -> list[Component]:
    return [item for item in scene.distribution.components(scene.layout, node) if item.disrupts]


def with_old_settings(scene: Scene) -> list[Node]:
    """A node that lags behind in an upgrade gets its settings after that."""

    def is_stale(node: Node) -> bool:
        faults = components.faults(_disruptive(scene, node), scene.seen.facts.get(node.name))
        noted = scene.record.nodes[node.name].membership
        wanted = scene.distribution.membership(scene.layout, node)
        return noted.partition(" ")[2] != wanted.partition(" ")[2] or components.NEW_SETTINGS in faults.values()

    def is_due(node: Node) -> bool:
        is_current = is_left_to_controller(scene) or version_of(scene, node) == scene.record.release.kubernetes
        return is_current and bool(scene.record.nodes[node.name].membership)

    return [node for node in scene.kubernetes_nodes if is_due(node) and is_stale(node)]


def reconfiguring(scene: Scene, nodes: list[Node]) -> Iterator[Stage]:
    def steps(node: Node) -> Iterator[Step[Workspace]]:
        name, reason = node.name, "its settings changed, in the file or with a new release of kubewright"
        parts = (apply_components(_disruptive(scene, node)), scene.distribution.reconfigure(scene.layout, node))
        batch = Batch("\n".join(part.script for part in parts), tuple(file for part in parts for file in part.files))
        title = "apply the new settings, restarting what they concern"
        yield Step(
            id=f"reconfigure:{name}",
            node=name,
            title=title,
            reason=reason,
            action=scene.on_host(name, batch, scene.joining(node), 1800),
        )
        yield Step(
            id=f"settled:{name}",
            node=name,
            title="wait until it is ready",
            reason="the next waits for it",
            action=scene.ready(node),
        )

    # One that is already down goes first: it may be why the settings changed, and no second should join it.
    known = scene.seen.api.nodes if scene.seen.api else {}
    down = [node for node in nodes if not_ready(known.get(node.name))]
    for batch in (*scene.batches(down), *scene.batches([node for node in nodes if node not in down])):
        yield tuple(step for node in batch for step in in_turn(steps(node)))


def upgrading(scene: Scene, release: Release, nodes: list[Node]) -> Iterator[Stage]:
    """One hop. Everything is on the hosts before the first one is touched."""
    version = release.kubernetes
    begins = scene.record.release.kubernetes != release.kubernetes
    moved = Note(cluster={"release": release})
    scene = scene.after(moved)
    yield tuple(
        replace(step, id=f"{step.id}:{version}") for step in scene.provider.plan_prepare(release, scene.seen.inventory)
    )
    yield bundle_steps.for_upgrade(scene, nodes)
    yield tuple(_fetch(scene, node) for node in nodes)
    for number, batch in enumerate(scene.batches(nodes)):
        first = moved if begins and number == 0 else None
        yield tuple(step for node in batch for step in in_turn(_upgrade(scene, node, first)))


def _fetch(scene: Scene, node: Node) -> Step[Workspace]:
    release, name = scene.record.release, node.name
    action: Action[Workspace] | None = scene.provider.deliver(name, release)
    if action is None:
        stage = scene.distribution.stage(scene.layout, node, scene.machines[name].architecture)
        action = scene.on_host(
            name, Batch(components.way_out(scene.layout).around(stage.script), stage.files), timeout=1800
        )
    title, reason = f"fetch Kubernetes {release.kubernetes}", "it is upgraded"
    return Step(id=f"fetch:{release.kubernetes}:{name}", node=name, title=title, reason=reason, action=action)


def _upgrade(scene: Scene, node: Node, first: Note | None) -> Iterator[Step[Workspace]]:
    name, version, reason = node.name, scene.record.release.kubernetes, "kubernetes.version changed"
    if len(scene.kubernetes_nodes) > 1 and not scene.is_guest:
        yield scene.drain(name, f"drain:{version}:{name}", reason)
    software = components.software(scene.layout, node, scene.machines[name], scene.distribution)
    then = apply_components([*software, *_disruptive(scene, node)])
    batch = scene.distribution.upgrade(scene.layout, node, is_first=first is not None, then=then)
    note = replace(scene.joining(node), cluster=first.cluster if first else {})
    action = scene.on_host(name, batch, note, 2400)
    yield Step(id=f"upgrade:{version}:{name}", node=name, title=f"upgrade to {version}", reason=reason, action=action)
    ready = scene.ready(node, upgraded=True)
    yield Step(
        id=f"upgraded:{version}:{name}",
        node=name,
        title="wait until it is ready",
        reason="the next waits for it",
        action=ready,
    )
    if scene.is_guest:
        return
    yield Step(
        id=f"open:{version}:{name}",
        node=name,
        title="let it take pods again",
        reason="it was drained",
        action=scene.marks(node),
    )


def changing_logins(scene: Scene) -> Stage:
    steps = []
    for node in scene.nodes:
        old = scene.target(node.name)
        facts = scene.seen.facts.get(node.name)
        if login_of(old.ssh) != login_of(node.ssh) or (facts and "old-login" in facts.traits):
            title = f"move SSH to {node.ssh.user} on port {node.ssh.port}, closing the old way once the new one works"
            action = ChangeLogin(old, replace(old, ssh=node.ssh))
            steps.append(
                Step(
                    id=f"login:{node.name}",
                    node=node.name,
                    title=title,
                    reason="ssh changed in the file",
                    action=action,
                )
            )
    return tuple(steps)
