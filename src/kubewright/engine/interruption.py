"""How a run ends early. The first Ctrl-C lets the running steps end and starts no other. The second stops at once."""

import asyncio
import contextlib
import signal
import threading
from collections.abc import Coroutine, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from kubewright.engine.runner import Event, Listener, run_steps
from kubewright.engine.steps import Context, Step


class Permit(Protocol):
    """The right to change things, which can be lost during a run."""

    @property
    def lost(self) -> asyncio.Event: ...

    async def confirm(self) -> None:
        """Raises once it is lost."""


def run_gently(
    runner: asyncio.Runner, steps: Sequence[Step[Context]], context: Context, listener: Listener, permit: Permit
) -> list[Event]:
    """Raises KeyboardInterrupt afterwards if there was one."""
    stop, loop = asyncio.Event(), runner.get_loop()
    latest: dict[str, Event] = {}

    def follow(event: Event) -> None:
        latest[event.step.id] = event
        listener(event)

    def interrupt() -> None:
        stop.set()
        loop.remove_signal_handler(signal.SIGINT)
        for event in latest.values():
            if event.state in ("started", "working"):
                listener(replace(event, state="working", text="finishing; Ctrl-C again stops at once"))

    owns_signals = threading.current_thread() is threading.main_thread()
    if owns_signals:
        loop.add_signal_handler(signal.SIGINT, interrupt)
    try:
        endings = runner.run(
            _while_permitted(run_steps(steps, context, follow, stop=stop, gate=permit.confirm), permit)
        )
    finally:
        if owns_signals:
            loop.remove_signal_handler(signal.SIGINT)
    if stop.is_set():
        raise KeyboardInterrupt
    return endings


async def _while_permitted(run: Coroutine[Any, Any, list[Event]], permit: Permit) -> list[Event]:
    work, loss = asyncio.create_task(run), asyncio.create_task(permit.lost.wait())
    try:
        await asyncio.wait([work, loss], return_when=asyncio.FIRST_COMPLETED)
    finally:
        work.cancel()
        loss.cancel()
        await asyncio.wait([work, loss])
    if permit.lost.is_set():
        await permit.confirm()
    return work.result()


@contextlib.contextmanager
def in_background(runner: asyncio.Runner) -> Iterator[None]:
    """Keeps connections and leases alive while this thread waits for a person."""
    loop = runner.get_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
