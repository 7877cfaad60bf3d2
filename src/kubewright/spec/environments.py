"""Merges an environment over the base of its document."""

from collections.abc import Iterator

from kubewright.spec.base import Secret
from kubewright.spec.problems import Fault, KeyPath, Problem, dotted, suggest
from kubewright.spec.sections import keys_at, section_at
from kubewright.spec.tree import Tree

_SIZES = {"count": "autoscale", "autoscale": "count"}


def is_replaced_whole(path: KeyPath) -> bool:
    # A secret is one reference: {env: X} over {file: y} must not become both.
    if is_in_values(path):
        return False
    is_secret = section_at(path) is Secret or (len(path) == 4 and path[2] in ("secret_values", "parameters"))
    return is_secret or (len(path) == 3 and path[::2] == ("pools", "hosts"))


def is_in_values(path: KeyPath) -> bool:
    return path[2:3] == ("values",) and path[0] in ("addons", "workloads")


def _entries(tree: Tree | None) -> dict[str, Tree]:
    return tree.value if tree and isinstance(tree.value, dict) else {}


def _in_full(tree: Tree, path: KeyPath) -> Tree:
    """A short form sets one key, or none, and leaves the others to be inherited."""
    if not (isinstance(tree.value, str) and (section := section_at(path))):
        return tree
    if section.short_for:
        return Tree({section.short_for: tree}, tree.line)
    return Tree({}, tree.line) if tree.value.lower() == "true" and _may_be_true(path) else tree


def _may_be_true(path: KeyPath) -> bool:
    parent = section_at(path[:-1])
    return parent is not None and "Literal[False]" in str(parent.model_fields[str(path[-1])].annotation)


def merge(base: Tree | None, overlay: Tree, path: KeyPath = ()) -> Tree:
    """Maps merge; all else, and a pool's `hosts`, is replaced. `null` inherits and `!reset` removes."""
    if base and isinstance(base.value, dict) != isinstance(overlay.value, dict):
        base = _in_full(base, path)
        overlay = _in_full(overlay, path)
    if not isinstance(overlay.value, dict):
        return overlay
    if is_replaced_whole(path):
        return Tree({key: child for key, child in overlay.value.items() if not child.reset}, overlay.line)
    in_pool = len(path) == 2 and path[0] == "pools"
    known = keys_at(path)
    entries = dict(_entries(base))
    for key, child in overlay.value.items():
        if known and key not in known and key not in entries:
            entries[key] = child  # Even when it is null or reset, so that it is reported.
        elif child.reset:
            entries.pop(key, None)
        elif child.value is not None or is_in_values(path):
            if in_pool and key in _SIZES and _SIZES[key] not in overlay.value:
                entries.pop(_SIZES[key], None)
            entries[key] = merge(entries.get(key), child, (*path, key))
    return Tree(entries, overlay.line)


def idle_resets(base: Tree | None, overlay: Tree, path: KeyPath = ()) -> Iterator[Fault]:
    """A `!reset` of a name that the base lacks leaves in place what the user meant to remove."""
    inherited = _entries(base and _in_full(base, path))
    for key, child in _entries(overlay).items():
        if not child.reset:
            yield from idle_resets(inherited.get(key), child, (*path, key))
        elif len(path) >= 3 and is_replaced_whole(path[:3]):
            yield Fault((*path, key), "An environment's hosts replace the base's whole.", "Leave this key out.")
        elif key not in inherited and not keys_at(path):
            fix = suggest(key, inherited) if inherited else "Remove it."
            yield Fault((*path, key), "The base has nothing of this name to reset.", fix)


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
