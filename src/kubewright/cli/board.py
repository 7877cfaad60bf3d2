"""A run on a terminal: a live line for each node."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rich.console import RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from kubewright.cli.console import messages, text
from kubewright.engine.runner import Event
from kubewright.engine.steps import Step


class Board:
    def __init__(self, steps: Sequence[Step[Any]]) -> None:
        self.steps: dict[str, dict[str, Step[Any]]] = defaultdict(dict)
        for step in steps:
            self.steps[step.subject][step.id] = step
        self.latest: dict[str, Event] = {}
        self.spinner = Spinner("dots", style="cyan")
        self.start = time.monotonic()

    def live(self) -> Live:
        return Live(self, console=messages, refresh_per_second=8, redirect_stdout=False)

    def note(self, event: Event) -> None:
        self.steps[event.step.subject].setdefault(event.step.id, event.step)
        self.latest[event.step.id] = event

    def __rich__(self) -> Table:
        table = Table.grid(padding=(0, 1))
        for _ in range(5):
            table.add_column(no_wrap=True, overflow="ellipsis")
        subjects = self.steps.copy()  # Another thread draws the board, while events may add to it.
        width = max(messages.width - max(map(len, subjects), default=0) - 24, 10)
        rows = [self._row(subject, list(steps.values()), width) for subject, steps in subjects.items()]
        room = max(messages.height - 3, 3)
        if len(rows) > room:
            rows.sort(key=lambda row: row[0])
        for _, cells in rows[:room]:
            table.add_row(*cells)
        more = f"and {len(rows) - room} more, " if len(rows) > room else ""
        table.add_row("", text((f"{more}{time.monotonic() - self.start:.0f} s", "dim")))
        return table

    def _row(self, subject: str, steps: list[Step[Any]], width: int) -> tuple[int, list[RenderableType]]:
        """How much the row matters when there is no room for all, and its cells."""
        events = [self.latest[step.id] for step in steps if step.id in self.latest]
        active = [event for event in events if event.state in ("started", "working")]
        failed = [event for event in events if event.state == "failed"]
        done = sum(event.state == "done" for event in events)
        mark: RenderableType
        if active:
            rank = 1
            mark = self.spinner
            doing = active[-1].text or active[-1].step.title
        elif failed:
            rank = 0
            mark = text(("✗", "red"))
            doing = f"failed to {failed[0].step.title}"
        elif done == len(steps):
            rank = 3
            mark = text(("✓", "green"))
            doing = "done"
        else:
            rank = 2
            mark = " "
            doing = "skipped" if len(events) == len(steps) else "waiting"
        bar = ProgressBar(len(steps), done + sum(event.fraction or 0 for event in active), width=12)
        return rank, [mark, text((subject, "bold")), bar, f"{done}/{len(steps)}", text(doing[:width])]
