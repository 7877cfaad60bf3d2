"""How a run ends early. The first Ctrl-C lets the running steps end and starts no other. The second stops at once."""

import asyncio
import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from kubewright.engine.runner import Event, Listener, run_steps
from kubewright.engine.steps import Context, Step

Result = TypeVar("Result")


class Permit(Protocol):
    """The right to change things, which can be lost during a run."""

    @property
    def lost(self) -> asyncio.Event: ...

    async def confirm(self) -> None:
        """Raises once it is lost."""


class Relay:
    """Passes Ctrl-C on to runs in other threads. Only the main thread gets signals."""

    def __init__(self) -> None:
        self.presses = 0
        self._waiting: dict[Callable[[], object], int] = {}
        self._lock = threading.Lock()

    def press(self) -> None:
        with self._lock:
            self.presses += 1
            for wake in (wake for wake, press in self._waiting.items() if press == self.presses):
                wake()

    @contextlib.contextmanager
    def calling(self, react: Callable[[], object], *, at_press: int) -> Iterator[None]:
        """In the running loop, or right now if that press is past."""
        wake = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, react)
        with self._lock:
            self._waiting[wake], is_past = at_press, self.presses >= at_press
        try:
            if is_past:
                react()
            yield
        finally:
            with self._lock:
                del self._waiting[wake]


current_relay: ContextVar[Relay | None] = ContextVar("relay", default=None)


@dataclass(frozen=True)
class Runner:
    """asyncio's, but a relayed Ctrl-C ends its work just as the signal does."""

    plain: asyncio.Runner

    def run(self, work: Coroutine[Any, Any, Result], *, ends_at_press: int = 1) -> Result:
        if (relay := current_relay.get()) is None:
            return self.plain.run(work)

        async def until_pressed() -> Result:
            task = asyncio.current_task()
            assert task
            with relay.calling(task.cancel, at_press=ends_at_press):
                return await work

        try:
            return self.plain.run(until_pressed())
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None


def run_gently(
    runner: Runner, steps: Sequence[Step[Context]], context: Context, listener: Listener, permit: Permit
) -> list[Event]:
    """Raises KeyboardInterrupt afterwards if there was one."""
    stop = asyncio.Event()
    loop = runner.plain.get_loop()
    latest: dict[str, Event] = {}
    owns_signals = threading.current_thread() is threading.main_thread()

    def follow(event: Event) -> None:
        latest[event.step.id] = event
        listener(event)

    def interrupt() -> None:
        stop.set()
        if owns_signals:
            loop.remove_signal_handler(signal.SIGINT)
        for event in latest.values():
            if event.state in ("started", "working"):
                listener(replace(event, state="working", text="finishing; Ctrl-C again stops at once"))

    async def run() -> list[Event]:
        with (current_relay.get() or Relay()).calling(interrupt, at_press=1):
            return await _while_permitted(run_steps(steps, context, follow, stop=stop, gate=permit.confirm), permit)

    if owns_signals:
        loop.add_signal_handler(signal.SIGINT, interrupt)
    try:
        endings = runner.run(run(), ends_at_press=2)
    finally:
        if owns_signals:
            loop.remove_signal_handler(signal.SIGINT)
    if stop.is_set():
        raise KeyboardInterrupt
    return endings


async def _while_permitted(run: Coroutine[Any, Any, list[Event]], permit: Permit) -> list[Event]:
    work = asyncio.create_task(run)
    loss = asyncio.create_task(permit.lost.wait())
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
def in_background(runner: Runner) -> Iterator[None]:
    """Keeps connections and leases alive while this thread waits for a person."""
    loop = runner.plain.get_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
