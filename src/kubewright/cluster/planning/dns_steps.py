"""Keeps records in step with nodes: an address is given out once it serves, and taken back before it stops."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kubewright.cluster.acting.dns import EditRecords
from kubewright.cluster.acting.notes import Note
from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.dns_records import Name, addresses_of, entries, leads_to, mark_of, names_in, names_of
from kubewright.cluster.planning.scene import Scene, Stage
from kubewright.cluster.workspace import Workspace
from kubewright.engine.steps import Step
from kubewright.providers.base import LEARN, is_unknown
from kubewright.providers.dns.base import Mark
from kubewright.providers.dns.survey import Zones
from kubewright.providers.dns.zone import Edit
from kubewright.spec.dns_keys import Record
from kubewright.spec.dns_names import direct_records, pools_behind
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import Node
from kubewright.store.records import ClusterRecord

PUBLISHING = ("dns-add:", "dns-name:")  # How the ids begin of the steps after which names lead to the cluster.

Steps = Iterator[Step[Workspace]]


def with_records(scene: Scene, stage: Stage) -> Stage:
    """A node that fails keeps no other out of DNS. One that cannot be seen has no step, and keeps its records."""
    names = [name for name in _names(scene) if name.wanted]
    added = {node.name: step for node in scene.nodes for step in _adding(scene, node, names, stage)}
    return (*stage, *added.values(), *(step for name in names for step in _pointing(scene, name, stage, added)))


def withdrawing(scene: Scene, nodes: Sequence[Node], reason: str, *, for_good: bool) -> Stage:
    """One stage for all of them, so that they share the wait."""
    names = _names(scene)
    return tuple(step for node in nodes for step in _withdrawal(scene, node, names, reason, for_good=for_good))


def tidying(scene: Scene) -> Stage:
    """It comes last, because clients need a name of the API until the control planes have its successor."""
    names = _names(scene)
    mark = mark_of(scene.record)
    steps = [_deletion(name, mark, "the file no longer has it") for name in names if not name.wanted]
    if (kept := entries(scene.seen.dns, [name for name in names if name.wanted])) != scene.record.dns:
        title, reason = "forget the zones that have no records left", "the file no longer has any there"
        action = Note(cluster={"dns": kept})
        needs = tuple(step.id for step in steps)
        steps.append(Step(id="dns-zones", title=title, reason=reason, action=action, needs=needs))
    return tuple(steps)


def before_removal(
    cluster: str, spec: ClusterSpec | None, seen: Observation, steps: list[Step[Workspace]], reason: str
) -> list[Step[Workspace]]:
    """The addresses may soon be a stranger's, so no name may still lead to them."""
    first = list(_destroying(cluster, spec, seen.record, seen.dns, reason))
    return [*first, *(replace(step, needs=(*step.needs, *(x.id for x in first))) for step in steps)]


def _destroying(
    cluster: str, spec: ClusterSpec | None, record: ClusterRecord | None, zones: Zones, reason: str
) -> Steps:
    """A cluster of this name and another id may be someone else's, so only the file's own names are taken from it."""
    for holding in zones.all:
        domain = holding.zone.domain
        in_file = direct_records(spec, domain) if spec and zones.named.get(domain) is holding else {}
        marks = {x.mark for x in holding.records if x.mark and x.mark.cluster == cluster and not x.mark.is_tofus}
        for mark in sorted(marks):
            for name in names_in(holding, mark, {}):
                if record and mark == mark_of(record):
                    yield _deletion(name, mark, reason)
                elif name.text in in_file:
                    step = _deletion(name, mark, "it is of a cluster of this name that the store does not have")
                    yield replace(step, id=f"{step.id}:{mark.cluster_id}", allow="lost-store")


def warnings(scene: Scene) -> Iterator[str]:
    yield from scene.seen.dns.warnings
    for node in sorted({node for name in _names(scene) for node in _members(scene, name)}):
        if not _addresses(scene, node):
            yield f"This machine finds no address of {node} to put into DNS. Write one as its address in the file."


def _names(scene: Scene) -> list[Name]:
    return list(names_of(scene.layout.spec, scene.record, scene.seen.dns))


def _members(scene: Scene, name: Name) -> list[str]:
    """Also those that have left in an earlier stage, and so had their own step. A restore has no such steps."""
    stored = scene.seen.record.nodes if scene.seen.record and not scene.intent.restores else {}
    nodes = stored | scene.record.nodes
    return [key for key, node in nodes.items() if leads_to(scene.layout.spec, name.wanted, key, node.pool)]


def _addresses(scene: Scene, node: str, *, ever: bool = False) -> frozenset[str]:
    """With `ever` also those that the store had, before the machine got others."""
    records = (scene.record, scene.seen.record if ever else None)
    return frozenset().union(*(addresses_of(scene.layout.spec, record, scene.seen.dns, node) for record in records))


