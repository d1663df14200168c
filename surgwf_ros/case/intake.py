"""Give live and replayed frames their case time, and choose those to recognise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from surgwf_ros.case.clock import CaseClock
from surgwf_ros.case.state import FrameSource
from surgwf_ros.frames.rate import RateGate


@dataclass(frozen=True)
class AdmittedFrame:
    source: FrameSource
    time_s: float
    due: bool  # Whether `rate_hz` calls for an answer. Any frame may stand in for one that is still waiting.
    case_number: int  # So that an answer never lands in the case after its own.


class FrameIntake:
    """One case's frames. `clock` never runs backward, and case time goes on from `start_s`."""

    def __init__(
        self, clock: Callable[[], float], *, start_s: float, rate_hz: float, case_number: int
    ) -> None:
        self._clock = clock
        self._case_clock = CaseClock(clock(), start_s)
        self._gate = RateGate(rate_hz)
        self._case_number = case_number
        self._last_replayed: FrameSource | None = None
        self._last_due_s = start_s
        self.unanswered_since_s: float | None = None  # The oldest due frame that has no answer yet.

    def now_s(self) -> float:
        if self._last_replayed and self.unanswered_since_s is not None:
            self._case_clock.hold(self._clock())  # A replay waits for us, so a slow machine changes nothing.
        return self._case_clock.now(self._clock())

    def admit_live(self, source: FrameSource) -> AdmittedFrame:
        self._last_replayed = None
        time_s = self._case_clock.frame(source.stamp_s, self._clock())
        return self._admit(source, time_s, due=self._gate.due(time_s))

    def admit_replayed(self, source: FrameSource) -> AdmittedFrame | None:
        """Admit a frame whose answer a replay awaits, unless this is the same frame sent again."""
        if source == self._last_replayed:
            return None
        self._last_replayed = source
        time_s = self._case_clock.frame(source.stamp_s, self._clock(), trusted=True)
        return self._admit(replace(source, recording_s=source.stamp_s), time_s, due=True)

    def answered(self, frame: AdmittedFrame) -> None:
        self.unanswered_since_s = self._last_due_s if self._last_due_s > frame.time_s else None

    def _admit(self, source: FrameSource, time_s: float, *, due: bool) -> AdmittedFrame:
        if due:
            self._last_due_s = time_s
            if self.unanswered_since_s is None:
                self.unanswered_since_s = time_s
        return AdmittedFrame(source, time_s, due, self._case_number)
