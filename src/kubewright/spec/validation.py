"""Turns one document's data into a spec, and pydantic's complaints into faults that a person can act on."""

import contextlib
import types
import typing
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from kubewright.spec.checks import cluster_faults
from kubewright.spec.model import ClusterSpec, Section
from kubewright.spec.problems import Fault, KeyPath, nearest, quoted, suggest

_UNSUPPORTED_VALUES = {
    "distribution": ("k3s", "rke2", "eks", "gke", "aks"),
    "type": ("hetzner", "aws", "google", "azure"),
    "plugin": ("cilium", "calico"),
    "role": ("balancer",),
}
_WRONG_SHAPE = {
    "string_type": ("This must be text.", "Write one value, in quotes if it holds : or { or [."),
    "string_unicode": ("This is not valid text.", "Remove the broken \\u escape."),
    "tuple_type": ("This must be a list.", "Write it like [a, b]."),
    "dict_type": ("This must be a map.", "Write its entries as name: value."),
    "model_type": ("This must be a map.", "Write its keys as key: value."),
    "bool_parsing": ("This must be true or false.", "Write true or false."),
    "bool_type": ("This must be true or false.", "Write true or false."),
}
_STAND_INS: dict[str, Any] = {"version": 1, "name": "x", "providers": {}, "pools": {}}


def validate(data: dict[str, Any]) -> tuple[ClusterSpec, list[Fault]]:
    """All faults in one pass. What is wrong is set aside, so the spec is whole only when there are none."""
    faults: list[Fault] = []
    doubtful_keys: set[str] = set()
    while True:
        try:
            spec = ClusterSpec.model_validate(data)
            return spec, [*faults, *cluster_faults(spec, doubtful_keys)]
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        # Later rounds only complain about the holes that the first one left.
        faults = faults or list(_faults(errors))
        for error in errors:
            doubtful_keys |= _set_aside(data, error)
        data = _STAND_INS | {key: value for key, value in data.items() if value is not None}


def _path(error: ErrorDetails) -> KeyPath:
    return error["loc"][:-1] if error["loc"][-1:] == ("[key]",) else error["loc"]


def _set_aside(data: dict[str, Any], error: ErrorDetails) -> set[str]:
    """Remove the value that the error is about. Returns the keys whose meaning that puts in doubt."""
    path = _path(error)
    if error["type"] == "missing" and len(path) > 1:
        path = path[:-1]
    while isinstance(path[-1], int):
        path = path[:-1]
    with contextlib.suppress(KeyError):  # It may have gone already, with its parent.
        parent = data
        for key in path[:-1]:
            parent = parent[str(key)]
        del parent[str(path[-1])]
    if error["type"] == "extra_forbidden":
        return {str(path[-1]), nearest(str(path[-1]), _section_at(path[:-1]).model_fields) or ""}
    is_entry = len(path) > 1 and path[-2] in ("pools", "providers", "hosts")
    return {str(path[-2] if is_entry else path[-1])}


def _faults(errors: list[ErrorDetails]) -> Iterator[Fault]:
    misspelt = {
        (*error["loc"][:-1], nearest(str(error["loc"][-1]), _section_at(error["loc"][:-1]).model_fields))
        for error in errors
        if error["type"] == "extra_forbidden"
    }
    for error in errors:
        path = _path(error)
        if error["type"] != "missing" or path not in misspelt:
            yield Fault(path, *_explain(error, path))


def _explain(error: ErrorDetails, path: KeyPath) -> tuple[str, str]:
    key, context = str(path[-1]), error.get("ctx", {})
    match error["type"]:
        case "kubewright":
            return context["message"], context["fix"]
        case "missing":
            return "This key is missing.", "Add version: 1." if path == ("version",) else "Add it."
        case "extra_forbidden":
            section = _section_at(path[:-1])
            if key in section.unsupported:
                return f"This release does not support {key}.", "Remove it."
            return "Unknown key.", suggest(key, [*section.model_fields, *["environments"] * (len(path) == 1)])
        case "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            if error["input"] in _UNSUPPORTED_VALUES.get(key, ()):
                return f"This release does not support {error['input']}.", f"Use {' or '.join(choices)}."
            return f"{quoted(error['input'])} is not a valid {key}.", suggest(str(error["input"]), choices)
    return _WRONG_SHAPE.get(error["type"], (f"{error['msg']}.", "Correct the value."))


def _section_at(path: KeyPath) -> type[Section]:
    kind: Any = ClusterSpec
    for key in path:
        is_map = typing.get_origin(kind) is dict
        kind = typing.get_args(kind)[1] if is_map else kind.model_fields[key].annotation
        if typing.get_origin(kind) in (typing.Union, types.UnionType):
            kind = typing.get_args(kind)[0]
    section: type[Section] = kind
    return section
