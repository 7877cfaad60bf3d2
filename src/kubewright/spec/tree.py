"""Reads YAML into a tree that remembers lines, keeps numbers as they were typed, and stays within limits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from kubewright.spec.problems import KeyPath, Problem, dotted

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 50
# Aliases may add this many values to a file, or ten times its own, whichever is more.
ALIAS_ALLOWANCE = 50_000
# Long text counts as several values, or aliases of one huge scalar would pass for few.
_CHARACTERS_PER_VALUE = 50

_NULLS = ("", "~", "null", "Null", "NULL")
_CORE_TAG = "tag:yaml.org,2002:"
_CORE_TYPES = ("str", "int", "float", "bool", "null", "map", "seq")
_SPACE_AFTER_RESET = "Inside { }, put a space after it: {key: !reset }."


class Unquoted(str):
    """A scalar typed without quotes. Its key's type decides what it is, so the version 1.30 never becomes 1.3."""

    __slots__ = ()


@dataclass
class Tree:
    value: "dict[str, Tree] | list[Tree] | str | None"
    line: int
    reset: bool = False
    size: int = 1
    depth: int = 0

    def data(self) -> Any:
        if isinstance(self.value, dict):
            return {key: child.data() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.data() for child in self.value]
        return self.value

    def find(self, path: KeyPath) -> "Tree | None":
        if not path:
            return self
        if isinstance(self.value, dict) and path[0] in self.value:
            return self.value[str(path[0])].find(path[1:])
        if isinstance(self.value, list) and isinstance(path[0], int) and path[0] < len(self.value):
            return self.value[path[0]].find(path[1:])
        return None

    def line_of(self, path: KeyPath) -> int:
        """The line of the key at `path`, or of the nearest parent that the file has."""
        found = self.find(path)
        return found.line if found else self.line_of(path[:-1])

    def at(self, line: int) -> "Tree":
        return Tree(self.value, line, self.reset, self.size, self.depth)


@dataclass
class _UnreadableError(Exception):
    problem: Problem


@dataclass
class _Reader:
    stream: Iterator[Any]
    problems: list[Problem] = field(default_factory=list)
    anchors: dict[str, Tree] = field(default_factory=dict)
    written: int = 0
    aliased: int = 0

    def documents(self) -> list[Tree]:
        starts = (event for event in self.stream if isinstance(event, events.DocumentStartEvent))
        trees = [self._value(next(self.stream), ()) for _ in starts]
        return [tree for tree in trees if tree.value is not None]

    def _value(self, event: Any, path: KeyPath) -> Tree:
        line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, line, path)
        self.written += 1
        if isinstance(event, events.ScalarEvent):
            tree = Tree(_scalar(event, line), line, size=_weight(event.value))
        else:
            _check_depth(len(path) + 1, line)
            value = self._map(path) if isinstance(event, events.MappingStartEvent) else self._list(path)
            children = list(value.values()) if isinstance(value, dict) else value
            size = sum(child.size for child in children)
            depth = max((child.depth for child in children), default=0)
            size += sum(map(_weight, value)) if isinstance(value, dict) else 0
            tree = Tree(value, line, size=size + 1, depth=depth + 1)
        if event.tag == "!reset":
            tree.reset = True
        elif event.tag and event.tag.startswith("!reset,"):
            raise _UnreadableError(
                Problem(line, dotted(path), "YAML cannot tell where !reset ends.", _SPACE_AFTER_RESET)
            )
        elif event.tag and event.tag.removeprefix(_CORE_TAG) not in _CORE_TYPES:
            # Neither a tag nor an alias is ever shown: it may be a password that starts with ! or *.
            fix = "The only tag is !reset. Put text that starts with ! in quotes."
            self.problems.append(Problem(line, dotted(path), "Unknown tag.", fix))
        if event.anchor:
            self.anchors[event.anchor] = tree
        return tree

    def _alias(self, anchor: str, line: int, path: KeyPath) -> Tree:
        if anchor not in self.anchors:
            fix = "Define its &anchor above and outside this value. Put text that starts with * in quotes."
            raise _UnreadableError(Problem(line, dotted(path), "This alias has no anchor.", fix))
        tree = self.anchors[anchor]
        _check_depth(len(path) + tree.depth, line)
        self.aliased += tree.size
        if self.aliased > max(ALIAS_ALLOWANCE, 10 * self.written):
            message = f"Aliases expand to over {self.aliased:,} values, out of proportion to the file."
            raise _UnreadableError(Problem(line, "", message, "Do not nest aliases in one another."))
        return tree.at(line)

    def _list(self, path: KeyPath) -> list[Tree]:
        items: list[Tree] = []
        while not isinstance(event := next(self.stream), events.SequenceEndEvent):
            items.append(self._value(event, (*path, len(items))))
        return items

    def _map(self, path: KeyPath) -> dict[str, Tree]:
        entries: dict[str, Tree] = {}
        while not isinstance(event := next(self.stream), events.MappingEndEvent):
            key = self._value(event, (*path, "?"))
            name = event.value if isinstance(event, events.ScalarEvent) and key.value is None else key.value
            if not isinstance(name, str):
                fix = "Use plain text as a key. Put text that starts with { or [ in quotes."
                raise _UnreadableError(Problem(key.line, dotted(path), "This key is a list or a map.", fix))
            value = self._value(next(self.stream), (*path, name)).at(key.line)
            if name in entries:
                message = f"This key is already set on line {entries[name].line}."
                self.problems.append(Problem(key.line, dotted((*path, name)), message, "Keep one of the two."))
            else:
                entries[name] = value
        return self._with_merge_key(entries, path)

    def _with_merge_key(self, entries: dict[str, Tree], path: KeyPath) -> dict[str, Tree]:
        if (merged := entries.pop("<<", None)) is None:
            return entries
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if isinstance(source.value, dict):
                entries |= {key: child for key, child in source.value.items() if key not in entries}
            else:
                self.problems.append(Problem(merged.line, dotted(path), "<< needs a map.", "Write <<: *anchor."))
        return entries


