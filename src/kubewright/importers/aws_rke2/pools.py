"""Makes pools of the machines that are alike."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from kubewright.importers.aws_rke2.machines import Machine
from kubewright.importers.naming import free_name
from kubewright.importers.source import Document, Source

_NUMBER_OR_ZONE = re.compile(r"(-[a-z]{2}(-[a-z]+)+-\d[a-z]|-[a-f]|-?\d+)$")
_LONGEST_STEM = 50


def with_a_majority(machines: Sequence[Machine], source: Source) -> list[Machine]:
    servers = [machine for machine in machines if machine.is_server]
    if not servers or len(servers) % 2:
        return list(machines)
    source.note(f"etcd needs an odd number of servers, so the file has {len(servers) + 1} in place of {len(servers)}.")
    return [*machines, replace(servers[-1], private_ip=None, record=None)]


def stem_of(names: Sequence[str], cluster: str = "") -> str | None:
    """What stands before the number of most."""
    names = [free_name(name, (), "node", _LONGEST_STEM) for name in names]
    stems = Counter(_NUMBER_OR_ZONE.sub("", name) for name in names)
    columns = zip(*(stem.split("-") for stem in stems), strict=False)
    shared = "-".join(words[0] for words in itertools.takewhile(lambda words: len({*words}) == 1, columns))
    if len(stems) == 1 or shared not in ("", cluster):
        return shared or None
    return next((stem for stem, count in stems.most_common(1) if count > 1), None) or None


def pools_of(machines: Sequence[Machine], cluster: str, source: Source) -> Document:
    """It tells each machine where it went."""
    pools: Document = {}
    stems: set[str] = set()
    has_workers = not all(machine.is_server for machine in machines)
    for alike in _alike(machines, source):
        first = alike[0]
        names = [machine.name for machine in alike if machine.name]
        stem = stem_of(names, cluster)
        usual = "control" if first.is_server else "work"
        name = free_name((stem or "").removeprefix(f"{cluster}-") if stem != cluster else "", pools, usual, 20)
        stem = stem if stem and stem not in stems else f"{cluster}-{name}"
        stem = free_name(stem, stems, name, 56)
        stems.add(stem)
        if renamed := [x for x in names if not free_name(x, (), "node", _LONGEST_STEM).startswith(stem)]:
            source.note(f"The nodes in place of {', '.join(renamed)} are named like {stem}-1.")
        pools[name] = {
            "role": "control-plane" if first.is_server else "worker",
            **_placed(alike, name),
            "node_name": stem if stem != f"{cluster}-{name}" else None,
            **first.keys,
            "schedulable": (has_workers and first.keys["schedulable"]) or None,
        }
    return pools


def _alike(machines: Sequence[Machine], source: Source) -> list[list[Machine]]:
    """A machine whose call is silent about the balancer goes with its like. The module left it out by default."""
    found: dict[tuple[str, frozenset[str]], list[Machine]] = {}
    ports: dict[str, frozenset[str]] = {}
    shapes = [json.dumps([machine.is_server, machine.keys], sort_keys=True) for machine in machines]
    for machine, shape in zip(machines, shapes, strict=True):
        if machine.ports is not None:
            ports.setdefault(shape, machine.ports)
    for machine, shape in zip(machines, shapes, strict=True):
        if machine.ports is None:
            machine.ports = ports.get(shape, frozenset())
            if machine.ports:
                source.note(
                    f"The balancer also leads to the machines of {machine.module.call.name}, being in one pool."
                )
        found.setdefault((shape, machine.ports), []).append(machine)
    return sorted(found.values(), key=lambda alike: not alike[0].is_server)


def _placed(alike: Sequence[Machine], pool: str) -> Document:
    zones = Counter(machine.subnet.zone for machine in alike if machine.subnet.zone)
    is_even = not zones or max(zones.values()) - min(zones.values()) <= 1
    for machine in alike:
        machine.pool = pool
    if len(alike) == 1 or (is_even and not any(machine.private_ip or machine.record for machine in alike)):
        # kubewright deals the nodes out in this order.
        location = [zone for zone, _ in zones.most_common()]
        one_or_all = location if location[1:] else next(iter(location), None)
        return {"count": len(alike), "location": one_or_all, "private_ip": alike[0].private_ip}
    nodes = {}
    for number, machine in enumerate(alike):
        machine.node = chr(ord("a") + number) if len(alike) <= 26 else f"n{number + 1}"
        nodes[machine.node] = {"location": machine.subnet.zone, "private_ip": machine.private_ip}
    return {"nodes": nodes}


def hoisted(pools: Document, *path: str) -> Document:
    """Takes out of this map in each pool what all have alike."""
    sections = list(pools.values())
    for key in path:
        sections = [section[key] for section in sections]
    shared = {key: value for key, value in sections[0].items() if all(x.get(key) == value for x in sections)}
    for section in sections:
        for key in shared:
            section.pop(key, None)
    return shared
