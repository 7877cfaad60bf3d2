"""Finds a setting by its newest name, in the layout of any release."""

from functools import reduce

from kubewright.importers.hetzner_k3s.table import FLAT, MOVED, TABLE
from kubewright.importers.settings import Settings
from kubewright.importers.source import Document, Source

_ONLY_FLAT = (*FLAT.values(), "masters", "location", "disable_flannel", "verify_host_key")


class Config:
    def __init__(self, source: Source, document: Document, place: str) -> None:
        self.source = source
        self.root = source.settings(TABLE, document, place=place)
        self.is_flat = "networking" not in document and any(key in document for key in _ONLY_FLAT)

    def at(self, path: str) -> tuple[Settings, str]:
        """The section that has it, and its key there."""
        section, key = self._exactly(path)
        earlier = (FLAT if self.is_flat else MOVED).get(path)
        return self._exactly(earlier) if earlier and not section.has(key) else (section, key)

    def text(self, path: str, default: str = "") -> str:
        return Settings.text(*self.at(path), default)

    def number(self, path: str, default: int) -> int:
        return Settings.number(*self.at(path), default)

    def flag(self, path: str, default: bool) -> bool:
        return Settings.flag(*self.at(path), default)

    def unsupported(self, path: str, instead: str) -> None:
        Settings.unsupported(*self.at(path), instead)

    def idle(self, why: str, *paths: str) -> None:
        for section, key in map(self.at, paths):
            section.idle(why, key)

    def idle_unless_set(self, path: str) -> None:
        """For what is not supported, but which most files have as blank or false."""
        section, key = self.at(path)
        if str(section.peek(key)).lower() in ("", "false", "no", "off"):
            section.idle("It is off, as it is here.", key)

    def _exactly(self, path: str) -> tuple[Settings, str]:
        *parents, key = path.split(".")
        return reduce(Settings.section, parents, self.root), key
