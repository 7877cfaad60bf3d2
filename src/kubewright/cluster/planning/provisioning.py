"""The steps that bring machines into being, and those that have to wait for their addresses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kubewright.cluster.acting.learning import Learn
from kubewright.cluster.acting.logins import ChangeLogin
from kubewright.cluster.planning import balancer_steps, bundle_steps, components, dns_steps, mesh_steps
from kubewright.cluster.planning.node_steps import NodeSteps
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.reaching import login_of
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step, kind_of
from kubewright.hosts import cloud_duties, tuning, undoing
from kubewright.hosts.batch import apply_components
from kubewright.providers.base import FIREWALL, LEARN, machine_step
from kubewright.spec.nodes import inherit, providers_in_use

Steps = Iterator[Step[Workspace]]


def converging(scene: Scene, public_keys: Mapping[str, str], also_start: Sequence[str] = ()) -> Stage:
    keys = {node.name: public_keys[node.pool] for node in scene.nodes if node.pool in public_keys}
    made = _provided(scene, keys | dict.fromkeys(also_start, ""), public_keys)
    if scaling := scene.provider.scaling(scene.record, scene.seen.inventory, public_keys):
        made += {x.id: x for x in scaling.steps() if all(x.id != other.id for other in made)}.values()
    router = list(_router(scene))
    # What is late reads the addresses itself, and the nodes need it.
    shared = (FIREWALL, LEARN, *(step.id for step in (*router, *made) if LEARN in step.needs))
    own = defaultdict(list)
    for step in _revealing(scene, made):
        own[step.node].append(step.id)
    rest = (replace(x, needs=(*x.needs, *shared, *(own[x.node] if x.node else ()))) for x in on_nodes(scene))
    return dns_steps.with_records(
        scene, (*made, *_learning(scene, made, [node.name for node in scene.nodes]), *router, *rest)
    )


def without_start(scene: Scene, public_keys: Mapping[str, str]) -> Stage:
    """The machines, with all that they need to become nodes."""

    def is_wanted(step: Step[Workspace]) -> bool:
        kind, _, name = step.id.partition(":")
        if kind == "configure" and name in scene.machines:  # A node that is to join always has this step.
            node = next(node for node in scene.nodes if node.name == name)
            wanted = components.services(scene.layout, node, scene.machines[name], scene.distribution)
            return bool(components.faults(wanted, scene.seen.facts.get(name)))
        return kind not in ("rehearse", "found", "part", "join", "targets", "mark", "ready", "dns-ready", "finish")

    return tuple(filter(is_wanted, converging(scene, public_keys)))


def opening(scene: Scene, public_keys: Mapping[str, str]) -> Stage:
    """What mends the firewall and the NAT router, for hosts that may be silent only because of them."""
    made = _provided(scene, {}, public_keys)
    name = scene.record.gateway_name
    if not any(kind_of(step) == FIREWALL or step.id == machine_step(name) for step in made):
        return ()
    made = [
        x for x in made if x.node == name or kind_of(x) in (FIREWALL, "network", "route") or x.id.startswith("key:")
    ]
    return (*made, *_learning(scene, made, []), *_router(scene))


def _provided(scene: Scene, keys: Mapping[str, str], public_keys: Mapping[str, str]) -> list[Step[Workspace]]:
    keys = {**keys, **({scene.record.gateway_name: public_keys[""]} if scene.record.gateway else {})}
    return list(scene.provider.plan(scene.record, scene.seen.inventory, keys, scene.layout.unrouted))


def _revealing(scene: Scene, steps: list[Step[Workspace]]) -> list[Step[Workspace]]:
    return [step for step in steps if step.id.startswith(scene.provider.revealing_steps)]


def _learning(scene: Scene, made: list[Step[Workspace]], nodes: list[str]) -> Steps:
    """A worker that cannot be made holds up no other node. The certificates need the addresses of the API's fronts."""
    record = scene.record
    revealing = _revealing(scene, made)
    vital = {None, record.gateway_name, *record.control_planes, *(() if record.api_address else record.api_fronts)}
    names = tuple(name for name in nodes if name not in scene.seen.facts and scene.record.is_made(name))
    if revealing:
        yield Step(
            id=LEARN,
            title="read the new addresses",
            reason="the cloud chooses them",
            action=Learn(scene.layout.spec, scene.provider, scene.seen.inventory, names, scene.replan),
            needs=tuple(step.id for step in revealing if step.node in vital),
            after=tuple(step.id for step in revealing if step.node not in vital),
        )


