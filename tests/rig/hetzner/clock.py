"""Real time, plus whatever a test has skipped."""

import threading
import time
from datetime import UTC, datetime


class Clock:
    def __init__(self, on_advance):
        self._offset, self._on_advance, self._lock = time.time() - time.monotonic(), on_advance, threading.Lock()

    def now(self):
        """Seconds since 1970."""
        return time.monotonic() + self._offset

    def advance(self, seconds):
        with self._lock:
            self._offset += seconds
        self._on_advance()


def timestamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
