"""What is wrong with a file, and where."""

import difflib
import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from kubewright.errors import InputError
from kubewright.masking import MASK

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Fault:
    """A mistake at a key, before its line is known."""

    path: KeyPath
    message: str
    fix: str
    in_key: bool = False  # The key itself is wrong, whatever its value.


@dataclass
class Doubts:
    """The places that were wrong and set aside. A check that would draw conclusions from one keeps quiet."""

    paths: set[KeyPath] = field(default_factory=set)

    def add(self, path: KeyPath) -> None:
        self.paths |= {path, (*path[:-1], "*")}

    def about(self, *path: str | int) -> bool:
        """Whether this or a parent is in doubt. A last part `*` stands for any one entry of a map."""
        return any(path[:end] in self.paths for end in range(1, len(path) + 1))


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    key: str
    message: str
    fix: str


class FileError(InputError):
    """All that is wrong with one file."""

    def __init__(self, file: str, problems: Iterable[Problem]) -> None:
        self.file = file
        self.problems = sorted(set(problems))
        lines = [f"{file}:{p.line}: {p.key + ': ' if p.key else ''}{p.message} {p.fix}" for p in self.problems]
        super().__init__(f"{file} has {len(lines)} error{'s' * (len(lines) != 1)}.", cause="\n".join(lines))


def dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{shown(part)}" for part in path).removeprefix(".")


def shown(text: str) -> str:
    """The user's text for a message: short, on one line, and without what looks like a key or a login."""
    login, at, rest = text.rpartition("@")
    if "\n" in text.strip() or "PRIVATE KEY" in text:
        return MASK
    text = f"{MASK}{at}{rest}" if ":" in login else text
    return (text if len(text) <= 80 else f"{text[:77]}...").replace("\n", "\\n")


def quoted(value: object) -> str:
    if isinstance(value, dict | list):
        return "A map" if isinstance(value, dict) else "A list"
    return f'"{shown("" if value is None else str(value))}"'


def nearest(word: str, choices: Iterable[str]) -> str | None:
    # The choices may be names from the file, and comparing each with each would be quadratic.
    by_lower_case = {choice.lower(): choice for choice in itertools.islice(choices, 200)}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def listed(choices: Collection[str]) -> str:
    return ", ".join(map(shown, itertools.islice(choices, 20))) + ", ..." * (len(choices) > 20)


def suggest(word: str, choices: Collection[str]) -> str:
    if match := nearest(word, choices):
        return f"Did you mean {quoted(match)}?"
    return f"Use one of: {listed(choices)}."
