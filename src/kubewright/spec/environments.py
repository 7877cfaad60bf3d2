"""Merges an environment over the base of its document."""

from collections.abc import Iterator

from kubewright.spec.problems import KeyPath, Problem, dotted
from kubewright.spec.tree import Tree

_SIZES = {"count": "autoscale", "autoscale": "count"}


def merge(base: Tree | None, overlay: Tree, path: KeyPath = ()) -> Tree:
    """Maps merge; all else, and a pool's `hosts`, is replaced. `null` inherits and `!reset` removes."""
    if not isinstance(overlay.value, dict):
        return overlay
    in_pool = len(path) == 2 and path[0] == "pools"
    entries = dict(base.value) if base and isinstance(base.value, dict) else {}
    for key, child in overlay.value.items():
        if child.reset:
            entries.pop(key, None)
        elif child.value is not None or "values" in path[2:3]:
            if in_pool and key in _SIZES and _SIZES[key] not in overlay.value:
                entries.pop(_SIZES[key], None)
            # A secret is one reference: {env: X} over {file: y} must not become both.
            replaces = (in_pool and key == "hosts") or key in ("private_key", "passphrase")
            entries[key] = merge(None if replaces else entries.get(key), child, (*path, key))
    return Tree(entries, base.line if base else overlay.line)


def misplaced_resets(tree: Tree, path: KeyPath = (), *, allowed: bool = False) -> Iterator[Problem]:
    if tree.reset and not allowed:
        message = "!reset only works on a key inside an environment."
        yield Problem(tree.line, dotted(path), message, "Remove the tag or the key.")
    elif tree.reset and tree.value is not None:
        yield Problem(tree.line, dotted(path), "!reset takes no value.", "Write either !reset or the new value.")
    if isinstance(tree.value, dict):
        inside = len(path) >= 2 and path[0] == "environments" and not any(isinstance(part, int) for part in path)
        for key, child in tree.value.items():
            yield from misplaced_resets(child, (*path, key), allowed=inside)
    elif isinstance(tree.value, list):
        for index, child in enumerate(tree.value):
            yield from misplaced_resets(child, (*path, index))
