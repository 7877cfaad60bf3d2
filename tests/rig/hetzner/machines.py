"""Calls the hooks behind which real hosts stand. They run in threads of their own, outside the simulator's lock."""

import copy
import traceback
from concurrent.futures import ThreadPoolExecutor, wait


class Machines:
    def __init__(self, violations):
        self.hooks, self._violations, self._calls = None, violations, []
        # One thread for balancers keeps their configurations in order.
        self._for_servers, self._for_balancers = ThreadPoolExecutor(4), ThreadPoolExecutor(1)
        self._last_for_balancers = []

    def server(self, hook, *arguments):
        return self._submit(self._for_servers, [hook], arguments)

    def restart(self, server):
        return self._submit(self._for_servers, ["stop", "start"], [server])

    def balancer(self, hook, *arguments):
        if hasattr(self.hooks, "balance"):
            self._last_for_balancers = [self._submit(self._for_balancers, [hook], arguments)]

    def wait_for_balancers(self):
        wait(self._last_for_balancers)

    def wait(self):
        """Says whether any hook was running."""
        running = [call for call in self._calls if not call.done()]
        wait(running)
        return bool(running)

    def close(self):
        self._for_servers.shutdown()
        self._for_balancers.shutdown()

    def _submit(self, threads, names, arguments):
        if self.hooks is None:
            return None
        self._calls.append(threads.submit(self._call, self.hooks, names, copy.deepcopy(arguments)))
        return self._calls[-1]

    def _call(self, hooks, names, arguments):
        try:
            for name in names:
                getattr(hooks, name)(*arguments)
        except Exception:
            self._violations.append(f"machines.{name} failed: {traceback.format_exc()}")
            raise