def _adding(scene: Scene, node: Node, names: list[Name], stage: Stage) -> Steps:
    if not (names := [x for x in names if leads_to(scene.layout.spec, x.wanted, node.name, node.pool)]):
        return
    now = _addresses(scene, node.name)
    others = (other for other in scene.record.nodes if other != node.name)
    old = _addresses(scene, node.name, ever=True).difference(now, *(_addresses(scene, other) for other in others))
    # An earlier stage may have taken back what was observed, and a machine that starts may get another address.
    if scene.record.nodes[node.name].joined and node.name in scene.seen.facts:
        names = [name for name in names if not now <= name.values or old & name.values]
    if names and now:
        edits = tuple((x.zone, Edit(x.text, now, old, x.wanted.ttl)) for x in names if x.wanted)
        yield Step(
            id=f"dns-add:{node.name}",
            node=node.name,
            title=f"enter it in {_listed(names)}",
            reason="the file leads there",
            diff=tuple(line for x in names for line in _lines(x, now, old & x.values)),
            action=EditRecords(mark_of(scene.record), edits, spreads=any(_is_new_api(scene, x) for x in names)),
            needs=(LEARN, *(step.id for step in stage if step.node == node.name)),
        )


def _pointing(scene: Scene, name: Name, stage: Stage, added: dict[str, Step[Workspace]]) -> Steps:
    """All that is not one node's own: a cloud's balancer, answers that are of no node, and the TTL."""
    wanted = name.wanted or Record()
    members = _members(scene, name)
    if pools_behind(scene.layout.spec, wanted):
        kept = [_addresses(scene, node, ever=True) for node in members]
        # Any answer may be that of a node whose address is not known.
        add = frozenset[str]()
        remove = name.values.difference(*kept) if all(kept) else frozenset[str]()
        needs = [added[node].id for node in members if node in added]
    else:
        address = scene.record.balancers.get(wanted.balancer or "", "")
        needs = [step.id for step in stage if step.id.startswith("balancer")]
        if not address or (is_unknown(address) and not needs):
            return
        add = frozenset({address})
        remove = name.values - {address}
    has_other_ttl = any(item.ttl != wanted.ttl for item in name.sets if item.values)
    if add - name.values or remove or has_other_ttl:
        edits = ((name.zone, Edit(name.text, add, remove, wanted.ttl)),)
        spreads = _is_new_api(scene, name)
        yield Step(
            id=f"dns-name:{name.text}",
            title=f"point {name.text} at {wanted.balancer or wanted.pool}",
            reason="it differs from the file" if name.values else "it is missing",
            diff=(*_lines(name, add - name.values, remove), *[f"~ {name.text} TTL {wanted.ttl}"] * has_other_ttl),
            # What it led to may be deleted next.
            action=EditRecords(mark_of(scene.record), edits, spreads, name.ttl if remove else 0),
            needs=(LEARN, *needs),
        )


def _withdrawal(scene: Scene, node: Node, names: list[Name], reason: str, *, for_good: bool) -> Steps:
    is_alive = node.name in scene.seen.facts
    staying = (other.name for other in scene.nodes if other.name != node.name and other.name in scene.seen.facts)
    own = _addresses(scene, node.name, ever=True).difference(*(_addresses(scene, other) for other in staying))
    # A run that was killed may have taken the address back, and not waited.
    names = [
        x for x in names if own & x.values or (is_alive and leads_to(scene.layout.spec, x.wanted, node.name, node.pool))
    ]
    # Resolvers would go on saying that there is no such name long after it is back.
    if names := [name for name in names if for_good or name.values - own]:
        edits = tuple((name.zone, Edit(name.text, remove=own)) for name in names)
        ttl = max(max(name.ttl, name.wanted.ttl if name.wanted else 0) for name in names)
        yield Step(
            id=f"dns-drop:{node.name}",
            node=node.name,
            title=f"take it out of {_listed(names)}{', and wait for resolvers' * is_alive}",
            reason=reason,
            diff=tuple(line for name in names for line in _lines(name, (), own & name.values)),
            action=EditRecords(mark_of(scene.record), edits, old_ttl=ttl * is_alive),
        )


def _deletion(name: Name, mark: Mark, reason: str) -> Step[Workspace]:
    return Step(
        id=f"dns-delete:{name.text}:{name.zone.id}",
        title=f"delete {name.text}",
        reason=reason,
        diff=tuple(_lines(name, (), name.values)),
        destroys=f"the DNS name {name.text}",
        action=EditRecords(mark, ((name.zone, Edit(name.text, remove=None)),)),
    )


def _is_new_api(scene: Scene, name: Name) -> bool:
    return name.text == scene.record.api_address and not name.values


def _listed(names: list[Name]) -> str:
    return ", ".join(name.text for name in names)


def _lines(name: Name, added: Iterable[str], removed: Iterable[str]) -> Iterator[str]:
    for sign, values in (("-", removed), ("+", added)):
        yield from (f"{sign} {name.text} {value}" for value in sorted(values))
