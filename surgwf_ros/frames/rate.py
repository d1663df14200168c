"""Choose the frames to process."""

import math


class RateGate:
    """Let through at most `rate_hz` frames a second, on a grid that tolerates a camera's jitter."""

    def __init__(self, rate_hz: float) -> None:
        self._period = 1 / rate_hz
        self._slack = min(0.4 * self._period, 0.015)
        self._next = self._last = -math.inf

    def due(self, time_s: float) -> bool:
        if time_s < self._last:  # Another stream has begun.
            self._next = -math.inf
        if time_s < self._next - self._slack:
            return False
        on_grid = time_s < self._next + self._period / 2
        self._next = (self._next if on_grid else time_s) + self._period
        self._last = time_s
        return True
