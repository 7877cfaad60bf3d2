"""Says once what kube-hetzner has its users repeat."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from kubewright.importers.source import Document

_Named = tuple[str, Document]
_OF_THE_PLACE = ("location", "count", "autoscale")


def merged_by_location(pools: Sequence[_Named]) -> Iterator[_Named]:
    """Pools that differ only in their location become one, if an even spread gives each location what it had."""
    groups: list[list[_Named]] = []
    for entry in pools:
        if group := next((x for x in groups if _essence(*x[0]) == _essence(*entry) and "nodes" not in entry[1]), None):
            group.append(entry)
        else:
            groups.append([entry])
    for group in groups:
        whole = _as_one([pool for _, pool in group]) if group[1:] else None
        stems = {_stem(*entry) for entry in group}
        yield from [(stems.pop() if len(stems) == 1 else "control", whole)] if whole else group


def _stem(name: str, pool: Document) -> str:
    place = re.escape(pool["location"].rstrip("0123456789"))
    return re.sub(rf"([-_]({place}\d*|\d+))+$", "", name)


def _essence(name: str, pool: Document) -> object:
    """Workers' names tell what they are for."""
    rest = {key: value for key, value in pool.items() if key not in _OF_THE_PLACE}
    return pool.get("role") or _stem(name, pool), "autoscale" in pool, rest


def _as_one(pools: Sequence[Document]) -> Document | None:
    first = pools[0]
    counts = Counter[str]()
    for pool in pools:
        counts[pool["location"]] += pool.get("count", 1)
    places = [place for place, _ in counts.most_common()]
    location = {"location": places if places[1:] else places[0]}
    if "autoscale" not in first:
        is_even = max(counts.values()) - min(counts.values()) <= 1
        return first | location | {"count": counts.total()} if is_even else None
    if len(places) < len(pools) or any(pool["autoscale"] != first["autoscale"] for pool in pools):
        return None
    return first | location | {"autoscale": {key: size * len(pools) for key, size in first["autoscale"].items()}}


def with_shared_kubelet_args(document: Document) -> Document:
    """Each flag moves up to the highest level at which all nodes below have it."""
    kubernetes = document["kubernetes"]
    pools = document["pools"].values()
    for pool in (pool for pool in pools if "nodes" in pool):
        _lift([node.setdefault("kubernetes", {}) for node in pool["nodes"].values()], pool.setdefault("kubernetes", {}))
    roles = kubernetes.pop("roles")
    used = []
    for role, of_role in roles.items():
        if below := [x.setdefault("kubernetes", {}) for x in pools if x.get("role", "worker") == role]:
            _lift(below, of_role)
            used.append(role)
    _lift([roles[role] for role in used], kubernetes)
    if roles := {role: roles[role] for role in used if roles[role]}:
        kubernetes["roles"] = roles
    for part in (x for pool in pools for x in (pool, *pool.get("nodes", {}).values())):
        if not part.get("kubernetes"):
            part.pop("kubernetes", None)
    return document


def _lift(below: Sequence[Document], above: Document) -> None:
    """A flag that all have goes up with its most usual value, and the others keep theirs."""
    layers = [part.pop("kubelet_args", {}) for part in below]
    names = [name for name in (layers[0] if layers else ()) if all(name in layer for layer in layers)]
    usual = {name: Counter(layer[name] for layer in layers).most_common(1)[0] for name in names}
    common = {name: value for name, (value, count) in usual.items() if count * 2 > len(layers)}
    rests = ({name: value for name, value in layer.items() if common.get(name) != value} for layer in layers)
    for part, flags in zip((above, *below), (common, *rests), strict=True):
        part |= {"kubelet_args": flags} if flags else {}
