"""Reads one map of another tool's settings, and remembers what became of each."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar, overload

from kubewright.importers.tables import Fate, Kind, Table, not_needed, not_supported
from kubewright.importers.values import Unknown, known_part, unknown_in
from kubewright.spec.problems import nearest, quoted

Value = TypeVar("Value")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Finding:
    setting: str  # Its name in the table.
    place: str  # Where the input has it.
    fate: Fate
    value: Any = field(default=None, compare=False, repr=False)


class Settings:
    """A getter gives its default for what is missing or null, and also, with a report, for what it cannot use."""

    def __init__(self, table: Table, values: dict[str, Any], name: str = "", place: str = "") -> None:
        self._table, self._name, self.place = table, name, place
        self._values = {str(key): value for key, value in values.items() if value is not None}
        self._read: set[str] = set()
        self._verdicts: dict[str, Fate] = {}
        self._inner: dict[str, dict[str, Settings]] = {}
        self._exceptions: dict[str, Fate] = {}
        self._whole: Fate | None = None

    def has(self, key: str) -> bool:
        return self._spelt(key) in self._values

    def peek(self, key: str) -> Any:
        """As it is, unknown parts and all. It counts as read only after `take` or a getter."""
        return self._values.get(self._spelt(key))

    def take(self, key: str) -> Any:
        """For one that is carried whatever its value, like a secret or a link to another module."""
        self._read.add(self._spelt(key))
        return self.peek(key)

    def value(self, key: str) -> Any:
        """All that is known of it."""
        if unknown := unknown_in(value := self.take(key)):
            self.unsupported(key, unknown.why if value is unknown else f"A part of it is left out. {unknown.why}")
        return known_part(value)

    @overload
    def text(self, key: str) -> str | None: ...
    @overload
    def text(self, key: str, default: str) -> str: ...
    def text(self, key: str, default: str | None = None) -> str | None:
        """Blank text counts as missing."""
        text = self._converted(key, _text, "text")
        return text if text and text.strip() else default

    @overload
    def number(self, key: str) -> int | None: ...
    @overload
    def number(self, key: str, default: int) -> int: ...
    def number(self, key: str, default: int | None = None) -> int | None:
        return _or(self._converted(key, _number, "a whole number"), default)

    @overload
    def flag(self, key: str) -> bool | None: ...
    @overload
    def flag(self, key: str, default: bool) -> bool: ...
    def flag(self, key: str, default: bool | None = None) -> bool | None:
        return _or(self._converted(key, lambda value: _FLAGS[_text(value).lower()], "true or false"), default)

    @overload
    def texts(self, key: str, *, commas: bool = False) -> list[str] | None: ...
    @overload
    def texts(self, key: str, default: list[str], *, commas: bool = False) -> list[str]: ...
    def texts(self, key: str, default: list[str] | None = None, *, commas: bool = False) -> list[str] | None:
        """One text is a list of one, or with `commas` of its parts."""

        def listed(value: Any) -> list[str]:
            if isinstance(value, list):
                return [_text(item) for item in value if item is not None]
            return [part.strip() for part in (_text(value).split(",") if commas else [_text(value)]) if part.strip()]

        return _or(self._converted(key, listed, "a list"), default)

    def pairs(self, key: str) -> dict[str, str]:
        """A map of texts, like labels."""

        def mapped(value: Any) -> dict[str, str]:
            return {name: _text(item) for name, item in value.items() if item is not None}

        return self._converted(key, mapped, "a map of texts") or {}

    def section(self, key: str) -> "Settings":
        """It is empty if the input lacks it."""
        found = self._open(key, dict, "a map", lambda value: {"": value})
        return found.get("") or Settings(self._table, {}, self._setting(key))

    def sections(self, key: str) -> list["Settings"]:
        return list(self._open(key, list, "a list", lambda value: {f"[{n}]": x for n, x in enumerate(value)}).values())

    def named_sections(self, key: str) -> dict[str, "Settings"]:
        found = self._open(key, dict, "a map", lambda value: {f".{name}": x or {} for name, x in value.items()})
        return {name[1:]: section for name, section in found.items()}

    def unsupported(self, key: str, instead: str) -> None:
        """For a value that kubewright has no home for, though it has one for others."""
        self._verdicts.setdefault(self._spelt(key), not_supported(instead))

    def idle(self, why: str, *keys: str) -> None:
        """These, or all, have no effect in the old tool either, or kubewright does the same unasked."""
        self._verdicts |= dict.fromkeys(map(self._spelt, keys) if keys else self._values, not_needed(why))

    def carry(self, key: str, fate: Fate) -> None:
        """For a value that has a home, though most have none. A verdict of `unsupported` or `idle` goes before it."""
        self._exceptions[self._spelt(key)] = fate

    def as_a_whole(self, fate: Fate) -> None:
        """One finding stands for all of these settings, as for an entry that nothing uses."""
        self._whole = fate

    def findings(self) -> Iterator[Finding]:
        if self._whole:
            yield Finding(self._name, self.place, self._whole)
            return
        for key, value in self._values.items():
            setting = self._setting(key)
            fate = self._verdicts.get(key) or self._exceptions.get(key) or self._fate(key, setting)
            yield Finding(setting, self._place(key), fate, None if key in self._inner else value)
            if fate.kind == Kind.carried or key in self._read:
                for inner in self._inner.get(key, {}).values():
                    yield from inner.findings()

    def _fate(self, key: str, setting: str) -> Fate:
        if (fate := self._table.fate(setting)) is None:
            meant = nearest(key, self._table.keys_under(self._name))
            fix = (
                f"If you meant {quoted(meant)}, correct it and import again."
                if meant
                else "Look for it in docs/file.md."
            )
            return not_supported(f"kubewright knows no such setting of this tool. {fix}")
        if fate.kind != Kind.carried or key in self._read:
            return fate
        return not_supported(f"Beside your other settings it found no place. If it had an effect, see {fate.detail}")

    def _setting(self, key: str) -> str:
        return ".".join(filter(None, (self._name, key)))

    def _place(self, key: str) -> str:
        return ".".join(filter(None, (self.place, key)))

    def _spelt(self, key: str) -> str:
        """Its old name, if the input has only that."""
        if key in self._values:
            return key
        return next(
            (old for old in self._values if self._table.renamed.get(self._setting(old)) == self._setting(key)), key
        )

    def _converted(self, key: str, convert: Callable[[Any], Value], kind: str) -> Value | None:
        if (value := self.value(key)) is None or value == "":
            return None
        try:
            return convert(value)
        except (ValueError, KeyError, AttributeError):
            self.unsupported(key, f"It has to be {kind}. Correct it and import again.")
            return None

    def _open(
        self, key: str, shape: type, kind: str, entries: Callable[[Any], dict[str, Any]]
    ) -> dict[str, "Settings"]:
        value = self.take(key)
        spelt = self._spelt(key)
        if value is not None and spelt not in self._inner:
            parts = entries(value) if isinstance(value, shape) else {"": value if isinstance(value, Unknown) else ""}
            for wrong in (part for part in parts.values() if not isinstance(part, dict)):
                why = wrong.why if isinstance(wrong, Unknown) else f"It has to be {kind} of settings."
                self.unsupported(key, why if len(parts) == 1 else f"A part of it is left out. {why}")
            place = self._place(spelt)
            name = self._setting(key)
            self._inner[spelt] = {
                at: Settings(self._table, x, name, place + at) for at, x in parts.items() if isinstance(x, dict)
            }
        return self._inner.get(spelt, {})


def _or(value: Value | None, default: Value | None) -> Value | None:
    return default if value is None else value


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError
    return str(value).lower() if isinstance(value, bool) else str(value)


def _number(value: Any) -> int:
    return int(re.sub(r"\.0*$", "", _text(value).strip()))
