"""The steps on hosts and inside the cluster."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from kubewright.cluster import components
from kubewright.cluster.actions import MarkNode, OnCluster, OnHost
from kubewright.cluster.components import Machine
from kubewright.cluster.marks import Marks, describe, not_ready
from kubewright.cluster.observation import Observation
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import Distribution, Layout
from kubewright.engine.steps import Step
from kubewright.hosts.batch import Batch, Component, apply_components, sh
from kubewright.hosts.facts import Owner
from kubewright.hosts.ssh import Target
from kubewright.providers.base import machine_step, owner_labels
from kubewright.spec.nodes import Node

Steps = Iterator[Step[Workspace]]


@dataclass(frozen=True)
class NodeSteps:
    """Its steps may name steps that the plan turns out not to have."""

    layout: Layout
    seen: Observation
    nodes: list[Node]
    machines: Mapping[str, Machine]
    distribution: Distribution
    made_by_us: bool

    def steps(self) -> Steps:
        on_hosts = [step for node in self.nodes for step in self._host_steps(node)]
        yield from on_hosts
        # With no view of the API, the control planes have to be mended before anything is asked of it.
        control_planes = {node.name for node in self.nodes if node.is_control_plane}
        api_up = tuple(step.id for step in on_hosts if step.node in control_planes and self.seen.api is None)
        in_cluster = [
            *self._parts(),
            *(step for node in self.nodes for step in self._cluster_steps(node)),
            *self._dns(),
        ]
        founders = tuple(f"found:{name}" for name in sorted(control_planes))
        for step in in_cluster:
            yield replace(step, needs=(*step.needs, *founders), after=(*step.after, *api_up))

    def _host_steps(self, node: Node) -> Steps:
        name, machine, release = node.name, self.machines[node.name], self.layout.record.release
        title = f"install Kubernetes {release.kubernetes} and containerd {release.containerd}"
        yield from self._components("install", node, components.software(self.layout, node, machine), title)
        yield from self._components(
            "configure", node, components.services(self.layout, node, machine, self.distribution)
        )
        if node.is_control_plane and self._must_found(node):
            reason = "the cluster has not formed yet"
            yield Step(
                id=f"rehearse:{name}",
                node=name,
                title="check the settings and fetch the images",
                reason=reason,
                action=self._on_host(node, self.distribution.rehearse(self.layout, node), timeout=1800),
                needs=_prepared(name),
            )
            # etcd answers only once a majority runs, so none starts before all can.
            yield Step(
                id=f"found:{name}",
                node=name,
                title="start the control plane",
                reason=reason,
                action=self._on_host(node, self.distribution.found(self.layout, node), joins=True),
                needs=tuple(
                    step
                    for peer in self.layout.record.control_planes
                    for step in (*_prepared(peer), f"rehearse:{peer}")
                ),
            )

    def _must_found(self, node: Node) -> bool:
        facts = self.seen.facts.get(node.name)
        is_current = facts is not None and facts.joined == self.distribution.membership(self.layout, node)
        return not self.layout.record.established and not is_current

    def _components(self, kind: str, node: Node, wanted: list[Component], title: str = "") -> Steps:
        facts = self.seen.facts.get(node.name)
        faults = components.faults(wanted, facts)
        if not faults:
            return
        reason = "; ".join(f"{name} {fault}" for name, fault in faults.items())
        if set(faults.values()) == {"is missing"} and len(faults) == len(wanted):
            is_stopped = facts is None and self.seen.inventory.find("machine", node.name)
            reason = "they could not be checked while it was stopped" if is_stopped else "it is a new node"
        needed = [component for component in wanted if component.name in faults]
        waits = 2 * self.layout.spec.kubernetes.install.package_wait
        yield Step(
            id=f"{kind}:{node.name}",
            node=node.name,
            title=title if "programs" in faults else f"set up {', '.join(faults)}",
            reason=reason,
            action=self._on_host(node, apply_components(needed), timeout=1800 + waits if kind == "install" else 600),
            needs=tuple(
                step for step in _prepared(node.name) if step not in (f"{kind}:{node.name}", f"configure:{node.name}")
            ),
        )

    def _parts(self) -> Steps:
        api, established = self.seen.api, self.layout.record.established
        for part in self.distribution.parts(self.layout):
            if established and (api is None or part.objects <= api.objects):
                continue
            is_first = part.name == "settings"
            # DNS waits for the nodes, so that its two pods are spread over them.
            nodes = tuple(f"ready:{node.name}" for node in self.nodes) if part.name == "dns" else ()
            yield Step(
                id=f"part:{part.name}",
                title=part.title,
                reason="it is missing",
                action=OnCluster(self._through(), part.batch, establishes=is_first),
                needs=("record",) if is_first else ("part:settings",),
                after=nodes,
            )

    def _cluster_steps(self, node: Node) -> Steps:
        name, record, api = node.name, self.layout.record, self.seen.api
        registered = api.nodes.get(name) if api else None
        if not node.is_control_plane and not record.nodes[name].joined:
            if registered:
                yield Step(
                    id=f"clear:{name}",
                    node=name,
                    title="remove its old entry from the cluster",
                    reason="the machine is new or was reinstalled",
                    destroys=f"the Node object {name}, and with it the record of its pods",
                    action=OnCluster(self._through(), Batch(sh("kube", "delete", "node", name, "--ignore-not-found"))),
                    needs=_prepared(name),
                )
            registered = None
            yield Step(
                id=f"join:{name}",
                node=name,
                title="join the cluster",
                reason="it is not a member",
                action=self._on_host(node, self.distribution.join(self.layout, node), joins=True),
                needs=(*_prepared(name), f"clear:{name}", "part:settings"),
            )
        elif api and registered is None and record.established:
            yield Step(
                id=f"join:{name}",
                node=name,
                title="restart the kubelet, so that it registers again",
                reason="its Node object was deleted",
                action=self._on_host(node, Batch("start_unit kubelet")),
                needs=_prepared(name),
            )
        joined = (*_prepared(name), f"join:{name}", "part:settings")
        marks = Marks(node.labels | owner_labels(record, name), node.annotations, node.taints)
        patch = marks.patch(registered) if registered else None
        if patch or not registered:
            yield Step(
                id=f"mark:{name}",
                node=name,
                title="set labels, annotations and taints",
                reason=describe(patch) if patch else "they follow the file",
                action=MarkNode(self._through(), name, marks),
                needs=joined,
            )
        facts = self.seen.facts.get(name)
        is_disturbed = facts is None or any(state != "working" for _, state in facts.components.values())
        is_unwell = facts and node.is_control_plane and self.distribution.api_complaint(facts.sections)
        if (complaint := not_ready(registered)) or is_disturbed or is_unwell:
            # A control plane is asked about itself, which proves its own API server too.
            through = (self._target(node),) if node.is_control_plane else self._through()
            yield Step(
                id=f"ready:{name}",
                node=name,
                title="wait until it is ready",
                reason=complaint if registered and complaint else "it has to take pods",
                action=OnCluster(through, Batch(self.distribution.wait_for_node(self.layout, node))),
                needs=(*joined, "part:kube-proxy", "part:flannel"),
            )

    def _dns(self) -> Steps:
        has_dns = any(part.name == "dns" for part in self.distribution.parts(self.layout))
        if has_dns and not (self.seen.api and self.seen.api.dns_replicas):
            yield Step(
                id="dns-ready",
                title="wait until cluster DNS answers",
                reason="workloads need it",
                action=OnCluster(self._through(), Batch(self.distribution.wait_for_dns())),
                needs=("part:dns", "part:kube-proxy", "part:flannel"),
            )

    def _target(self, node: Node) -> Target:
        return Target(node.name, self.layout.record.nodes[node.name].address, node.ssh, self.made_by_us)

    def _through(self) -> tuple[Target, ...]:
        """The control planes, those whose API server is ready first."""

        def is_doubtful(node: Node) -> bool:
            facts = self.seen.facts.get(node.name)
            return facts is None or self.distribution.api_complaint(facts.sections) is not None

        return tuple(map(self._target, sorted((node for node in self.nodes if node.is_control_plane), key=is_doubtful)))

    def _on_host(self, node: Node, batch: Batch, *, timeout: float = 600, joins: bool = False) -> OnHost:
        record = self.layout.record
        return OnHost(self._target(node), Owner(record.id, record.name, node.name), batch, timeout, joins)


def _prepared(node: str) -> tuple[str, ...]:
    return ("record", machine_step(node), f"install:{node}", f"configure:{node}")
