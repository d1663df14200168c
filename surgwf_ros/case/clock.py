"""Case time: a clock that follows image stamps when they make sense, and never runs backward."""

from collections import deque
from statistics import median

_RATES = (0.01, 500.0)  # Stamps that run slower or faster than this are useless.
_GRACE_S = 1.0  # A frame that is this late, on the reference clock, is jitter and not yet a gap.
_ORDINARY_STEP_S = 5.0  # Steps up to this need no history to be believed.


class Pace:
    """The recent rate of one clock against another, and whether a step fits it."""

    def __init__(self) -> None:
        self._steps: deque[tuple[float, float]] = deque(maxlen=31)
        self.rate = 1.0

    def fits(self, step: float, reference_step: float) -> bool:
        usual = median(past for past, _ in self._steps) if len(self._steps) >= 3 else 0.0
        usual = min(usual, _RATES[1] * max(reference_step, 0.01))
        return 0 < step <= max(_ORDINARY_STEP_S, 3 * usual, 2 * self.rate * reference_step)

    def learn(self, step: float, reference_step: float) -> None:
        """Remember a step. One far from the usual, such as a pause or a leap, leaves the rate alone."""
        if step <= 0:
            return
        self._steps.append((step, reference_step))
        usual = median(past for past, _ in self._steps)
        usual_reference = sorted(past for _, past in self._steps)[len(self._steps) * 7 // 8]
        kept = [(a, b) for a, b in self._steps if a <= 3 * usual and b <= 3 * usual_reference]
        elapsed = sum(b for _, b in kept)
        if len(kept) >= 5 and elapsed > 0:
            rate = sum(a for a, _ in kept) / elapsed
            if _RATES[0] <= rate <= _RATES[1]:
                # Jitter in a live camera's delivery must not become drift in a gap.
                self.rate = 1.0 if abs(rate - 1) < 0.2 else rate


class SimulatedClock:
    """Follow /clock, pauses included, without its steps backward or far forward."""

    def __init__(self) -> None:
        self._pace = Pace()
        self._last: tuple[float, float] | None = None
        self._time = 0.0

    def read(self, clock_s: float, steady_s: float) -> float:
        if self._last is None or self._last[0] == 0:  # It reads zero until the first message.
            self._last = clock_s, steady_s
        step, elapsed = clock_s - self._last[0], steady_s - self._last[1]
        if step:
            self._time += step if self._pace.fits(step, elapsed) else min(elapsed, _GRACE_S) * self._pace.rate
            self._pace.learn(step, elapsed)
            self._last = clock_s, steady_s
        return self._time


class CaseClock:
    """Turn image stamps and a node clock that never runs backward into case time."""

    def __init__(self, node_s: float, case_s: float = 0.0) -> None:
        self._pace = Pace()
        self._node_s, self._case_s = node_s, case_s  # Of the last frame.
        self._moved: tuple[float, float, float] | None = None
        self._reported = case_s

    def now(self, node_s: float) -> float:
        elapsed, rate = node_s - self._node_s, self._pace.rate
        ahead = elapsed * min(rate, 1.0) if elapsed < _GRACE_S else elapsed * rate
        self._reported = max(self._reported, self._case_s + ahead)
        return self._reported

    def frame(self, stamp_s: float, node_s: float) -> float:
        """Return a frame's case time."""
        # Steps count from the last stamp that moved, so that coarse stamps add no time twice.
        last_stamp_s, last_node_s, last_case_s = self._moved or (stamp_s, node_s, 0.0)
        step, elapsed = stamp_s - last_stamp_s, node_s - last_node_s
        useful = step > 0 and step >= _RATES[0] * elapsed
        if useful and self._pace.fits(step, elapsed):
            time_s = max(self._case_s, last_case_s + step)
        else:
            time_s = self._case_s + (node_s - self._node_s) * self._pace.rate
        if useful:
            self._pace.learn(step, elapsed)
        if time_s < self._reported - _GRACE_S:  # The stamps stood still through a gap.
            time_s = self._reported
        if step or self._moved is None:
            self._moved = stamp_s, node_s, time_s
        self._node_s, self._case_s = node_s, time_s
        self._reported = max(self._reported, time_s)
        return time_s
