"""Waits for Hetzner's actions. All steps share one poll, because each request counts against the hourly limit."""

import asyncio
from dataclasses import dataclass, field

from kubewright.errors import KubewrightError
from kubewright.providers.hetzner import api as requests
from kubewright.providers.hetzner.api import Api, Json

LONGEST_SECONDS = 1800
_BATCH = 25  # As in Hetzner's own Go client.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 15.0


class ActionError(KubewrightError):
    def __init__(self, action: Json) -> None:
        error = action.get("error") or {"code": "timeout", "message": f"It still runs after {LONGEST_SECONDS} s."}
        cause, fix = f"{error['code']}: {error['message']}", "Run the command again. It goes on from here."
        super().__init__(f"Hetzner's action {action['command']} failed.", cause=cause, fix=fix)
        self.code = error["code"]


@dataclass
class Waiter:
    api: Api
    _pending: dict[int, asyncio.Future[Json]] = field(default_factory=dict)
    _poller: asyncio.Task[None] | None = None

    async def finish(self, answer: Json) -> None:
        """All the actions in a request's answer."""
        actions = filter(None, (answer.get("action"), *(answer.get("next_actions") or ()), *answer.get("actions", ())))
        endings = [self._ending(action) for action in actions]
        if self._pending and (self._poller is None or self._poller.done()):
            self._poller = asyncio.create_task(self._poll())
        for action in await asyncio.gather(*endings):
            if action["status"] != "success":
                raise ActionError(action)

    def _ending(self, action: Json) -> asyncio.Future[Json]:
        future: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        if action["status"] == "running":
            self._pending[action["id"]] = future
        else:
            future.set_result(action)
        return future

    async def _poll(self) -> None:
        """Oldest first: while most of those still run, it is not worth asking about the younger."""
        waited = 0.0
        try:
            while self._pending:
                await requests.pause(pause := min(_FIRST_PAUSE + waited / 2, _LONGEST_PAUSE))
                waited += pause
                ended = _BATCH
                while self._pending and ended > _BATCH // 2:
                    ended = await self._ask(sorted(self._pending)[:_BATCH], give_up=waited > LONGEST_SECONDS)
                    waited = min(waited, 2) if ended else waited
        except Exception as error:
            for future in self._pending.values():
                if not future.done():
                    future.set_exception(error)
            self._pending.clear()

    async def _ask(self, ids: list[int], *, give_up: bool) -> int:
        actions = (await self.api.request("GET", "/actions", id=ids))["actions"]
        ended = [action for action in actions if action["status"] != "running" or give_up]
        if give_up and not ended:
            raise KubewrightError("Hetzner no longer knows of its own actions.", fix="Run the command again.")
        for action in ended:
            if not (future := self._pending.pop(action["id"])).done():
                future.set_result(action)
        return len(ended)
