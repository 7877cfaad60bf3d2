"""Renews certificates that are near their end, or past it. It comes first, because little works without them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import get_args

from kubewright.cluster.acting.basic import OnCluster
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.quorum import ailing
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import Certificate, Holder
from kubewright.engine.steps import Step
from kubewright.hosts.batch import Batch


def _due(scene: Scene, name: str, *holders: str) -> list[Certificate]:
    facts = scene.seen.members.get(name)
    held = scene.distribution.read_certificates(scene.layout.spec, facts.sections) if facts and facts.joined else ()
    return sorted((x for x in held if x.holder in holders and x.due <= scene.seen.time), key=lambda x: x.expires)


def expiry_warnings(held: Mapping[str, Sequence[Certificate]], now: datetime) -> Iterator[str]:
    due = {name: sorted((x for x in own if x.due <= now), key=lambda x: x.expires) for name, own in held.items()}
    for name, own in due.items():
        if first := next((x for x in own if x.holder != "authority"), None):
            yield f"On {name}, {first.describe(now)}. apply renews it."
    if first := next((x for own in due.values() for x in own if x.holder == "authority"), None):
        yield f"The authority {first.describe(now)}. This release cannot renew it."


def warnings(scene: Scene) -> Iterator[str]:
    return expiry_warnings(
        {node.name: _due(scene, node.name, *get_args(Holder)) for node in scene.nodes}, scene.seen.time
    )


def in_turns(scene: Scene) -> Iterator[Stage]:
    """For a cluster that answers, and goes on answering."""
    staying = {node.name for node in scene.nodes if not scene.record.nodes[node.name].retiring}
    # With one member out already, restarting another could cost the majority. The warning stays until it is back.
    is_safe = not (scene.distribution.renewal_restarts_etcd and ailing(scene.seen.etcd or ()))
    for step in (step for step in control_planes(scene) if step.node in staying and is_safe):
        wait = OnCluster((scene.target(name := str(step.node)),), Batch("true"))
        yield (step,)
        yield (
            Step(id=f"renewed:{name}", node=name, title="wait for its API server", reason="it restarts", action=wait),
        )
    steps = {step.node: step for step in kubelets(scene) if step.node in staying}
    for batch in scene.batches([node for node in scene.nodes if node.name in steps]):
        yield tuple(steps[node.name] for node in batch)


def control_planes(scene: Scene) -> Iterator[Step[Workspace]]:
    """Also those that are leaving, since etcd may need them to come back."""
    for name in scene.record.control_planes:
        if due := _due(scene, name, "control-plane"):
            action = scene.on_host(name, scene.distribution.renew_control_plane(name))
            title = "renew the control plane's certificates, and restart it"
            reason = due[0].describe(scene.seen.time)
            yield Step(id=f"renew:{name}", node=name, title=title, reason=reason, action=action)


def kubelets(scene: Scene) -> Iterator[Step[Workspace]]:
    for name in (node.name for node in scene.nodes):
        if due := _due(scene, name, "kubelet-serving", "kubelet-client"):
            action = scene.on_host(name, scene.distribution.renew_kubelet(scene.layout, due))
            title = "renew the kubelet's certificates, and restart it"
            reason = due[0].describe(scene.seen.time)
            yield Step(id=f"renew-kubelet:{name}", node=name, title=title, reason=reason, action=action)
