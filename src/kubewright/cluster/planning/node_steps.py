"""The steps that make machines members, and mend those that are. None of them restarts a healthy node."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kubewright.backups import timer
from kubewright.cluster.acting import backups
from kubewright.cluster.acting.basic import OnCluster
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.marks import describe, not_ready
from kubewright.cluster.planning import components
from kubewright.cluster.planning.leaving_steps import deleting_node
from kubewright.cluster.planning.rolling_steps import with_old_settings
from kubewright.cluster.planning.roster import from_record
from kubewright.cluster.planning.scene import Scene
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import Part
from kubewright.engine.steps import Action, Step
from kubewright.hosts.batch import Batch, Component, apply_components, sh
from kubewright.providers.base import ID_LABEL, NODE_LABEL, machine_step
from kubewright.spec.nodes import Node

Steps = Iterator[Step[Workspace]]


def _prepared(node: str) -> tuple[str, ...]:
    return (machine_step(node), f"install:{node}", f"configure:{node}", f"images:{node}")


def _step(kind: str, node: Node, title: str, reason: str, action: Action[Workspace], *needs: str) -> Step[Workspace]:
    return Step(id=f"{kind}:{node.name}", node=node.name, title=title, reason=reason, action=action, needs=needs)


@dataclass(frozen=True)
class NodeSteps:
    """Its steps may name steps that the plan turns out not to have."""

    scene: Scene

    @property
    def _planes(self) -> list[Node]:
        return [node for node in self.scene.nodes if node.is_control_plane]

    @functools.cached_property
    def _awaiting_settings(self) -> set[str]:
        return (
            {node.name for node in with_old_settings(self.scene)}
            if (self.scene.seen.etcd or self.scene.is_guest) and not self._founders
            else set()
        )

    @property
    def _founders(self) -> list[Node]:
        """Those that start a new cluster; or the one that a restore begins with."""
        scene = self.scene
        if scene.record.established and not scene.intent.restores:
            return []
        return self._planes if scene.distribution.founds_together and not scene.intent.restores else self._planes[:1]

    def steps(self) -> Steps:
        nodes, founders = self.scene.kubernetes_nodes, self._founders
        on_hosts = [*(step for node in self.scene.nodes for step in self._host_steps(node)), *self._founding(founders)]
        yield from on_hosts
        # With no view of the API, the control planes have to be mended before anything is asked of it.
        mending = (name for node in self._planes for name in _prepared(node.name))
        after = tuple(mending) if self.scene.seen.api is None else ()
        found = tuple(f"found:{node.name}" for node in founders)
        joins = self._joins([node for node in nodes if node not in founders])
        for step in (*self._parts(), *joins, *(step for node in nodes for step in self._settling(node)), *self._dns()):
            yield replace(step, needs=(*step.needs, *found), after=(*step.after, *after))

    def _host_steps(self, node: Node) -> Steps:
        scene, machine, release = self.scene, self.scene.machines[node.name], self.scene.record.release
        software = components.software(scene.layout, node, machine, scene.distribution)
        yield from self._components("install", node, software, f"install {scene.distribution.describe(release)}")
        services = components.services(scene.layout, node, machine, scene.distribution)
        yield from self._components("configure", node, services)
        facts = scene.seen.members.get(node.name)
        if facts and timer.NAME in facts.components and all(item.name != timer.NAME for item in services):
            action = scene.on_host(node.name, timer.removal())
            yield _step("unschedule", node, "stop scheduled backups", "the file has no backups.schedule", action)

    def _components(self, kind: str, node: Node, wanted: list[Component], title: str = "") -> Steps:
        scene = self.scene
        facts = self.scene.seen.facts.get(node.name)
        faults = components.faults(wanted, facts)
        is_member = scene.record.nodes[node.name].joined
        if is_member:
            # What would restart a member, or change its version, waits for its turn in a later stage.
            broken = [name for name, (_, state) in facts.components.items() if state != "working"] if facts else []
            later = [x.name for x in wanted if kind == "install" or (x.disrupts and x.name not in broken)]
            if scene.follows_controller and kind == "install":
                later = ["kubernetes"]  # No upgrade of kubewright's will bring the tools that go with it.
            waits = [name for name in later if facts is None or faults.get(name) == components.NEW_SETTINGS]
            faults = {name: fault for name, fault in faults.items() if name not in waits}
        else:
            # A wipe earlier in the plan takes these away. One that is still there is left alone on the host.
            faults |= {x.name: "is missing" for x in wanted if x.disrupts and x.name not in faults}
        if not faults:
            return
        reason = "; ".join(f"{name} {fault}" for name, fault in faults.items())
        if not (is_member and facts):
            reason = "they could not be checked while it was stopped" if is_member else "it is to join"
        batch = apply_components([component for component in wanted if component.name in faults])
        timeout = 1800 + 2 * scene.layout.spec.kubernetes.install.package_wait
        earlier = _prepared(node.name)[: 1 if kind == "install" else 2]
        title = title if "kubernetes" in faults else f"set up {', '.join(faults)}"
        yield _step(kind, node, title, reason, scene.on_host(node.name, batch, timeout=timeout), *earlier)

    def _rehearsal(self, node: Node, reason: str) -> Step[Workspace]:
        action = self.scene.on_host(node.name, self.scene.distribution.rehearse(self.scene.layout, node), timeout=1800)
        return _step("rehearse", node, "check the settings and fetch the images", reason, action, *_prepared(node.name))

    def _founding(self, founders: list[Node]) -> Steps:
        scene, backup, restores = self.scene, self.scene.intent.restore, self.scene.intent.restores
        source = backup.name if backup else "the survivor's data"
        reason = f"it restores {source}" if restores else "the cluster has not formed yet"
        # etcd answers only once a majority runs, so none starts before all can.
        all_can = [
            x for peer in founders for x in (*_prepared(peer.name), f"rehearse:{peer.name}", f"send:{peer.name}")
        ]
        for node in founders:
            if scene.record.nodes[node.name].membership == scene.distribution.membership(scene.layout, node):
                continue
            yield self._rehearsal(node, reason)
            if restores:
                send = backups.SendSnapshot(scene.target(node.name))
                yield _step("send", node, "receive the snapshot", reason, send, *_prepared(node.name))
            batch = scene.distribution.found(scene.layout, node, snapshot=backups.ON_HOST if restores else None)
            yield _step(
                "found",
                node,
                "start the control plane",
                reason,
                scene.on_host(node.name, batch, scene.joining(node)),
                *all_can,
            )

    @functools.cached_property
    def _all_parts(self) -> list[Part]:
        """They are written in the name of a control plane that is registered by then, though it may be leaving."""
        if self.scene.is_guest:
            return []
        scene = self.scene
        name = self.scene.through()[0].name
        node = next((node for node in self._planes if node.name == name), None) or from_record(
            name, scene.record.nodes[name]
        )
        return list(scene.distribution.parts(scene.layout, node))

    def _parts(self) -> Steps:
        scene, api, record = self.scene, self.scene.seen.api, self.scene.record
        for part in self._all_parts:
            is_missing = bool(self._founders) or bool(api and not part.objects <= api.objects)
            is_first = part.name == "settings"
            # A joining control plane takes the names for its certificate from the published settings.
            has_newcomer = is_first and not all(record.nodes[node.name].joined for node in self._planes)
            is_behind = is_first and api and api.version != record.release.kubernetes
            if not (is_missing or has_newcomer or is_behind) and record.published.get(part.name) == part.settings:
                continue
            note = Note(published={part.name: part.settings}, cluster={"established": True} if is_first else {})
            yield Step(
                id=f"part:{part.name}",
                title=part.title,
                reason="it is missing" if is_missing else "its settings changed",
                action=OnCluster(scene.through(), part.batch, note, Note(published={part.name: "pending"})),
                needs=() if is_first else ("part:settings",),
                # DNS waits for the nodes, so that its two pods are spread over them and find kube-proxy there.
                after=tuple(f"ready:{node.name}" for node in scene.nodes) if part.name == "dns" else (),
            )

    def _joins(self, nodes: list[Node]) -> Steps:
        scene, api = self.scene, self.scene.seen.api
        members = [node for node in self._planes if scene.record.nodes[node.name].joined or node not in nodes]
        # etcd takes one new member at a time, and only while all the others are well.
        turn = [f"ready:{node.name}" for node in members]
        # Every proxy knows a control plane before it joins, so that none depends on the old ones alone.
        routed = ("balancer", *(f"configure:{node.name}" for node in scene.kubernetes_nodes))
        if scene.intent.restores:
            strangers = f"{ID_LABEL}={scene.record.id},{NODE_LABEL} notin ({','.join(scene.record.nodes)})"
            action: Action[Workspace] = OnCluster(
                scene.through(), Batch(sh("kube", "delete", "nodes", "-l", strangers))
            )
            title, reason = "remove nodes that have left since the backup", "the snapshot may have them"
            yield Step(id="unlist", title=title, reason=reason, action=action, needs=("part:settings",))
        for node in nodes:
            name = node.name
            needs = [*_prepared(node.name), "part:settings"]
            if scene.record.nodes[name].joined:
                if scene.intent.restores or (api and name not in api.nodes):
                    action = scene.on_host(name, scene.distribution.register(node))
                    yield _step("register", node, "restart the kubelet", "it has to register again", action, *needs)
                continue
            for problem in scene.distribution.join_problems(scene.layout, node):
                raise problem
            if scene.intent.restores:
                clear = OnCluster(scene.through(), deleting_node(name))
                yield _step("unlist", node, "remove its old entry", "the snapshot may have one", clear, "part:settings")
            if node.is_control_plane:
                yield self._rehearsal(node, "it is not a member")
                needs, turn = [*needs, f"rehearse:{name}", *turn], [f"join:{name}"]
            title = "join etcd as a learner, then the control plane" if node.is_control_plane else "join the cluster"
            action = scene.on_host(name, scene.distribution.join(scene.layout, node), scene.joining(node))
            step = _step("join", node, title, "it is not a member", action, *needs, f"unlist:{name}")
            yield replace(step, after=routed * node.is_control_plane)

    def _settling(self, node: Node) -> Steps:
        scene, name, api = self.scene, node.name, self.scene.seen.api
        registered = api.nodes.get(name) if api and scene.record.nodes[name].joined else None
        joined = (*_prepared(name), f"join:{name}", f"register:{name}", "part:settings")
        mark = scene.marks(node)
        patch = mark.marks.patch(registered) if registered else None
        if (patch or not registered) and not scene.is_guest:
            reason = describe(patch) if patch else "they follow the file"
            yield _step("mark", node, "set labels, annotations and taints", reason, mark, *joined)
        facts = scene.seen.facts.get(name)
        is_disturbed = facts is None or any(state != "working" for _, state in facts.components.values())
        is_unwell = facts and node.is_control_plane and scene.distribution.api_complaint(facts.sections)
        # Its new settings may be the cure, so it is not waited for until it has them.
        if facts and name in self._awaiting_settings:
            return
        if (complaint := not_ready(registered)) or is_disturbed or is_unwell:
            reason = complaint if registered and complaint else "it has to take pods"
            needs = (*joined, "part:kube-proxy", "part:flannel")
            yield _step("ready", node, "wait until it is ready", reason, scene.ready(node), *needs)

    def _dns(self) -> Steps:
        scene = self.scene
        if self._awaiting_settings:
            return
        if not (scene.seen.api and scene.seen.api.dns_replicas) and any(x.name == "dns" for x in self._all_parts):
            yield Step(
                id="dns-ready",
                title="wait until cluster DNS answers",
                reason="workloads need it",
                action=OnCluster(scene.through(), Batch(scene.distribution.wait_for_dns())),
                needs=("part:dns", "part:kube-proxy", "part:flannel"),
                after=tuple(f"mark:{node.name}" for node in scene.nodes),
            )
