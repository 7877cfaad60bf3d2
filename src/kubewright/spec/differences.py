"""How two environments of a file differ, once each has its defaults. Nothing but the file is read."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from kubewright.spec import DEFAULT_FILE
from kubewright.spec.loading import load
from kubewright.spec.nodes import resolved
from kubewright.spec.problems import KeyPath


@dataclass(frozen=True)
class Difference:
    key: str
    change: Literal["added", "removed", "changed"]
    first: Any = None
    second: Any = None


@dataclass(frozen=True)
class Comparison:
    cluster: str  # The base's name.
    first: str | None  # Its name in each of the two, or None where it has no such environment.
    second: str | None
    differences: tuple[Difference, ...] = ()


def compare(
    file: str | Path = DEFAULT_FILE, *, first: str | None = None, second: str | None = None, cluster: str | None = None
) -> list[Comparison]:
    """None stands for the base."""
    loaded = load(file)
    base_names = {variant.spec.name: variant.base_name for variant in loaded.variants}
    cluster = base_names.get(cluster, cluster) if cluster else cluster
    left, right = ({base_names[x.name]: x for x in loaded.select(side, cluster)} for side in (first, second))
    comparisons = []
    for name in (name for name in dict.fromkeys(base_names.values()) if name in left or name in right):
        one = left.get(name)
        other = right.get(name)
        found = _between(resolved(one) | {"name": name}, resolved(other) | {"name": name}, ()) if one and other else ()
        comparisons.append(Comparison(name, one.name if one else None, other.name if other else None, tuple(found)))
    return comparisons


def _between(first: Any, second: Any, path: KeyPath) -> Iterator[Difference]:
    if not (_has_keys(first) and _has_keys(second)):
        if json.dumps(first, sort_keys=True) != json.dumps(second, sort_keys=True):  # To Python, true is 1.
            yield Difference(_key(path), "changed", first, second)
        return
    for key in first | second:
        if key not in second:
            yield Difference(_key((*path, key)), "removed", first=first[key])
        elif key not in first:
            yield Difference(_key((*path, key)), "added", second=second[key])
        else:
            yield from _between(first[key], second[key], (*path, key))


def _has_keys(value: Any) -> bool:
    """A secret's reference is one value."""
    return isinstance(value, dict) and list(value) not in (["env"], ["file"])


def _key(path: KeyPath) -> str:
    """A label's own dots must not read as levels."""
    is_plain = (str(part).replace("-", "_").isidentifier() for part in path)
    return ".".join(
        str(x) if plain else json.dumps(x, ensure_ascii=False) for x, plain in zip(path, is_plain, strict=True)
    )
