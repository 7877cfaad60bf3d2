"""What is wrong with a file, and where."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kubewright.errors import InputError
from kubewright.masking import hide_passwords

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Fault:
    """A mistake at a key, before its line is known."""

    path: KeyPath
    message: str
    fix: str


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
        self.problems = sorted({Problem(p.line, p.key, hide_passwords(p.message), p.fix) for p in problems})
        lines = [f"{file}:{p.line}: {p.key + ': ' if p.key else ''}{p.message} {p.fix}" for p in self.problems]
        super().__init__(f"{file} has {len(lines)} error{'s' * (len(lines) != 1)}.", cause="\n".join(lines))


def dotted(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


def quoted(value: object) -> str:
    text = str(value)
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Sequence[str]) -> str:
    if match := nearest(word, choices):
        return f'Did you mean "{match}"?'
    return f"Use one of: {', '.join(choices[:20])}{', ...' * (len(choices) > 20)}."