def on_nodes(scene: Scene) -> Steps:
    """A node's own system is set up before anything is downloaded or installed."""

    def earlier(step: Step[Workspace]) -> Iterator[str]:
        yield f"system:{step.node}"
        if not step.id.startswith("install:"):
            yield from (f"mesh:{step.node}", f"mesh-try:{step.node}")

    own = (*NodeSteps(scene).steps(), *balancer_steps.steps(scene))
    rest = (replace(x, needs=(*x.needs, *earlier(x))) for x in own)
    return bundle_steps.supplied(scene, [*_os_steps(scene), *mesh_steps.steps(scene), *rest])


def _router(scene: Scene) -> Steps:
    record, name = scene.record, scene.record.gateway_name
    is_wanted = any(provider.nat for provider in providers_in_use(scene.layout.spec).values())
    if record.gateway and name not in scene.seen.unseen and is_wanted:
        wanted = [cloud_duties.nat_router(record.machine_ranges[0])]
        if components.faults(wanted, scene.seen.facts.get(name)):
            action = scene.on_host(name, apply_components(wanted), timeout=1800)
            reason = "nodes reach out through it"
            yield Step(
                id=f"configure:{name}",
                node=name,
                title="set up NAT",
                reason=reason,
                action=action,
                needs=(machine_step(name), LEARN),
            )


def _os_steps(scene: Scene) -> Steps:
    for node in scene.nodes:
        name = node.name
        facts = scene.seen.facts.get(node.name)
        last = components.after_join(scene.layout, node)
        first = components.of_system(scene.layout, node, scene.machines[name])
        proxies = components.proxies(scene.layout, node.pool, scene.machines[name])
        wanted = {item.name for item in (*first, *tuning.before_start(node.os), *proxies, *last)}
        if unwanted := sorted(
            x for x in (facts.components if facts else ()) if x.startswith(undoing.PREFIX) and x not in wanted
        ):
            action = scene.on_host(name, undoing.removal(unwanted))
            title = f"undo {', '.join(unwanted)}"
            yield Step(id=f"undo:{name}", node=name, title=title, reason="the file no longer has it", action=action)
        if faults := components.faults(first, facts):
            action = scene.on_host(
                name, apply_components([item for item in first if item.name in faults]), timeout=1800
            )
            names = ", ".join(x.removeprefix(undoing.PREFIX) for x in faults)
            title, reason = f"set up {names}", "the file asks for it"
            needs = (machine_step(name), f"undo:{name}")
            yield Step(id=f"system:{name}", node=name, title=title, reason=reason, action=action, needs=needs)
        if components.faults(last, facts):
            action = scene.on_host(name, apply_components(last), timeout=1800)
            title = "run os.after_install"
            joined = tuple(f"{kind}:{name}" for kind in ("machine", "system", "found", "join", "ready"))
            yield Step(
                id=f"finish:{name}", node=name, title=title, reason="it has not run there", action=action, needs=joined
            )


def gateway_login(scene: Scene) -> Stage:
    """After the nodes' own, since those go through it."""
    name = scene.record.gateway_name
    wanted = inherit(scene.layout.spec.ssh)
    if not scene.record.gateway or login_of(scene.record.gateway.ssh) == login_of(wanted):
        return ()
    action = ChangeLogin(old := scene.target(name), replace(old, ssh=wanted))
    title = f"move SSH to port {wanted.port}"
    return (Step(id=f"login:{name}", node=name, title=title, reason="ssh changed in the file", action=action),)
