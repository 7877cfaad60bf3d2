"""Named files in one place: a private folder, or a path in a bucket."""

from pathlib import Path
from typing import Protocol


class Shelf(Protocol):
    """Names are relative paths with `/`. Every write is atomic. A failure to look is an error, never "absent"."""

    @property
    def place(self) -> str:
        """A path or a URL, for messages."""

    def below(self, folder: str) -> "Shelf": ...

    def names(self) -> list[str]:
        """All below it, sorted."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, data: bytes) -> None: ...

    def upload(self, name: str, source: Path) -> None:
        """Streams, as `download` does: a snapshot may be gigabytes."""

    def download(self, name: str, target: Path) -> None: ...

    def delete(self, name: str) -> None:
        """One that is absent is no error."""
