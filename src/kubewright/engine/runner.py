"""Runs steps as soon as those they wait for have ended. A failure stops only what needs it."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from kubewright.engine.steps import Context, Step, check_graph
from kubewright.errors import KubewrightError

log = logging.getLogger(__name__)

State = Literal["started", "working", "done", "failed", "skipped"]


@dataclass(frozen=True)
class Event:
    step: Step[Any]
    state: State
    seconds: float = 0.0
    text: str = ""
    fraction: float | None = None
    error: KubewrightError | None = None


Listener = Callable[[Event], None]


async def run_steps(
    steps: Sequence[Step[Context]], context: Context, listener: Listener, *, at_once: int = 100
) -> list[Event]:
    """Returns how each step ended, in the steps' order."""
    check_graph(steps)
    slots = asyncio.Semaphore(at_once)
    tasks: dict[str, asyncio.Task[Event]] = {}

    def emit(event: Event) -> Event:
        log.info("%s: %s %s", event.step.id, event.state, event.error or event.text)
        listener(event)
        return event

    async def run_in_turn(step: Step[Context]) -> Event:
        for link in step.after:
            await tasks[link]
        for link in step.needs:
            if (await tasks[link]).state != "done":
                return emit(Event(step, "skipped", text=f"needs {link}"))
        async with slots:
            return await _run(step, context, emit)

    async with asyncio.TaskGroup() as group:
        tasks |= {step.id: group.create_task(run_in_turn(step)) for step in steps}
    return [task.result() for task in tasks.values()]


async def _run(step: Step[Context], context: Context, emit: Callable[[Event], Event]) -> Event:
    start = time.monotonic()

    def report(text: str, fraction: float | None = None) -> None:
        emit(Event(step, "working", time.monotonic() - start, text, fraction))

    emit(Event(step, "started"))
    try:
        await step.action.run(context, report)
    except KubewrightError as error:
        return emit(Event(step, "failed", time.monotonic() - start, error=error))
    except Exception as error:
        log.exception("%s raised", step.id)
        unexpected = KubewrightError(f"{type(error).__name__}: {error}", fix="The log has the details.")
        return emit(Event(step, "failed", time.monotonic() - start, error=unexpected))
    return emit(Event(step, "done", time.monotonic() - start))
