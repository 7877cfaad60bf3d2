"""Mistakes in `dns`."""

from collections.abc import Iterator

from kubewright.spec.dns_keys import Record, certified_names
from kubewright.spec.model import ClusterSpec
from kubewright.spec.nodes import largest_size_of
from kubewright.spec.problems import Doubts, Fault, KeyPath, quoted, suggest

_MOST_ANSWERS = 100


def dns_faults(spec: ClusterSpec, doubts: Doubts) -> Iterator[Fault]:
    for domain, zone in (spec.dns or {}).items():
        for name, record in zone.records.items():
            path = ("dns", domain, "records", name)
            if name == domain or name.endswith(f".{domain}"):
                fix = f"Write {quoted(name.removesuffix(domain).removesuffix('.') or '@')}."
                yield Fault(path, "The zone's name is added to this.", fix, in_key=True)
            if not doubts.about(*path, "*"):
                yield from _record(spec, doubts, path, record)
        if not (zone.records or certified_names(domain, zone) or doubts.about("dns", domain, "*")):
            yield Fault(("dns", domain), "This zone has no names.", "Add records, like {k8s: {balancer: api}}.")


def _record(spec: ClusterSpec, doubts: Doubts, path: KeyPath, record: Record) -> Iterator[Fault]:
    if bool(record.balancer) == bool(record.pool) or (record.node and not record.pool):
        yield Fault(path, "A record leads to one balancer or one pool.", "Write {balancer: NAME} or {pool: NAME}.")
    elif record.balancer:
        if record.balancer not in (spec.balancers or {}) and not doubts.about("balancers", record.balancer):
            fix = suggest(record.balancer, spec.balancers) if spec.balancers else "Add it under balancers."
            yield Fault((*path, "balancer"), f"There is no balancer {quoted(record.balancer)}.", fix)
        if record.ttl != Record().ttl:
            yield Fault((*path, "ttl"), "A balancer's record always lives 60 s.", "Remove it.")
    elif record.pool and not doubts.about("pools", record.pool, "*"):
        if (pool := spec.pools.get(record.pool)) is None:
            yield Fault((*path, "pool"), f"There is no pool {quoted(record.pool)}.", suggest(record.pool, spec.pools))
        elif record.node and record.node not in (pool.nodes or {}):
            fix = suggest(record.node, pool.nodes) if pool.nodes else "Give the pool nodes, in place of count."
            yield Fault((*path, "node"), f"The pool has no node {quoted(record.node)}.", fix)
        elif not record.node and largest_size_of(pool) >= _MOST_ANSWERS:
            yield Fault((*path, "pool"), f"A name takes fewer than {_MOST_ANSWERS} nodes.", "Use a balancer.")
