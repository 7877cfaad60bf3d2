"""Keeps the targets of balancer pools in step with the nodes: in once they have joined, out before they are drained."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from kubewright.cluster.acting.notes import Note
from kubewright.cluster.planning import components
from kubewright.cluster.planning.components import Machine
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step
from kubewright.hosts import balancer
from kubewright.hosts.batch import Batch, Component, apply_components
from kubewright.providers.base import machine_step
from kubewright.spec.nodes import Node

SERVING = ("join:", "balance:", "targets:")  # How the ids begin of the steps after which a balancer node serves.
_JOINED = "a node is a target once it has joined"

Steps = Iterator[Step[Workspace]]


def steps(scene: Scene) -> Steps:
    """A balancer first serves the members that there are, so that a node which fails to join holds nothing up."""
    joining = [node.name for node in scene.kubernetes_nodes if not scene.record.nodes[node.name].joined]
    joined = scene.after(Note(nodes={name: {"joined": True} for name in joining}))
    for node in (node for node in scene.nodes if node.is_balancer):
        name = node.name
        wanted = _proxies(scene, node.name)
        prepared = (machine_step(name), *(f"{kind}:{name}" for kind in ("install", "configure")))
        yield from (replace(step, needs=prepared) for step in _serving(scene, node, wanted))
        if changed := [item for item in _proxies(joined, name) if item not in wanted]:
            new = [x for x in joining if _leads_to(joined, name, x)]
            yield Step(
                id=f"targets:{name}",
                node=name,
                title=f"lead to {_some(new)}",
                reason=_JOINED,
                action=scene.on_host(name, apply_components(changed)),
                needs=(
                    *prepared,
                    *(f"{kind}:{name}" for kind in ("join", "balance")),
                    *(f"{kind}:{x}" for x in new for kind in ("found", "join", "ready")),
                ),
            )


def _serving(scene: Scene, node: Node, wanted: list[Component]) -> Steps:
    name = node.name
    timeout = 1800 + scene.layout.spec.kubernetes.install.package_wait
    if not scene.record.nodes[name].joined:
        batch = apply_components(wanted)
        batch = replace(batch, script=f"{batch.script}\n{balancer.joining()}")
        action = scene.on_host(name, batch, scene.joining(node), timeout)
        yield Step(id=f"join:{name}", node=name, title="start balancing", reason="it is new", action=action)
    elif faults := components.faults(wanted, scene.seen.facts.get(name)):
        action = scene.on_host(name, apply_components([x for x in wanted if x.name in faults]), timeout=timeout)
        reason = "; ".join(f"{component} {fault}" for component, fault in faults.items())
        yield Step(id=f"balance:{name}", node=name, title="reload its ports and targets", reason=reason, action=action)


def targeting(scene: Scene, nodes: Sequence[Node]) -> Stage:
    """For nodes that have joined in a later round."""
    names = [node.name for node in nodes]
    steps = []
    for name, changed in _changes(scene, names, has_converged=True):
        action = scene.on_host(name, apply_components(_only(changed, _proxies(scene, name))))
        title = f"lead to {_some(names)}"
        steps.append(Step(id=f"targets:{name}:{names[0]}", node=name, title=title, reason=_JOINED, action=action))
    return tuple(steps)


def untargeting(scene: Scene, nodes: Sequence[Node], reason: str, *, has_converged: bool) -> Stage:
    """One that is down has no requests to lose, and the health checks skip it until its turn comes."""
    names = [node.name for node in nodes if node.name in scene.seen.facts]
    steps = []
    for name, changed in _changes(scene, names, has_converged=has_converged):
        batch = apply_components(_only(changed, _proxies(scene, name, without=names)))
        wait = balancer.letting_finish(components.fronts(scene.layout, scene.record.nodes[name].pool), names)
        action = scene.on_host(name, Batch(f"{batch.script}\n{wait}", batch.files, batch.components))
        title = f"stop leading to {_some(names)}"
        steps.append(Step(id=f"untarget:{name}:{names[0]}", node=name, title=title, reason=reason, action=action))
    return tuple(steps)


def closing_direct_api(scene: Scene) -> tuple[Stage, Scene]:
    """Last of all, when the certificates have the new address and a balancer node is known to serve."""
    fronts = scene.record.api_fronts.keys() & {node.name for node in scene.nodes}
    if not (scene.record.api_is_direct and fronts) or scene.intent.forget:
        return (), scene
    note = Note(cluster={"api_is_direct": False})
    title = "note that clients reach the API through the balancer"
    return (Step(id="api-moved", title=title, reason="api.balancer names a pool's", action=note),), scene.after(note)


def _changes(scene: Scene, targets: Collection[str], *, has_converged: bool) -> Iterator[tuple[str, set[str]]]:
    """The balancer nodes that answer, also those that leave later, each with the proxies that know these targets."""
    set_up = {node.name for node in scene.nodes} if has_converged else set()
    for name, node in sorted(scene.record.nodes.items()):
        facts = scene.seen.facts.get(name)
        if node.role == "balancer" and node.joined and (facts or name in set_up):
            without = _proxies(scene, name, without=targets)
            changed = {item.name for item in _proxies(scene, name) if item not in without}
            if changed := changed if name in set_up or not facts else changed & facts.components.keys():
                yield name, changed


def _proxies(scene: Scene, name: str, without: Collection[str] = ()) -> list[Component]:
    node = scene.record.nodes[name]
    layout = scene.after(Note(nodes=dict.fromkeys(without))).layout
    machine = scene.machines.get(name) or Machine.of(scene.seen.facts.get(name), node.node_addresses[0])
    return components.proxies(layout, node.pool, machine)


def _only(names: Collection[str], wanted: list[Component]) -> list[Component]:
    return [item for item in wanted if item.name in names]


def _leads_to(scene: Scene, name: str, target: str) -> bool:
    return any(target in front.targets for front in components.fronts(scene.layout, scene.record.nodes[name].pool))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) < 4 else f"{len(names)} nodes"
