"""Deletes what the file no longer has, or the whole cluster. Volumes go only by the user's word."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from kubewright.engine.steps import Report, Step, in_stages
from kubewright.providers.base import FIREWALL
from kubewright.providers.tofu_machines.cloud import Cloud
from kubewright.providers.tofu_machines.sight import Container, Holdings, Volume
from kubewright.spec.problems import listed
from kubewright.tofu import steps
from kubewright.tofu.config import Config
from kubewright.tofu.engine import Engine, Order
from kubewright.tofu.state import Found


@dataclass(frozen=True)
class HandOver:
    cloud: Cloud = field(repr=False)
    volume: Volume

    async def run(self, context: object, report: Report) -> None:
        await self.cloud.hand_over(self.volume)


def erasure(cloud: Cloud, engine: Engine, config: Config, items: Sequence[Found]) -> Order:
    """Of a machine, with all that goes with it."""
    implied = frozenset(item.address for item in items if cloud.kinds[item.type].ends_with_machine)
    return Order(engine, config, deletes=frozenset(item.address for item in items) - implied, forgets=implied)


@dataclass(frozen=True)
class Removal:
    cloud: Cloud
    engine: Engine
    config: Config
    holdings: Holdings
    allow: Collection[str]
    reason: str

    def steps(self, doomed: Sequence[Found]) -> tuple[Step[object], ...]:
        """Machines first, since they hold the volumes and sit in the network."""
        volumes = {x.found.address: x for x in self.holdings.sight.volumes if x.found and x.found in doomed}
        kept = frozenset(volumes if "keep-volumes" in self.allow else ())
        containers = [x for x in [self.holdings.sight.container] if x and x.found in doomed]
        apart = {*volumes, *(container.found.address for container in containers)}
        shared = [item for item in doomed if not item.node and item.address not in apart]
        last = [item for item in shared if self.cloud.kinds[item.type].is_last]
        return in_stages(
            [
                self._deletions([item for item in doomed if item.node], kept),
                [
                    *(self._of_volume(volume, is_kept=bool(kept)) for volume in volumes.values()),
                    *self._deletions([item for item in shared if item not in last], kept),
                ],
                self._deletions(last, kept),
                [self._of_container(container, [volumes[x].name for x in kept]) for container in containers],
            ]
        )

    def closing(self) -> Iterator[Step[object]]:
        """For a firewall that has its rules inside it. It began the run with those that the nodes needed then."""
        earlier = self.holdings.preview.config.blocks if self.holdings.preview else {}
        firewalls = {address: block for address, block in self.config.blocks.items() if block.part.id == FIREWALL}
        if changed := sorted(x for x, block in firewalls.items() if earlier.get(x, block).arguments != block.arguments):
            yield Step(
                id=f"close:{FIREWALL}",
                title=f"close old ports in {firewalls[changed[0]].part.noun}",
                reason="the cluster no longer needs them",
                diff=tuple(f"~ {address}" for address in changed),
                action=Order(self.engine, self.config, keeps=frozenset(changed)),
            )

    def _deletions(self, doomed: Sequence[Found], kept: frozenset[str]) -> Iterator[Step[object]]:
        groups: dict[tuple[str | None, str], list[Found]] = defaultdict(list)
        for item in doomed:
            groups[item.node, "" if item.node else self.cloud.kinds[item.type].noun].append(item)
        for (node, noun), items in groups.items():
            name = node or noun.removeprefix("the ").replace(" ", "-").lower()
            if node:
                nouns = dict.fromkeys(self.cloud.kinds[item.type].noun for item in items)
                noun = f"the machine {node}" if self._has_machine(items) else f"{' and '.join(nouns)} of {node}"
            yield self._deletion(items, name, noun, node, kept)

    def _deletion(
        self, items: Sequence[Found], name: str, noun: str, node: str | None, kept: frozenset[str]
    ) -> Step[object]:
        step = steps.deletion(
            self.engine, self.config, items, id=f"delete:{name}", noun=noun, reason=self.reason, node=node
        )
        order = steps.deleting(self.engine, self.config, items)
        if self._has_machine(items):
            order = erasure(self.cloud, self.engine, self.config, items)
        return replace(step, action=replace(order, is_unneeded=True, forgets=order.forgets | kept))

    def _has_machine(self, items: Sequence[Found]) -> bool:
        machine = self.holdings.machines.get(items[0].node or "")
        return bool(machine and machine.found in items)

    def _of_volume(self, volume: Volume, *, is_kept: bool) -> Step[object]:
        assert volume.found
        noun = f"the volume {volume.name}"
        step = self._deletion([volume.found], f"volume:{volume.name}", noun, None, frozenset())
        if is_kept:
            action = HandOver(self.cloud, volume)
            return replace(step, title=f"hand {noun} over to you", destroys=None, diff=(), action=action)
        return replace(step, destroys=f"{noun}, with its data (or keep it: --allow keep-volumes)", allow="delete-data")

    def _of_container(self, container: Container, kept: Collection[str]) -> Step[object]:
        (step,) = self._deletions([container.found], frozenset())
        if not (tenants := sorted({*container.tenants, *kept})):
            return step
        title = f"hand {step.destroys} over to you"
        reason = f"it holds {listed(tenants)}"
        return replace(step, title=title, reason=reason, destroys=None, diff=(), action=container.hand_over)
