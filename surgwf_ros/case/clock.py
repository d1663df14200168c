"""Follow a clock that cannot be trusted, such as /clock or image stamps, without ever running backward."""

from collections import deque
from statistics import median
from typing import NamedTuple

_SLOWEST_RATE = 0.01  # Stamps that run slower or faster than these are useless.
_FASTEST_RATE = 500.0
_REAL_TIME_WITHIN = 0.2  # A rate this near 1 is a live camera's jitter, which must not become drift in a gap.
_GRACE_S = 1.0  # A frame that is this late, on the reference clock, is jitter and not yet a gap.
_ORDINARY_STEP_S = 5.0  # Steps up to this need no history to be believed.
_REMEMBERED_STEPS = 31  # About a second of video, and odd, so that the median is a real step.
_STEPS_FOR_A_USUAL = 3
_STEPS_FOR_A_RATE = 5
_OUTLIER = 3  # A step this many times the usual one is a pause or a leap.
_RATE_SLACK = 2  # A step may be this many times what the recent rate predicts.
_BURSTY_QUANTILE = (
    7 / 8
)  # Frames can arrive in bursts, so the usual wait is a high quantile and not the median.
_SHORTEST_WAIT_S = 0.01  # Within a burst, frames arrive with no measurable wait.


class _Step(NamedTuple):
    own_s: float
    reference_s: float


class Pace:
    """The recent rate of one clock against another, and whether a step fits it."""

    def __init__(self) -> None:
        self._steps: deque[_Step] = deque(maxlen=_REMEMBERED_STEPS)
        self.rate = 1.0

    def fits(self, step_s: float, reference_s: float) -> bool:
        usual_s = self._usual_s() if len(self._steps) >= _STEPS_FOR_A_USUAL else 0.0
        usual_s = min(usual_s, _FASTEST_RATE * max(reference_s, _SHORTEST_WAIT_S))
        return 0 < step_s <= max(_ORDINARY_STEP_S, _OUTLIER * usual_s, _RATE_SLACK * self.rate * reference_s)

    def learn(self, step_s: float, reference_s: float) -> None:
        """Remember a step. One far from the usual, such as a pause or a leap, leaves the rate alone."""
        if step_s <= 0:
            return
        self._steps.append(_Step(step_s, reference_s))
        longest_s = _OUTLIER * self._usual_s()
        waits_s = sorted(step.reference_s for step in self._steps)
        longest_wait_s = _OUTLIER * waits_s[int(len(waits_s) * _BURSTY_QUANTILE)]
        kept = [
            step for step in self._steps if step.own_s <= longest_s and step.reference_s <= longest_wait_s
        ]
        elapsed_s = sum(step.reference_s for step in kept)
        if len(kept) < _STEPS_FOR_A_RATE or elapsed_s <= 0:
            return
        rate = sum(step.own_s for step in kept) / elapsed_s
        if _SLOWEST_RATE <= rate <= _FASTEST_RATE:
            self.rate = 1.0 if abs(rate - 1) < _REAL_TIME_WITHIN else rate

    def _usual_s(self) -> float:
        return median(step.own_s for step in self._steps)


class SimulatedClock:
    """Follow /clock, pauses included, without its steps backward or far forward."""

    def __init__(self) -> None:
        self._pace = Pace()
        self._last_clock_s = 0.0  # /clock reads zero until its first message.
        self._last_steady_s = 0.0
        self._time_s = 0.0

    def read(self, clock_s: float, steady_s: float) -> float:
        if clock_s == self._last_clock_s:
            return self._time_s
        if self._last_clock_s:
            step_s = clock_s - self._last_clock_s
            elapsed_s = steady_s - self._last_steady_s
            if self._pace.fits(step_s, elapsed_s):
                self._time_s += step_s
            else:
                self._time_s += min(elapsed_s, _GRACE_S) * self._pace.rate
            self._pace.learn(step_s, elapsed_s)
        self._last_clock_s = clock_s
        self._last_steady_s = steady_s
        return self._time_s


class _Frame(NamedTuple):
    stamp_s: float
    node_s: float
    case_s: float


class CaseClock:
    """Turn image stamps and a node clock that never runs backward into case time."""

    def __init__(self, node_s: float, case_s: float = 0.0) -> None:
        self._pace = Pace()
        self._last = _Frame(0.0, node_s, case_s)
        # Steps count from the last stamp that moved, so that coarse stamps add no time twice.
        self._last_moved: _Frame | None = None
        self._reported_s = case_s

    def now(self, node_s: float) -> float:
        waited_s = node_s - self._last.node_s
        rate = min(self._pace.rate, 1.0) if waited_s < _GRACE_S else self._pace.rate
        self._reported_s = max(self._reported_s, self._last.case_s + waited_s * rate)
        return self._reported_s

    def frame(self, stamp_s: float, node_s: float) -> float:
        """Return a frame's case time."""
        moved = self._last_moved or _Frame(stamp_s, node_s, 0.0)
        step_s = stamp_s - moved.stamp_s
        elapsed_s = node_s - moved.node_s
        useful = step_s > 0 and step_s >= _SLOWEST_RATE * elapsed_s
        if useful and self._pace.fits(step_s, elapsed_s):
            time_s = max(self._last.case_s, moved.case_s + step_s)
        else:
            time_s = self._last.case_s + (node_s - self._last.node_s) * self._pace.rate
        if useful:
            self._pace.learn(step_s, elapsed_s)
        if time_s < self._reported_s - _GRACE_S:  # The stamps stood still through a gap.
            time_s = self._reported_s
        self._last = _Frame(stamp_s, node_s, time_s)
        if step_s or self._last_moved is None:
            self._last_moved = self._last
        self._reported_s = max(self._reported_s, time_s)
        return time_s
