"""What changes in an object or in a chart's values, as lines that hold no secret."""

import difflib
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, quote_plus

from kubewright.addons.objects import CRD, OWNER_LABEL, Object, Ref, dig, dump, map_leaves
from kubewright.masking import MASK, Masker

_MOST_LINES = 40
_SHORTEST_LINE = 8
_OF_THE_SERVER = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"  # A whole copy, secrets included.


def disguises(secret: str) -> set[str]:
    """How it may look once a chart's template has quoted or indented it."""
    in_json = {json.dumps(secret, ensure_ascii=is_ascii)[1:-1] for is_ascii in (False, True)}
    in_go = {re.sub("[&<>]", lambda match: f"\\u{ord(match[0]):04x}", text) for text in in_json}
    lines = {line.strip() for line in secret.splitlines() if len(line.strip()) >= _SHORTEST_LINE}
    return {secret, quote_plus(secret), quote(secret, safe=""), secret.replace("'", "''"), *in_json, *in_go, *lines}


def substance(item: Object) -> Object:
    metadata = {key: value for key, value in item["metadata"].items() if key not in _OF_THE_SERVER}
    for key, unwanted in (("labels", OWNER_LABEL), ("annotations", _LAST_APPLIED)):
        if kept := {name: text for name, text in (metadata.pop(key, None) or {}).items() if name != unwanted}:
            metadata[key] = kept
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}


@dataclass(frozen=True)
class Differ:
    masker: Masker
    sensitive: Collection[str]  # Kinds, beside Secret.

    def of_object(self, ref: Ref, old: Object | None, new: Object | None) -> Iterator[str]:
        if old is None or new is None:
            yield f"{'-' if old else '+'} {ref}"
        elif (old := substance(old)) != (new := substance(new)):
            yield f"~ {ref}"
            if ref.kind == "Secret" or ref.kind in self.sensitive:
                shown = ("apiVersion", "kind", "metadata", "type")
                old, new = (
                    x | {k: _hidden(v, dig(old, k)) for k, v in x.items() if k not in shown} for x in (old, new)
                )
            if ref.type != CRD:
                yield from self._lines(old, new)

    def of_values(self, old: Object, new: Object, *, are_ours: bool) -> Iterator[str]:
        """Of values that someone else set, nobody has said which are secret."""
        if old != new:
            yield "~ values"
            yield from self._lines(old if are_ours else _unless_same(old, new), new)

    def _lines(self, old: Object, new: Object) -> Iterator[str]:
        before, after = (self._text(item).splitlines() if item else [] for item in (old, new))
        changes = list(difflib.unified_diff(before, after, n=2, lineterm=""))[3:]
        for line in changes[:_MOST_LINES]:
            yield "    ..." if line.startswith("@@") else f"  {line[0]} {line[1:200]}"
        if len(changes) > _MOST_LINES:
            yield f"    ... and {len(changes) - _MOST_LINES} more lines"
        elif not changes:
            yield "    a secret in it changes"

    def _text(self, item: Object) -> str:
        """Masked before it is YAML, whose quoting would disguise a secret."""
        return dump(map_leaves(item, lambda leaf: self.masker.mask(leaf) if isinstance(leaf, str) else leaf))


def _unless_same(value: Any, new: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unless_same(child, dig(new, key)) for key, child in value.items()}
    return value if value == new else MASK


def _hidden(value: Any, old: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(child, dig(old, key)) for key, child in value.items()}
    return MASK if value == old or old is None else "<hidden, changed>"
