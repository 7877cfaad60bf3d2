"""What backups are called, and which of them retention removes. `scripts/backup.sh` follows the same rules."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

LABELS = ("manual", "automatic", "scheduled", "before-restore", "survivor")
MANUAL, AUTOMATIC, SCHEDULED, BEFORE_RESTORE, SURVIVOR = LABELS
ID_LENGTH = 8
_TIME = "%Y%m%d-%H%M%S"
_FILE_NAME = rf"([0-9]{{8}}-[0-9]{{6}})-(?:([0-9a-f]{{{ID_LENGTH}}})-)?({'|'.join(LABELS)})\.tar"


@dataclass(frozen=True)
class Entry:
    name: str  # Without `.tar`. Names sort by time.
    taken: datetime
    id_prefix: str | None  # The first backups' names had none.
    label: str

    @property
    def file_name(self) -> str:
        return f"{self.name}.tar"

    def is_of(self, cluster_id: str) -> bool:
        return self.id_prefix == cluster_id[:ID_LENGTH]


def parse(file_name: str) -> Entry | None:
    if not (match := re.fullmatch(_FILE_NAME, file_name)):
        return None
    try:
        taken = datetime.strptime(match[1], _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None
    return Entry(file_name.removesuffix(".tar"), taken, match[2], match[3])


def name_for(taken: datetime, cluster_id: str, label: str) -> str:
    """Without `.tar`, as `Entry.name` is."""
    return f"{taken.astimezone(UTC):{_TIME}}-{cluster_id[:ID_LENGTH]}-{label}"


def surplus(entries: Iterable[Entry], cluster_id: str, label: str, keep: int) -> list[Entry]:
    """Oldest first. Only of this very cluster, so that one made again under its name spares its predecessor's."""
    own = {entry for entry in entries if entry.is_of(cluster_id) and entry.label == label}
    return sorted(own, key=lambda entry: entry.name)[: max(len(own) - keep, 0)]
