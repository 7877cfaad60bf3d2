"""Turns one document's data into a spec, and pydantic's complaints into faults that a person can act on."""

import itertools
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from kubewright.spec.addon_checks import addon_faults
from kubewright.spec.base import Secret
from kubewright.spec.checks import cluster_faults
from kubewright.spec.model import ClusterSpec
from kubewright.spec.problems import Doubts, Fault, KeyPath, nearest, quoted, suggest
from kubewright.spec.sections import keys_at, section_at
from kubewright.spec.values import LENIENT
from kubewright.spec.wiring_checks import wiring_faults

_WRONG_SHAPE = {
    "string_type": ("This must be text.", "Write one value, in quotes if it holds : or { or [."),
    "tuple_type": ("This must be a list.", "Write it like [a, b]."),
    "dict_type": ("This must be a map.", "Write its entries as name: value."),
    "bool_parsing": ("This must be true or false.", "Write true or false."),
    "bool_type": ("This must be true or false.", "Write true or false."),
}
_EXAMPLES = {
    "version": "1",
    "name": "demo",
    "providers": "{lab: {type: local}}",
    "pools": "{control: {role: control-plane}}",
    "type": "local",
    "max": "3",
    "base": "example.com",
    "url": "https://k8s.example.com:9345",
    "token": "{env: TOKEN}",
    "address": "192.0.2.10",
}
_STAND_INS: dict[str, Any] = {"version": 1, "name": "?", "providers": {}, "pools": {}}


def validate(data: dict[str, Any]) -> tuple[ClusterSpec, list[Fault]]:
    """All faults in one pass. What is wrong is set aside, so the spec is whole only when there are none."""
    doubts = Doubts()
    try:
        spec = ClusterSpec.model_validate(data)
        faults = []
    except ValidationError as failure:
        faults = list(_faults(failure.errors(include_url=False)))
        spec = _what_is_left(data, doubts)
    if any(fault.path == ("name",) for fault in faults):
        doubts.add(("name",))
    faults += cluster_faults(spec, doubts)
    # Add-ons derive from the whole cluster, so all else has to be right first.
    if all(fault.path[0] in ("addons", "workloads") for fault in faults):
        faults += addon_faults(spec, doubts)
        faults += () if spec.kubernetes.is_managed else wiring_faults(spec, doubts)
    return spec, faults


def _what_is_left(data: dict[str, Any], doubts: Doubts) -> ClusterSpec:
    """Each round removes something from `data`, and the stand-ins alone are valid, so this ends."""
    while True:
        try:
            kept = {key: value for key, value in data.items() if value is not None}
            doubts.paths |= {(key,) for key in _STAND_INS if key not in kept}
            return ClusterSpec.model_validate(_STAND_INS | kept, context=LENIENT)
        except ValidationError as failure:
            removed = [_set_aside(data, error, doubts) for error in failure.errors(include_url=False)]
            if not any(removed):
                data.clear()


def _path(error: ErrorDetails) -> KeyPath:
    """pydantic marks an error in a key with a last part of its own."""
    location = error["loc"]
    return location[:-1] if location[-1] == "[key]" and location[-2:-1] == (error["input"],) else location


def _set_aside(data: dict[str, Any], error: ErrorDetails, doubts: Doubts) -> bool:
    """Remove the value that the error is about, unless it has gone with its parent."""
    path = _path(error)
    if error["type"] == "missing":
        path = path[:-1]
    path = tuple(itertools.takewhile(lambda key: isinstance(key, str), path))  # A list goes as a whole.
    doubts.add(path)
    if error["type"] == "extra_forbidden" and (meant := _meant(path)):
        doubts.add(meant)
    parent: Any = data
    for key in path[:-1]:
        parent = parent.get(key) or {}
    was_there = path[-1] in parent
    parent.pop(path[-1], None)
    return was_there


def _meant(path: KeyPath) -> KeyPath | None:
    match = nearest(str(path[-1]), keys_at(path[:-1]))
    return (*path[:-1], match) if match else None


def _faults(errors: list[ErrorDetails]) -> Iterator[Fault]:
    misspelt = {_meant(error["loc"]) for error in errors if error["type"] == "extra_forbidden"}
    for error in errors:
        path = _path(error)
        if error["type"] == "extra_forbidden":
            yield _unknown_key(path)
        elif error["type"] != "missing" or path not in misspelt:
            yield Fault(path, *_explain(error, path))


def _unknown_key(path: KeyPath) -> Fault:
    key = str(path[-1])
    section = section_at(path[:-1])
    if section and key in section.unsupported:
        return Fault(path, f"This release does not support {key}.", "Remove it.", in_key=True)
    if section is Secret and not _meant(path):  # The key may be the secret itself, as in {hunter2}.
        return Fault(path[:-1], "A secret takes only env or file.", "Write {env: NAME} or {file: PATH}.")
    for inner in ("kubernetes", "gke", "eks", "aks", "autoscale"):
        if key in keys_at((*path[:-1], inner)):
            return Fault(path, "Unknown key.", f"There is one of this name under {inner}.", in_key=True)
    choices = [*keys_at(path[:-1]), *["environments"] * (len(path) == 1)]
    return Fault(path, "Unknown key.", suggest(key, choices), in_key=True)


def _explain(error: ErrorDetails, path: KeyPath) -> tuple[str, str]:
    key = str(path[-1])
    context = error.get("ctx", {})
    match error["type"]:
        case "kubewright":
            return context["message"], context["fix"]
        case "missing":
            return "This key is missing.", f"Add it, like {key}: {_EXAMPLES.get(key, 'VALUE')}."
        case "model_type":
            return "This must be a map.", f"Write key: value, with keys from: {', '.join(keys_at(path))}."
        case "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return f"{quoted(error['input'])} is not a valid {key}.", suggest(str(error["input"]), choices)
    return _WRONG_SHAPE.get(error["type"], (f"{error['msg']}.", "Correct the value."))
