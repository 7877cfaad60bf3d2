"""Makes a converter's document safe, valid and short. What has to go for that is reported."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kubewright.errors import InputError
from kubewright.importers.source import Document, Source
from kubewright.spec.environments import is_in_values
from kubewright.spec.nodes import resolved
from kubewright.spec.problems import Fault, KeyPath, dotted
from kubewright.spec.sections import section_at
from kubewright.spec.tree import Unquoted
from kubewright.spec.validation import validate

_HOLDS_SECRET = (
    "It holds a secret, or a value that is marked sensitive. Add it yourself, as a reference where it can be one."
)
# Their defaults move with kubewright's releases, or a reader looks for them.
_ALWAYS_WRITTEN = (("version",), ("kubernetes", "version"), ("kubernetes", "distribution"), ("pools", "*", "count"))


@dataclass(frozen=True)
class LeftOut:
    path: KeyPath
    value: Any
    why: str


def checked(draft: Document, source: Source, left_out: list[LeftOut]) -> Document:
    document: Document = _plain(draft, ())
    for path in reversed(list(_paths(document))):
        texts = (path[-1], _at(document, path))
        if not _is_reference(path) and any(isinstance(x, str) and source.holds_secret(x) for x in texts):
            left_out.append(LeftOut(path, _removed(document, path), _HOLDS_SECRET))
    met: list[Fault] = []
    while faults := validate(_as_read(document))[1]:
        met.append(fault := faults[0])
        path = next(fault.path[:end] for end in range(len(fault.path), -1, -1) if _has(document, fault.path[:end]))
        if path in ((), ("name",), ("pools",), ("providers",)):
            is_consequence = any(x.path[: len(fault.path)] == fault.path for x in met[:-1])
            reasons = [f"- {dotted(x.path)}: {x.message} {x.fix}" for x in (met[:-1] if is_consequence else met)]
            reasons += (f"- {x.place}: {x.fate.detail}" for x in source.findings() if "cannot be" in x.fate.detail)
            what = f"{source.path} does not describe a whole cluster."
            cause = "\n".join(dict.fromkeys(reasons))
            raise InputError(what, cause=cause, fix="Complete the input, and import it again.")
        within = f"{dotted(fault.path[len(path) :])}: " * (path != fault.path)
        left_out.append(LeftOut(path, _removed(document, path), f"{within}{fault.message} {fault.fix}"))
    return document


def without_defaults(document: Document) -> Document:
    """A key goes if the cluster resolves to the same without it."""
    document, wanted = copy.deepcopy(document), _meaning(document)
    for path in reversed(list(_paths(document))):
        value = _at(document, path)
        is_whole = not any(isinstance(key, int) for key in path) and not is_in_values(path[:-1])
        if is_whole and (not isinstance(value, dict) or not value or _is_reference((*path, ""))) and not _is_kept(path):
            trial = copy.deepcopy(document)
            _removed(trial, path)
            if (meaning := _meaning(trial)) == wanted or (meaning and path[-1] in ("os", "rke2") and value == {}):
                document, wanted = trial, meaning
    return document


def matches(pattern: tuple[str, ...], path: KeyPath) -> bool:
    """Whether one is the other, or lies within it."""
    return all(wanted in ("*", key) for wanted, key in zip(pattern, path, strict=False))


def _is_kept(path: KeyPath) -> bool:
    return any(len(path) == len(pattern) and matches(pattern, path) for pattern in _ALWAYS_WRITTEN)


def _is_reference(path: KeyPath) -> bool:
    section = section_at(path[:-1])
    return section is not None and section.model_fields.keys() == {"env", "file"}


def _meaning(document: Document) -> Document | None:
    spec, faults = validate(_as_read(document))
    return None if faults else resolved(spec)


def _plain(value: Any, path: KeyPath) -> Any:
    """Without None, which only a chart's values keep, and with short forms spelt out, so that they can be compared."""
    if isinstance(value, dict):
        kept = ((str(key), x) for key, x in value.items() if x is not None or is_in_values((*path, key)[:-1]))
        return {key: _plain(child, (*path, key)) for key, child in kept}
    if isinstance(value, list | tuple):
        return [_plain(child, (*path, index)) for index, child in enumerate(value)]
    value = str(value) if isinstance(value, str) else value
    section = section_at(path)
    return {section.short_for: value} if section and section.short_for and not isinstance(value, bool) else value


def _as_read(value: Any) -> Any:
    """As the file's reader would hand it over."""
    if isinstance(value, dict):
        return {key: _as_read(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_as_read(child) for child in value]
    return value if value is None or isinstance(value, str) else Unquoted(str(value).lower())


def _paths(value: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from _paths(value[key], (*path, key))


def _at(value: Any, path: KeyPath) -> Any:
    return _at(value[path[0]], path[1:]) if path else value


def _has(document: Document, path: KeyPath) -> bool:
    return not path or path in _paths(document)


def _removed(document: Document, path: KeyPath) -> Any:
    return _at(document, path[:-1]).pop(path[-1])
