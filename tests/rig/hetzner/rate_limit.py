"""A project's allowance of requests."""

import math

PER_HOUR = 3600


class RateLimit:
    def __init__(self, clock):
        self._clock = clock
        self.set(PER_HOUR)

    def set(self, remaining):
        self._left, self._counted_at = remaining, self._clock.now()

    def remaining(self):
        return min(PER_HOUR, self._left + self._clock.now() - self._counted_at)

    def take(self):
        remaining = self.remaining()
        if remaining >= 1:
            self.set(remaining - 1)
        return remaining >= 1

    def headers(self):
        remaining = self.remaining()
        return {
            "RateLimit-Limit": PER_HOUR,
            "RateLimit-Remaining": max(0, int(remaining)),
            "RateLimit-Reset": math.ceil(self._clock.now() + PER_HOUR - remaining),
        }
