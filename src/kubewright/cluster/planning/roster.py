"""Which nodes stay, which leave, and which begin again. Names on record never move."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from kubewright.cluster.intent import Intent
from kubewright.cluster.observation import Observation
from kubewright.errors import InputError, RefusedError
from kubewright.providers.base import Provider
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node, nodes_of, stem_of
from kubewright.spec.problems import quoted, suggest
from kubewright.store.records import NodeRecord


@dataclass(frozen=True)
class Roster:
    staying: list[Node]
    leaving: list[Node]
    retiring: frozenset[str]  # Being replaced: by a new machine if they leave, by starting over if they stay.
    gone: frozenset[str]  # The provider confirms that their machine no longer exists.
    chosen: frozenset[str]  # Those of `retiring` that the user named. The others stay if the file is put back.


def roster_of(spec: ClusterSpec, seen: Observation, intent: Intent, provider: Provider) -> Roster:
    made_by_us = provider.makes_machines
    autoscaled = {
        *(name for name, pool in spec.pools.items() if pool.autoscale),
        *(x.name for x in seen.inventory.scaled),
    }
    if intent.replace in autoscaled:
        intent = replace(intent, replace=None)  # Those are on no roster.
    recorded = seen.record.nodes if seen.record else {}
    pool = {name for name, node in recorded.items() if node.pool == intent.replace and intent.replace not in recorded}
    if pool and not made_by_us:
        raise InputError(
            "Hosts of your own are reinstalled one at a time.", fix=f"Name one: {', '.join(sorted(pool))}."
        )
    if not pool:
        _check_names(intent, seen, recorded, made_by_us=made_by_us)
    retiring = {name for name, node in recorded.items() if node.retiring or name == intent.replace}
    # Asked again after an interruption, it finishes that run and leaves the new machines alone.
    retiring |= pool if pool.isdisjoint(retiring) else set()
    gone = frozenset(name for name in recorded if made_by_us and not seen.inventory.find("machine", name))
    if made_by_us:
        retiring |= {intent.forget} if intent.forget else set()
        due = _due_for_successors(seen, intent, gone) if provider.revealing_steps else set()
        taken = {*recorded, *(item.name for item in seen.inventory.resources if item.kind == "machine")}
        staying = list(_numbered(nodes_of(spec), recorded, retiring | due, gone, taken))
    else:
        due = set()
        staying = [node for node in nodes_of(spec) if node.name != intent.forget]
    names = {node.name for node in staying}
    leaving = [from_record(name, node) for name, node in sorted(recorded.items()) if name not in names]
    return Roster(staying, leaving, frozenset(retiring | due), gone, frozenset(retiring))


def _due_for_successors(seen: Observation, intent: Intent, gone: frozenset[str]) -> set[str]:
    """At a cloud a new machine has new addresses, so it takes a new name too."""
    if not (seen.record and seen.record.established):
        return set()
    outdated = {item.name for item in seen.inventory.resources if item.outdated and item.name in seen.facts}
    silent = seen.record.control_planes.keys() - seen.facts.keys() - gone if intent.restores else set()
    lost = {name for name in gone if seen.record.nodes[name].joined}
    return (silent | lost | (set() if intent.restores else outdated)) & seen.record.nodes.keys()


def _check_names(intent: Intent, seen: Observation, recorded: dict[str, NodeRecord], *, made_by_us: bool) -> None:
    for name in filter(None, (intent.replace, intent.forget)):
        if name not in recorded:
            fix = suggest(name, list(recorded)) if recorded else "Run kubewright apply first."
            raise InputError(f"The cluster has no node {quoted(name)}.", fix=fix)
    if intent.forget in seen.facts:
        fix = "Take it out of the file and run apply, which drains and cleans it. Or use replace."
        raise RefusedError(f"{intent.forget} answers, so there is no need to give up on it.", fix=fix)
    if intent.replace in seen.unseen and not made_by_us:
        fix = f"Run kubewright forget {intent.replace}, and put another host in its place in the file."
        raise RefusedError(f"{intent.replace} does not answer, so it cannot be reinstalled.", fix=fix)


def _numbered(
    wanted: list[Node], recorded: dict[str, NodeRecord], retiring: set[str], gone: frozenset[str], taken: set[str]
) -> Iterator[Node]:
    """A pool that shrinks loses what is gone anyway, then its highest numbers. One that grows takes the lowest free."""
    for (stem, pool, role), group in itertools.groupby(wanted, key=lambda x: (stem_of(x.name), x.pool, x.role)):
        template, *others = group
        present = [name for name, x in recorded.items() if (stem_of(name), x.pool, x.role) == (stem, pool, role)]
        kept = sorted(set(present) - retiring, key=lambda name: (name in gone, _number(name)))
        free = (name for number in itertools.count(1) if (name := f"{stem}-{number}") not in taken)
        names = itertools.islice(itertools.chain(kept, free), len(others) + 1)
        yield from (replace(template, name=name) for name in sorted(names, key=_number))


def _number(name: str) -> int:
    return int(name.rpartition("-")[2])


def from_record(name: str, node: NodeRecord) -> Node:
    return Node(
        name=name,
        pool=node.pool,
        role=node.role,
        address=node.address,
        node_address=node.node_addresses,
        ssh=node.ssh,
        labels={},
        annotations={},
        taints=(),
        path=(),
    )
