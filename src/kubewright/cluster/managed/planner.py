"""Plans a managed cluster from what was seen. It looks at nothing itself."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from kubewright.cluster.managed.cloud import Cloud
from kubewright.cluster.managed.draining import Drain, Reopen
from kubewright.cluster.managed.removal import Stage, deletions
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step
from kubewright.providers.managed import CONTROL_PLANE, NETWORK, Design, Group, Wishes, pool_part
from kubewright.spec.nodes import size_of
from kubewright.store.records import ManagedRecord
from kubewright.tofu import steps
from kubewright.tofu.config import Part
from kubewright.tofu.engine import Order, Preview, unplanned

_STILLBORN = "it failed as it was made"


def recreation_causes(design: Design, preview: Preview) -> list[str]:
    """Why the cluster cannot stay. It refuses any other replacement, since each has a way that keeps the old."""
    blocks = design.config.blocks
    fatal = [x for x in preview.replaced if x == design.control_plane or blocks[x].part.id == NETWORK]
    if preview.replaced and not (fatal or design.outgrown):
        raise unplanned(preview, preview.replaced)
    causes = (f"{', '.join(preview.arguments.get(x, ())) or 'a setting'} of {x} cannot change" for x in fatal)
    return [*design.outgrown, *causes]


def doomed_with_cluster(cloud: Cloud, design: Design, preview: Preview) -> set[str]:
    """The zone, the address and the identities outlive it."""
    known = cloud.engine.addresses()
    blocks = design.config.blocks
    unwanted = {*preview.replaced, *(known - blocks.keys())}
    tiers = {"cluster"} | ({cloud.kind(address).tier for address in unwanted} & {"network"})
    return {address for address in known if address in unwanted or cloud.kind(address).tier in tiers}


@dataclass(frozen=True, kw_only=True)
class Planner:
    cloud: Cloud
    wishes: Wishes
    design: Design
    preview: Preview
    managed: ManagedRecord

    @property
    def old_groups(self) -> list[Group]:
        wanted = {group.name for group in self.design.groups.values()}
        return sorted((x for x in self.wishes.sight.groups if x.name not in wanted), key=lambda x: x.name)

    @property
    def kept_groups(self) -> list[Group]:
        others = (*self.old_groups, *self.stillborn_groups)
        return [group for group in self.wishes.sight.groups if group not in others]

    @property
    def stillborn_groups(self) -> list[Group]:
        wanted = {group.name for group in self.design.groups.values()} - {*self.managed.groups}
        return [group for group in self.wishes.sight.groups if group.failure and group.name in wanted]

    def building(self, *, drains: bool) -> list[Stage]:
        """The control plane, then the pools, then what runs on them."""
        actions = {**self.preview.actions, **{group.address: "create" for group in self.stillborn_groups}}
        preview = replace(self.preview, actions=actions, imports=frozenset())
        planned = {x.id: self._explained(x) for x in steps.changing(self.cloud.engine, preview, self.design.groups)}
        if (plane := self.wishes.sight.control_plane) is None:
            return [list(planned.values())]  # OpenTofu orders them within one run.
        if self.wishes.upgrades_control_plane:
            changes = planned.get(CONTROL_PLANE.id)
            address = self.design.control_plane
            planned[CONTROL_PLANE.id] = self._upgrade(CONTROL_PLANE, address, plane.version, changes)
        upgrades = []
        for group in sorted(self.kept_groups, key=lambda group: group.pool):
            if group.pool in self.wishes.upgrades_pools:
                part = pool_part(group.pool)
                upgrades.append([self._upgrade(part, group.address, group.version, planned.pop(part.id, None))])
        last = [planned.pop(name) for name in sorted(self.design.after_pools & planned.keys())]
        # Some of its nodes may have come up all the same, and taken pods.
        emptied = [self._drain(group, None, _STILLBORN) for group in self.stillborn_groups if drains]
        cleared = [self._deletion(group, {group.address}, _STILLBORN) for group in self.stillborn_groups]
        shared, pools = ([x for x in planned.values() if bool(x.node) == has_node] for has_node in (False, True))
        return [emptied, cleared, shared, pools, *upgrades, last]

    def _explained(self, step: Step[object]) -> Step[Workspace]:
        old = next((group for group in self.old_groups if group.pool == step.node), None)
        if old is None or self.design.groups[old.pool].address not in self.preview.actions:
            return step
        title = f"create the pool {self.design.groups[old.pool].name}"
        return replace(step, title=title, reason=f"{old.name} cannot take the new settings")

    def _upgrade(
        self, part: Part, address: str, present: str, other_changes: Step[Workspace] | None
    ) -> Step[Workspace]:
        """A pool's new version may be the control plane's, which the preview could not know."""
        order = other_changes.action if other_changes else None
        keeps = {address, *(order.keeps if isinstance(order, Order) else ())}
        return Step(
            id=part.id,
            node=part.node,
            title=f"upgrade {part.noun if part.node else 'the control plane'} to {self.wishes.version}",
            reason=f"it has {present}",
            diff=other_changes.diff if other_changes else (),
            action=Order(self.cloud.engine, self.design.config, keeps=frozenset(keeps)),
        )

    def reopening(self) -> Iterator[Step[Workspace]]:
        for group in (group for group in self.kept_groups if group.name in self.managed.draining):
            yield Step(
                id=f"reopen:{group.name}",
                node=group.pool,
                title=f"reopen the nodes of {group.name}",
                reason="a drain closed them, and they are to stay",
                action=Reopen(self.cloud.service.group_label, group.name),
            )

    def retiring(self, *, drains: bool) -> Iterator[Stage]:
        """One old group after the other, each once its successor is ready."""
        for group in self.old_groups:
            successor = self.design.groups.get(group.pool)
            reason = f"{successor.name} takes its place" if successor else "the file no longer has it"
            yield [self._drain(group, successor, reason)] * drains
            yield [self._deletion(group, self._belongings(group), reason)]

    def _drain(self, group: Group, successor: Group | None, reason: str) -> Step[Workspace]:
        spec = self.wishes.spec
        action = Drain(
            label=self.cloud.service.group_label,
            group=group.name,
            successor=successor.name if successor else None,
            least=size_of(spec.pools[group.pool]) if successor else 0,
            at_once=pool.max_unavailable if (pool := spec.pools.get(group.pool)) else 1,
            seconds=spec.kubernetes.drain_timeout,
        )
        title = f"drain the nodes of {group.name}"
        return Step(id=f"drain:{group.name}", node=group.pool, title=title, reason=reason, action=action)

    def leftovers(self) -> list[Step[Workspace]]:
        """Last, because an old group needs its role and its subnets for as long as it has a node."""
        taken = {address for group in self.old_groups for address in self._belongings(group)}
        unwanted = self.cloud.engine.addresses() - self.design.config.blocks.keys() - taken
        return [
            replace(step, id=step.id.replace("delete:", "drop:"))
            for step in deletions(self.cloud, unwanted, "the cluster no longer needs it")
        ]

    def needs_allow(self, unseen: str) -> dict[str, str]:
        """`unseen` says why nothing can be drained, if that is so."""
        pools = {group.pool for group in self.old_groups}
        needed = {}
        if removed := sorted(pools - self.design.groups.keys()):
            needed["remove-pool"] = f"It removes the whole pool {', '.join(removed)}."
        if unseen and (replaced := sorted(pools & self.design.groups.keys())):
            needed["disruption"] = f"{unseen} So the old nodes of {', '.join(replaced)} cannot be drained first."
        return needed

    def _belongings(self, group: Group) -> set[str]:
        own = {item.address for item in self.wishes.sight.found if item.node == group.name}
        return ({group.address} | own) - self.design.config.blocks.keys()

    def _deletion(self, group: Group, addresses: Collection[str], reason: str) -> Step[Workspace]:
        return Step(
            id=f"delete:pool:{group.name}",
            node=group.pool,
            title=f"delete the pool {group.name}",
            reason=reason,
            destroys=f"the nodes of {group.name}",
            diff=tuple(f"- {address}" for address in sorted(addresses)),
            action=self.cloud.deleting(addresses),
        )
