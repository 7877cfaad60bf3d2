"""Holds `extra` to the schema of OpenTofu's provider."""

import functools
import json
from collections.abc import Collection, Iterator
from importlib import resources
from typing import Any

from kubewright.spec.problems import Fault, KeyPath, quoted, suggest


@functools.cache
def schema_of(provider: str) -> dict[str, Any]:
    """An argument has its type in OpenTofu's notation, and a nested block is a map of its own arguments."""
    return dict(json.loads(resources.files("kubewright.spec").joinpath(f"{provider}_schema.json").read_bytes()))


def extra_faults(path: KeyPath, extra: dict[str, Any], resource: str, own: Collection[str]) -> Iterator[Fault]:
    arguments = schema_of(resource.partition("_")[0])["arguments"][resource]
    for key in extra.keys() & {*own}:
        yield Fault(
            (*path, key), f"kubewright sets {key} itself.", "Remove it, or use the file's own key.", in_key=True
        )
    free = {key: kind for key, kind in arguments.items() if key not in own}
    yield from _faults(path, {key: value for key, value in extra.items() if key not in own}, free, resource)


def _faults(path: KeyPath, value: Any, kind: Any, resource: str) -> Iterator[Fault]:
    if isinstance(kind, dict) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults((*path, index), item, kind, resource)
    elif isinstance(kind, dict) and isinstance(value, dict):
        for key, item in value.items():
            if key in kind:
                yield from _faults((*path, key), item, kind[key], resource)
            else:
                yield Fault((*path, key), f"{resource} has no such argument.", suggest(key, kind), in_key=True)
    elif isinstance(kind, list) and isinstance(value, dict if kind[0] == "map" else list):
        for place, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _faults((*path, place), item, kind[1], resource)
    elif value is not None and not _fits(value, kind):
        wanted = {"bool": "true or false", "number": "a number", "string": "text"}.get(str(kind))
        wanted = wanted or ("a list" if isinstance(kind, list) and kind[0] != "map" else "a map")
        yield Fault(path, f"{quoted(value)} is not {wanted}.", f"See {resource} in the provider's documentation.")


def _fits(value: Any, kind: Any) -> bool:
    """OpenTofu converts between these as needed."""
    if isinstance(value, dict | list) or not isinstance(kind, str):
        return False
    if kind == "number":
        return str(value).removeprefix("-").replace(".", "", 1).isdecimal()
    return kind == "string" or value is True or value is False or value in ("true", "false")
