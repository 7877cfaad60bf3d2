"""What all parts of the planner share, and how they reach hosts and the cluster."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from kubewright.airgap.contents import Contents
from kubewright.cluster.acting.basic import MarkNode, OnCluster, OnHost
from kubewright.cluster.acting.departures import Drain
from kubewright.cluster.acting.learning import Learnt
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.intent import Intent
from kubewright.cluster.marks import NO_BALANCERS, Marks
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.components import Machine
from kubewright.cluster.reaching import target_of
from kubewright.cluster.workspace import Workspace
from kubewright.distros.base import Distribution, Layout
from kubewright.engine.steps import Step
from kubewright.hosts import balancer
from kubewright.hosts.batch import Batch
from kubewright.hosts.facts import Owner
from kubewright.hosts.ssh import Target
from kubewright.providers.base import PROVIDER_LABEL, Provider, owner_labels
from kubewright.spec.catalogue.cloud import CLOUDS_WITH_CONTROLLERS
from kubewright.spec.managed.aks_keys import NO_ZONE
from kubewright.spec.nodes import CONTROL_PLANE_TAINT, Node
from kubewright.spec.rke2_keys import Rke2
from kubewright.store.records import ClusterRecord

Stage = tuple[Step[Workspace], ...]
_NOTHING = Note()


@dataclass(frozen=True, kw_only=True)
class Scene:
    layout: Layout  # Its record is as the steps before will have left it.
    seen: Observation
    nodes: list[Node]  # Those that stay and can be served.
    machines: Mapping[str, Machine]
    provider: Provider
    distribution: Distribution
    intent: Intent
    bundle: Contents | None = None
    unborn: frozenset[str] = frozenset()  # Machines whose addresses a cloud has yet to choose.
    replan: Callable[[Learnt], Iterable[Step[Workspace]]] = lambda learnt: ()

    @property
    def record(self) -> ClusterRecord:
        return self.layout.record

    @property
    def kubernetes_nodes(self) -> list[Node]:
        return [node for node in self.nodes if not node.is_balancer]

    @property
    def follows_controller(self) -> bool:
        """Whether a controller brought the present version. It leaves the hosts' notes as they were."""
        return self.record.followed_version == self.record.release.kubernetes

    @property
    def is_guest(self) -> bool:
        """In another's cluster nothing is drained, marked or deleted: there is only each kubelet's login."""
        return self.layout.spec.kubernetes.is_guest

    def after(self, note: Note) -> "Scene":
        return replace(self, layout=replace(self.layout, record=note.applied_to(self.record)))

    def unrouting(self, nodes: list[Node]) -> "Scene":
        """No proxy leads to these, nor to a control plane or a front of the API whose turn has not come."""
        present = {node.name for node in self.nodes}
        absent = (self.record.control_planes.keys() | self.record.api_fronts.keys()) - present
        waiting = {name for name in absent if not self.record.nodes[name].joined}
        names = frozenset(node.name for node in nodes if node.is_control_plane) | waiting
        return replace(self, layout=replace(self.layout, unrouted=names))

    def target(self, name: str) -> Target:
        return target_of(self.record, name)

    def through(self, avoid: str | None = None) -> tuple[Target, ...]:
        """The control planes to ask, best first: members, those that stay, those whose API server is ready."""
        staying = {node.name for node in self.nodes}

        def rank(name: str) -> tuple[bool, ...]:
            facts = self.seen.facts.get(name)
            is_unwell = facts is None or self.distribution.api_complaint(facts.sections) is not None
            return (not self.record.nodes[name].membership, name == avoid, name not in staying, is_unwell)

        names = [name for name in self.record.control_planes if name in staying or name in self.seen.facts]
        return tuple(map(self.target, sorted(names, key=rank)))

    def on_host(self, name: str, batch: Batch, note: Note = _NOTHING, timeout: float = 900) -> OnHost:
        if (kubernetes := self.layout.spec.kubernetes).distribution == "rke2":
            # An upgrade that fails starts the new release, the old one, and the new one again.
            timeout += 3 * (kubernetes.rke2 or Rke2()).start_timeout
        return OnHost(self.target(name), Owner(self.record.id, self.record.name, name), batch, timeout, note)

    def joining(self, node: Node) -> Note:
        membership = balancer.MEMBERSHIP if node.is_balancer else self.distribution.membership(self.layout, node)
        cluster = {"established": True} if self.is_guest else {}
        return Note(nodes={node.name: {"joined": True, "membership": membership}}, cluster=cluster)

    def marks(self, node: Node) -> MarkNode:
        # kubeadm keeps the cloud's balancers away from every control plane, also from one that runs their pods.
        serves = node.is_control_plane and CONTROL_PLANE_TAINT not in node.taints
        unwanted = (NO_BALANCERS,) * bool(serves and self.layout.wiring.cloud_controller)
        labels = self._whereabouts(node) | node.labels | owner_labels(self.record, node.name)
        marks = Marks(labels, node.annotations, node.taints, unwanted)
        return MarkNode(self.through(), node.name, marks)

    def _whereabouts(self, node: Node) -> dict[str, str]:
        """A cloud's controller has its own words for these. A site of the user's is one region with one zone."""
        provider = self.layout.spec.providers.get(node.provider)
        location = self.record.nodes[node.name].site.get("location")
        if provider is None:
            return {}
        if not self.record.mesh and (provider.type in CLOUDS_WITH_CONTROLLERS or not provider.is_cloud):
            return {}
        region = (location if provider.type == "hetzner" else provider.region) or node.provider
        location = None if location == NO_ZONE else location
        zone = f"{region}-{location}" if location and location.isdecimal() else location or region
        where = {"topology.kubernetes.io/region": region, "topology.kubernetes.io/zone": zone}
        return {PROVIDER_LABEL: node.provider, f"{PROVIDER_LABEL}-type": provider.type} | where

    def ready(self, node: Node, *, upgraded: bool = False) -> OnCluster:
        # A control plane is asked about itself, which proves its own API server too.
        through = (self.target(node.name),) if node.is_control_plane or self.is_guest else self.through()
        return OnCluster(through, Batch(self.distribution.wait_for_node(self.layout, node, upgraded=upgraded)))

    def drain(self, name: str, step_id: str, reason: str) -> Step[Workspace]:
        force = "disruption" in self.intent.allow
        title = "drain it, overriding disruption budgets" if force else "drain it within its disruption budgets"
        action = Drain(self.through(avoid=name), name, self.layout.spec.kubernetes.drain_timeout, force)
        return Step(id=step_id, node=name, title=title, reason=reason, action=action)

    def batches(self, nodes: list[Node]) -> list[list[Node]]:
        """Control planes one by one, then each pool's workers as many at a time as it allows."""
        batches: list[list[Node]] = []
        for node in sorted(nodes, key=lambda node: (node.role, node.pool)):
            pool = self.layout.spec.pools.get(node.pool)
            room = pool.max_unavailable if pool and not node.is_control_plane else 1
            if (
                batches
                and (last := batches[-1])[0].pool == node.pool
                and last[0].role == node.role
                and len(last) < room
            ):
                last.append(node)
            else:
                batches.append([node])
        return batches
