"""What a command asks for beyond the file."""

from dataclasses import dataclass

from kubewright.cluster.backups import Backup


@dataclass(frozen=True, kw_only=True)
class Intent:
    allow: frozenset[str] = frozenset()
    replace: str | None = None
    forget: str | None = None
    restore: Backup | None = None