def _weight(text: str) -> int:
    return 1 + len(text) // _CHARACTERS_PER_VALUE


def _scalar(event: Any, line: int) -> str | None:
    if event.style or event.tag == _CORE_TAG + "str":
        try:  # JSON escapes a character beyond U+FFFF as two halves, which the parser leaves apart.
            return str(event.value).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise _UnreadableError(_bad_escape(line)) from None
    return None if event.value in _NULLS else Unquoted(event.value)


def _bad_escape(line: int) -> Problem:
    return Problem(line, "", "This escape stands for no character.", "Correct it, or use single quotes.")


def _check_depth(depth: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise _UnreadableError(Problem(line, "", f"Nesting is deeper than {MAX_DEPTH} levels.", "Flatten it."))


def _events(text: str) -> Iterator[Any]:
    """The parser's events. For two mistakes it raises Python's own errors, which carry no position."""
    yaml = YAML(typ="safe", pure=True)
    try:
        yield from yaml.parse(text)
    except (ValueError, OverflowError):
        escape = re.search(r"\\U(?!000|0010)", text)
        raise _UnreadableError(_bad_escape(text.count("\n", 0, escape.start() if escape else 0) + 1)) from None
    except AssertionError:
        line = text.count("\n", 0, text.find("%YAML")) + 1
        raise _UnreadableError(Problem(line, "", "This version of YAML is unknown.", "Remove the line.")) from None


def read_documents(text: str) -> tuple[list[Tree], list[Problem]]:
    """Each document that is not empty, and what is wrong with the YAML itself."""
    reader = _Reader(_events(text))
    try:
        return reader.documents(), reader.problems
    except _UnreadableError as error:
        problem = error.problem
    except MarkedYAMLError as error:
        problem = _syntax_problem(error, text)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        problem = Problem(line, "", "This line holds a control character.", "Remove it, and save the file as UTF-8.")
    return [], [*reader.problems, problem]


def _syntax_problem(error: Any, text: str) -> Problem:
    mark = error.problem_mark or error.context_mark
    if text[mark.index : mark.index + 1] == "\t":
        return Problem(mark.line + 1, "", "YAML does not allow a tab here.", "Use spaces.")
    # Text copied from a web page often has these, and the parser stumbles only on a later line.
    if blank := re.search(r"(^ *|^[^#\n]*:)\xa0", text[: mark.index + 1], re.MULTILINE):
        line = text.count("\n", 0, blank.end()) + 1
        return Problem(line, "", "This line holds a no-break space.", "Type a plain space in its place.")
    if text.endswith(("!reset", "!reset}", "!reset]"), 0, mark.index):
        return Problem(mark.line + 1, "", "YAML cannot tell where !reset ends.", _SPACE_AFTER_RESET)
    # The parser quotes what it found. More than a character of that, unless it is a token's name, may be a secret.
    reason = re.sub(r" '!.+'", "", error.problem)
    begun = f" in what begins on line {error.context_mark.line + 1}" if error.context_mark else ""
    fix = "Check the indentation, brackets and quotes."
    return Problem(mark.line + 1, "", f"This is not valid YAML: {reason}{begun}.", fix)
