"""Lists within a message."""

from collections.abc import Sequence


def in_a_row(names: Sequence[str], most: int = 8) -> str:
    """Like "a, b and c". Past `most`, the rest are counted."""
    words = [*names[:most], f"{len(names) - most} more"] if len(names) > most else names
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else "".join(words)
