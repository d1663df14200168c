"""Give live and replayed frames their case time, and choose those to recognise."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from surgwf_ros.case.clock import CaseClock
from surgwf_ros.case.options import CaseOptions
from surgwf_ros.case.state import FrameSource
from surgwf_ros.frames.rate import RateGate

_MOST_JITTER_S = 0.1  # A stamp may date a live frame this much before its arrival, and no more.
_MOST_DRIFT_S = 1.0  # Stamps choose the frames while they stay this near to case time.


@dataclass(frozen=True)
class AdmittedFrame:
    source: FrameSource
    time_s: float
    due: bool  # Whether `rate_hz` calls for an answer. Any frame may stand in for one that is still waiting.
    case_number: int  # So that an answer never lands in the case after its own.


class ArrivalClock:
    """Case time that runs with the node's clock. Stamps only take the jitter out of frames' arrival."""

    def __init__(self, node_s: float, case_s: float) -> None:
        self._offset_s = case_s - node_s
        self._last_stamp_s = 0.0
        self._last_frame_s = case_s

    def now(self, node_s: float) -> float:
        return node_s + self._offset_s

    def frame(self, stamp_s: float, node_s: float) -> float:
        arrived_s = self.now(node_s)
        stamped_s = self._last_frame_s + stamp_s - self._last_stamp_s
        fits = stamp_s > self._last_stamp_s and arrived_s - _MOST_JITTER_S <= stamped_s <= arrived_s
        self._last_stamp_s = stamp_s
        self._last_frame_s = stamped_s if fits else arrived_s
        return self._last_frame_s


class FramePicker:
    """Choose `rate_hz` frames a second by their stamps, so that a delay in transport or decoding changes no choice.

    Where the stamps stand still, leap or run at another speed, case time takes their place.
    """

    def __init__(self, rate_hz: float) -> None:
        self._gate = RateGate(rate_hz)
        self._last_stamp_s = math.inf
        self._last_case_s = 0.0
        self._drift_s = 0.0  # How far the stamps have run ahead of case time.

    def due(self, stamp_s: float, case_s: float) -> bool:
        """Take a frame's stamp, and the case time at which it arrived."""
        step_s = stamp_s - self._last_stamp_s
        drift_s = self._drift_s + step_s - (case_s - self._last_case_s)
        if step_s > 0 and abs(drift_s) <= _MOST_DRIFT_S:
            self._drift_s = drift_s
        self._last_stamp_s = stamp_s
        self._last_case_s = case_s
        return self._gate.due(case_s + self._drift_s)


class FrameIntake:
    """One case's frames. `clock` never runs backward, and case time goes on from `start_s`.

    During a replay, case time moves only with the frames, so neither a slow machine nor a pause adds to it.
    """

    def __init__(
        self, options: CaseOptions, clock: Callable[[], float], start_s: float, case_number: int
    ) -> None:
        self._clock = clock
        self._clock_type = CaseClock if options.follow_stamps else ArrivalClock
        self._live_clock = self._clock_type(clock(), start_s)
        self._picker = FramePicker(options.rate_hz)
        self._case_number = case_number
        self._replayed: AdmittedFrame | None = None  # The last frame of the replay in progress.
        self._answered_at = clock()
        self._last_due_s = start_s
        self.unanswered_since_s: float | None = None  # The oldest due frame that has no answer yet.

    def now_s(self) -> float:
        return self._replayed.time_s if self._replayed else self._live_clock.now(self._clock())

    @property
    def replaying(self) -> bool:
        return self._replayed is not None

    @property
    def held_s(self) -> float:
        """How long a replay has kept case time still since the last answer."""
        return self._clock() - self._answered_at if self._replayed else 0.0

    def admit_live(self, source: FrameSource) -> AdmittedFrame:
        node_s = self._clock()
        time_s = self._live_clock.frame(source.stamp_s, node_s)
        due = self._picker.due(source.stamp_s, self._live_clock.now(node_s))
        return self._admit(source, time_s, due=due)

    def admit_replayed(self, source: FrameSource) -> AdmittedFrame | None:
        """Admit a frame whose answer a replay awaits, unless this is the same frame sent again."""
        source = replace(source, recording_s=source.stamp_s)
        last = self._replayed
        if last and source == last.source:
            return None
        time_s = self.now_s()
        if last and source.frame_id == last.source.frame_id:
            time_s += max(0.0, source.stamp_s - last.source.stamp_s)
        self._replayed = self._admit(source, time_s, due=True)
        return self._replayed

    def end_replay(self) -> None:
        if self._replayed:
            self._live_clock = self._clock_type(self._clock(), self._replayed.time_s)
            self._replayed = None

    def answered(self, frame: AdmittedFrame) -> None:
        self._answered_at = self._clock()
        self.unanswered_since_s = self._last_due_s if self._last_due_s > frame.time_s else None

    def _admit(self, source: FrameSource, time_s: float, *, due: bool) -> AdmittedFrame:
        if due:
            self._last_due_s = time_s
            if self.unanswered_since_s is None:
                self.unanswered_since_s = time_s
        return AdmittedFrame(source, time_s, due, self._case_number)
