"""Failures on request."""

from tests.rig.hetzner.errors import ApiError, over_limit

BEFORE = ("502-before", "500-before", "429", "403-quota")
AFTER = ("502-after", "503-after", "drop-after")
HOWS = (*BEFORE, *AFTER, "action")
BAD_GATEWAY = "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>"


class Fault:
    """`fired` counts the requests that it has hit."""

    def __init__(self, nth, when, how, times, command):
        if how not in HOWS:
            raise ValueError(f"how={how!r} is not one of {HOWS}")
        self.how, self.fired = how, 0
        self._nth, self._when, self._times, self._command, self._seen = nth, when, times, command, 0

    def aims_at(self, request):
        if self._when and not self._when(request):
            return False
        self._seen += 1
        if self._nth is None:
            return self.fired < self._times
        return self._nth <= self._seen < self._nth + self._times

    def dooms_one_action(self):
        """Gives a function to ask about each action of one request."""
        before = self.fired

        def doomed(command):
            hit = self.fired == before and self._command in (None, command)
            self.fired += hit
            return hit

        return doomed

    def fire(self):
        """Gives the status and the body. With no status, the connection is closed."""
        self.fired += 1
        if self.how == "drop-after":
            return None, None
        if self.how.startswith("502"):
            return 502, BAD_GATEWAY
        error = {
            "500-before": ApiError("server_error", "internal server error"),
            "503-after": ApiError("unavailable", "service is currently not available"),
            "429": rate_limited(),
            "403-quota": over_limit("project"),
        }[self.how]
        return error.status, error.body


def rate_limited():
    return ApiError("rate_limit_exceeded", "limit of 3600 requests per hour reached")
