"""The first Ctrl-C lets the running steps end and starts no other. The second stops at once."""

import asyncio
import signal
import threading
from collections.abc import Sequence
from dataclasses import replace

from kubewright.engine.runner import Event, Listener, run_steps
from kubewright.engine.steps import Context, Step


def run_gently(
    runner: asyncio.Runner, steps: Sequence[Step[Context]], context: Context, listener: Listener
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
        endings = runner.run(run_steps(steps, context, follow, stop=stop))
    finally:
        if owns_signals:
            loop.remove_signal_handler(signal.SIGINT)
    if stop.is_set():
        raise KeyboardInterrupt
    return endings
