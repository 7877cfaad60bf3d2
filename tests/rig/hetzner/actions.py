"""Work that takes time. An action's effect lands when it ends, and until then it locks what it works on."""

import heapq
import itertools
from collections import Counter

from tests.rig.hetzner.clock import timestamp

DURATIONS = {"create_server": 0.2, "create_image": 0.2, "delete_server": 0.1, "start_server": 0.1}
USUAL_DURATION = 0.05


def nothing():
    pass


class Action:
    def __init__(self, number, command, resources, started):
        self.id, self.command, self.resources, self.started = number, command, resources, started
        self.status, self.error, self.finished = "running", None, None
        self.followers, self.work = [], None

    def view(self):
        return {
            "id": self.id,
            "command": self.command,
            "status": self.status,
            "progress": 0 if self.status == "running" else 100,
            "started": timestamp(self.started),
            "finished": self.finished and timestamp(self.finished),
            "resources": [{"id": item["id"], "type": item.kind.removesuffix("s")} for item in self.resources],
            "error": self.error,
        }


class Actions:
    def __init__(self, clock):
        self._clock, self._numbers = clock, itertools.count(9_000_000_001)
        self._timetable, self._overdue, self._locks = [], [], Counter()
        self.all, self.durations = {}, dict(DURATIONS)
        self.doomed = lambda command: False

    def start(self, command, resources, effect=nothing, *, undo=nothing, begin=nothing, after=None, locks=None):
        """`begin` may return a future, which the action waits for. Unless told, it locks its first resource."""
        action = Action(next(self._numbers), command, resources, self._clock.now())
        action.effect, action.undo, action.begin = effect, undo, begin
        action.locks = [item["id"] for item in (resources[:1] if locks is None else locks)]
        action.doomed, action.duration = self.doomed(command), self.durations.get(command, USUAL_DURATION)
        self.all[action.id] = action
        self._locks.update(action.locks)
        if after:
            self.all[after["id"]].followers.append(action)
        else:
            self._begin(action, action.started)
        return action.view()

    def locked(self, item):
        return self._locks[item["id"]] > 0

    def settle(self):
        """Ends what is due, and says whether there was any."""
        now, ended = self._clock.now(), False
        for action in [action for action in self._overdue if action.work.done()]:
            self._overdue.remove(action)
            heapq.heappush(self._timetable, (now, action.id))
        while self._timetable and self._timetable[0][0] <= now:
            moment, number = heapq.heappop(self._timetable)
            action = self.all[number]
            if action.work and not action.work.done():
                self._overdue.append(action)
            else:
                self._end(action, moment, failed=action.doomed or bool(action.work and action.work.exception()))
                ended = True
        return ended

    def _begin(self, action, moment):
        if not action.doomed:
            action.work = action.begin()
        heapq.heappush(self._timetable, (moment + action.duration, action.id))

    def _end(self, action, moment, failed):
        action.status, action.finished = "error" if failed else "success", moment
        self._locks.subtract(action.locks)
        if failed:
            action.error = {"code": "action_failed", "message": "Action failed"}
            for follower in action.followers:
                self._end(follower, moment, failed)
            action.undo()
        else:
            action.effect()
            for follower in action.followers:
                self._begin(follower, moment)
