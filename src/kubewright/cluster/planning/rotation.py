"""The pace at which a pool's machines are replaced: with `max_surge` extra, or `max_unavailable` missing."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from kubewright.cluster.planning.scene import Scene
from kubewright.spec.nodes import Node, stem_of


@dataclass(frozen=True)
class Round:
    leaving: list[Node]
    joining: list[Node]  # Once those have left.


def rounds(scene: Scene, leaving: list[Node], retiring: Collection[str], joining: list[Node]) -> list[Round]:
    """Those of `joining` that are in no round join before the first.

    Workers go first, because their proxies may know only control planes that are leaving too.
    """
    workers, planes = (
        [x for x in leaving if x.name not in retiring and x.is_control_plane == role] for role in (False, True)
    )
    swaps = _swaps(scene, [node for node in leaving if node.name in retiring], joining)
    return [turn for turn in (Round(workers, []), *swaps, Round(planes, [])) if turn.leaving]


def _swaps(scene: Scene, retiring: list[Node], joining: list[Node]) -> Iterator[Round]:
    ordered = sorted(retiring, key=lambda node: (node.is_control_plane, node.pool))
    for (name, role), group in itertools.groupby(ordered, key=lambda node: (node.pool, node.role)):
        old = list(group)
        pool = scene.layout.spec.pools.get(name)
        new = [node for node in joining if (node.pool, node.role) == (name, role)]
        surge = 1 if pool is None or pool.max_surge is None else pool.max_surge
        surge = min(surge, 1) if role == "control-plane" else surge
        if any(node.server.volumes or node.server.floating_ip or node.server.private_ip for node in new):
            surge, (old, new) = 0, _paired(scene, old, new)  # The new one takes over what the old one has.
        size = surge or (pool.max_unavailable if pool else 1)
        # How many of the new ones there may be while so many old ones are left.
        room = [max(len(new) - left + surge, 0) for left in range(len(old) + 1)]
        while old:
            leaving, old = old[:size], old[size:]
            yield Round(leaving, new[room[len(old) + len(leaving)] : room[len(old)]])


def _place(site: dict[str, str]) -> str | None:
    return site.get("slot") or site.get("location")


def _paired(scene: Scene, old: list[Node], new: list[Node]) -> tuple[list[Node], list[Node]]:
    """Both lists end in pairs of one place, which has what is handed on. Those with no partner come first."""
    waiting = list(new)
    pairs = []
    for node in old:
        machine = scene.seen.inventory.find("machine", node.name)
        place = stem_of(node.name), _place(machine.learnt.get("site", {})) if machine else None
        heirs = (x for x in waiting if (stem_of(x.name), _place(scene.record.nodes[x.name].site)) == place)
        if heir := next(heirs, None):
            waiting.remove(heir)
            pairs.append((node, heir))
    matched = [node for node, _ in pairs]
    return [*(node for node in old if node not in matched), *matched], [*waiting, *(heir for _, heir in pairs)]
