"""Has every node try every other, over the addresses that the cluster itself uses."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kubewright.cluster.observation import Observation
from kubewright.cluster.planning.mesh_steps import pod_mtu
from kubewright.cluster.workspace import Workspace
from kubewright.engine.gathering import each_of
from kubewright.hosts import mesh
from kubewright.providers.base import is_unknown
from kubewright.store.records import ClusterRecord
from kubewright.wording import in_a_row

SILENT, TOO_LARGE = "no answer", "full-size packets are lost"


@dataclass(frozen=True)
class Path:
    source: str
    target: str
    milliseconds: float | None  # There and back, the best of three.
    problem: str


@dataclass(frozen=True)
class NetworkStatus:
    paths: tuple[Path, ...]
    untested: tuple[str, ...]  # Nodes that kubewright cannot log in to. The others still try them.
    mtu: int | None  # Of the mesh. Packets of that size are tried too.
    pod_mtu: int | None


async def probe(workspace: Workspace, seen: Observation) -> NetworkStatus:
    record = seen.record
    assert record
    known = {name: x.node_addresses for name, x in record.nodes.items() if not is_unknown(x.node_addresses[0])}
    known |= {machine.name: (machine.address,) for machine in seen.inventory.scaled if machine.address}
    size = record.mesh.mtu if record.mesh else 0

    async def ask(name: str) -> str:
        script = mesh.probing("probe_all", size, others={x: own for x, own in known.items() if x != name})
        session = await workspace.connections.open(workspace.connections.used[name])
        return await session.run(script, timeout=60 + len(known) // 10, quiet=True)

    answers, _ = await each_of({name: ask(name) for name in known if name in seen.facts})
    paths = [_path(name, *line.split()) for name, text in answers.items() for line in sorted(text.splitlines()) if line]
    untested = tuple(name for name in known if name not in answers)
    return NetworkStatus(tuple(paths), untested, size or None, pod_mtu(record) if record.mesh else None)


def _path(source: str, target: str, microseconds: str, full: str) -> Path:
    if microseconds == "-":
        return Path(source, target, None, SILENT)
    return Path(source, target, int(microseconds) / 1000, TOO_LARGE * (full == "no"))


def problems(status: NetworkStatus, record: ClusterRecord) -> Iterator[str]:
    """By provider where all paths between two are cut, and by node for the rest."""
    sites = defaultdict(str, {name: node.provider for name, node in record.nodes.items()})
    between: dict[frozenset[str], list[Path]] = defaultdict(list)
    for path in status.paths:
        between[frozenset((sites[path.source], sites[path.target]))].append(path)
    cuts = {pair for pair, paths in between.items() if len(pair) == 2 and all(x.problem == SILENT for x in paths)}
    yield from (f"{site} is cut off from {in_a_row(others)}." for site, others in _by_culprit(cuts).items())
    rest = [path for pair, paths in between.items() if pair not in cuts for path in paths]
    silent, narrow = ({frozenset((x.source, x.target)) for x in rest if x.problem == y} for y in (SILENT, TOO_LARGE))
    yield from (f"{node} cannot talk to {in_a_row(others)}." for node, others in _by_culprit(silent).items())
    for node, others in _by_culprit(narrow).items():
        yield f"Packets of {status.mtu} bytes are lost between {node} and {in_a_row(others)}. Lower network.mesh.mtu."


def _by_culprit(pairs: set[frozenset[str]]) -> Mapping[str, list[str]]:
    """Each pair once, under whichever end is in the most."""
    partners = defaultdict(set)
    for one, other in pairs:
        partners[one].add(other)
        partners[other].add(one)
    found: dict[str, list[str]] = {}
    for name in sorted(partners, key=lambda name: (-len(partners[name]), name)):
        if others := sorted(partners[name] - found.keys()):
            found[name] = others
    return found
