"""The steps by which a node stops being a member: for good, or to join again."""

from collections.abc import Iterator
from dataclasses import dataclass

from kubewright.cluster import quorum
from kubewright.cluster.acting.basic import OnCluster
from kubewright.cluster.acting.departures import LeaveEtcd
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.marks import not_ready
from kubewright.cluster.planning import balancer_steps, components, dns_steps, mesh_steps
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import EtcdMember
from kubewright.engine.steps import Action, Step, in_turn
from kubewright.errors import RefusedError
from kubewright.hosts import balancer
from kubewright.hosts.batch import Batch, apply_components, sh
from kubewright.providers.base import LEARN
from kubewright.spec.nodes import Node

NOT_A_MEMBER = {"joined": False, "membership": "", "retiring": False}


def erasure(scene: Scene, name: str, *, for_good: bool) -> tuple[Action[Workspace] | None, bool]:
    """How a node's data goes, if it has any of ours, and whether its machine goes with it."""
    if for_good and (delete := scene.provider.delete(name, scene.seen.inventory)):
        return delete, True
    facts = scene.seen.facts.get(name)
    if facts and facts.owner and facts.owner.cluster_id == scene.record.id:
        is_balancer = name in scene.record.nodes and scene.record.nodes[name].role == "balancer"
        return scene.on_host(name, (balancer if is_balancer else scene.distribution).erase(for_good=for_good)), False
    return None, False


def deleting_node(name: str) -> Batch:
    # Its static pods would otherwise linger for a minute, and kubeadm finds etcd's members through them.
    pods = sh("kube", "delete", "pods", "-A", "--field-selector", f"spec.nodeName={name}", "--force", "--wait=false")
    return Batch(f"{sh('kube', 'delete', 'node', name, '--ignore-not-found')}\n{pods}")


@dataclass
class Departures:
    """Follows the record and etcd's members through the steps that it plans."""

    scene: Scene
    members: quorum.Members
    has_converged: bool = False  # The machines that stay have been made and mended.

    def member_of(self, name: str) -> EtcdMember | None:
        if name in self.scene.unborn:  # It may get the address of one that has gone.
            return None
        address = self.scene.record.nodes[name].node_addresses[0]
        return next((member for member in self.members if member.address == address), None)

    def admit(self, nodes: list[Node]) -> None:
        for node in nodes:
            self.scene = self.scene.after(self.scene.joining(node))
            if node.is_control_plane:
                address = self.scene.record.nodes[node.name].node_addresses[0]
                self.members += (EtcdMember(node.name, node.name, address, healthy=True),)

    def rerouted_stages(self, nodes: list[Node], reason: str, tag: str) -> Iterator[Stage]:
        """For good, with the other nodes' proxies and routes kept right before and after."""
        routed = self.scene
        self.scene = self.scene.unrouting(nodes)
        yield rerouting(routed, unrouted := self.scene, f"unroute{tag}", "a control plane is about to leave")
        yield from self.stages(nodes, reason, for_good=True)
        yield rerouting(unrouted, self.scene, f"reroute{tag}", "nodes have left")

    def leave_etcd(self, member: EtcdMember, node: str | None, reason: str) -> Step[Workspace]:
        self.members = quorum.without(self.members, member)
        healthy = {member.address for member in self.members if member.healthy and not member.is_learner}
        addresses = {x: self.scene.record.nodes[x.name].node_addresses[0] for x in self.scene.through()}
        through = next((target for target, address in addresses.items() if address in healthy), None)
        if through is None:
            raise RefusedError(f"No other control plane can be reached to remove {quorum.called(member)} from etcd.")
        return Step(
            id=f"leave-etcd:{node or member.address}",
            node=node,
            title="leave etcd" if node else f"remove {quorum.called(member)} from etcd",
            reason=reason,
            destroys=f"the etcd member at {member.address}",
            action=LeaveEtcd(through, addresses[through], member.address),
        )

    def stages(self, nodes: list[Node], reason: str, *, for_good: bool) -> Iterator[Stage]:
        yield dns_steps.withdrawing(self.scene, nodes, reason, for_good=for_good)
        for batch in self.scene.batches(nodes):
            yield balancer_steps.untargeting(self.scene, batch, reason, has_converged=self.has_converged)
            yield tuple(step for node in batch for step in in_turn(list(self._steps(node, reason, for_good=for_good))))

    def _steps(self, node: Node, reason: str, *, for_good: bool) -> Iterator[Step[Workspace]]:
        scene, name = self.scene, node.name
        facts = scene.seen.facts.get(name)
        api = scene.seen.api
        registered = api.nodes.get(name) if api else None
        machine = scene.seen.inventory.find("machine", name)
        reason = (machine and machine.outdated) or reason
        # Pods on a node that is down never confirm that they have ended.
        if facts and facts.joined and not not_ready(registered) and not scene.is_guest:
            yield scene.drain(name, f"drain:{name}", reason)
        if node.is_control_plane and (member := self.member_of(name)):
            yield self.leave_etcd(member, name, reason)
        action, deletes = erasure(scene, name, for_good=for_good)
        if action:
            title = "delete the machine" if deletes else "clean the host"
            destroys = f"the machine {name}, with its pods' local data" if deletes else "its pods and their local data"
            if node.is_balancer:
                destroys = f"{f'the machine {name}, with ' * deletes}the connections through it"
            yield Step(id=f"erase:{name}", node=name, title=title, reason=reason, destroys=destroys, action=action)
        note = Note(nodes={name: None if for_good else NOT_A_MEMBER})
        self.scene = scene.after(note)
        if scene.is_guest or node.is_balancer:
            yield Step(id=f"unlist:{name}", node=name, title="note that it has left", reason=reason, action=note)
            return
        yield Step(
            id=f"unlist:{name}",
            node=name,
            title="remove it from the cluster",
            reason=reason,
            destroys=f"the Node object {name}",
            action=OnCluster(scene.through(avoid=name), deleting_node(name), note),
        )


def introducing(scene: Scene, leaving: list[Node]) -> Iterator[Step[Workspace]]:
    """Until a node has left, its pods have to reach those on the nodes that come."""
    for node in leaving:
        facts = scene.seen.facts[node.name]
        machine = components.Machine.of(facts, scene.record.nodes[node.name].node_addresses[0])
        wanted = components.network(scene.layout, node, machine, scene.distribution)
        if facts.joined and (faults := components.faults(wanted, facts)):
            action = scene.on_host(node.name, apply_components([item for item in wanted if item.name in faults]))
            title = f"reload {', '.join(faults)}"
            reason = "other nodes come before it leaves"
            name = node.name
            yield Step(id=f"configure:{name}", node=name, title=title, reason=reason, action=action, needs=(LEARN,))


def rerouting(before: Scene, after: Scene, tag: str, reason: str) -> Stage:
    """Reloads proxies and routes that differ between the two. No pod or node restarts."""
    steps: list[Step[Workspace]] = []
    if (retarget := after.provider.retarget(after.layout.routed)) != before.provider.retarget(
        before.layout.routed
    ) and retarget:
        steps.append(Step(id=f"{tag}:balancer", title="update the API balancer", reason=reason, action=retarget))
    for node in after.nodes:
        old, new = (components.network(x.layout, node, x.machines[node.name], x.distribution) for x in (before, after))
        if changed := [component for component in new if component not in old]:
            title = f"reload {', '.join(component.name for component in changed)}"
            action = after.on_host(node.name, apply_components(changed))
            steps.append(Step(id=f"{tag}:{node.name}", node=node.name, title=title, reason=reason, action=action))
    return (*steps, *mesh_steps.pruning(before, after, tag, reason))
