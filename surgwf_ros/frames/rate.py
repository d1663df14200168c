"""Choose the frames to process."""

import math

# A frame may be this early and still count: under half a period, and under one frame at 60 Hz.
_JITTER_PERIODS = 0.4
_JITTER_S = 0.015


class RateGate:
    """Let through at most `rate_hz` frames a second, on a grid that tolerates a camera's jitter."""

    def __init__(self, rate_hz: float) -> None:
        self._period_s = 1 / rate_hz
        self._jitter_s = min(_JITTER_PERIODS * self._period_s, _JITTER_S)
        self._next_s = -math.inf
        self._last_s = -math.inf

    def due(self, time_s: float) -> bool:
        if time_s < self._last_s:  # Another stream has begun.
            self._next_s = -math.inf
        if time_s < self._next_s - self._jitter_s:
            return False
        on_grid = time_s < self._next_s + self._period_s / 2
        if not on_grid:  # Start a new grid at this frame.
            self._next_s = time_s
        self._next_s += self._period_s
        self._last_s = time_s
        return True
