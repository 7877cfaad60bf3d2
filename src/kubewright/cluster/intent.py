"""What a command asks for beyond the file."""

from dataclasses import dataclass

from kubewright.backups.archive import Backup


@dataclass(frozen=True, kw_only=True)
class Intent:
    allow: frozenset[str] = frozenset()
    replace: str | None = None  # A node, or a whole pool.
    forget: str | None = None
    restore: Backup | None = None
    source: str = ""  # How to find that backup again.
    from_survivor: bool = False
    rotates_token: bool = False  # That of autoscaled nodes.

    @property
    def restores(self) -> bool:
        return self.from_survivor or self.restore is not None
