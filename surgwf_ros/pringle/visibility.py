"""How much of the operation the monitor has seen lately."""

import math

from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.evidence import Evidence
from surgwf_ros.pringle.manoeuvres import LONGEST_MANOEUVRE_S
from surgwf_ros.pringle.record import CaseRecord

STEADY_S = 4.0  # A phase, or the video's return, is believed after this long.
MISSABLE_S = 5.0  # A gap this long can hide a manoeuvre.
MAX_WEIGHT_S = 1.0  # The most time that one frame stands for, so that one frame confirms nothing.
_LEAST_GAP_S = 2.0  # A shorter wait for a frame is jitter.
_GAP_IN_FRAMES = 1.6  # In a sparse stream, a gap is one missing frame, less some slack.


class Visibility:
    """Follow the gaps between usable frames, and note them in the record."""

    def __init__(self, record: CaseRecord) -> None:
        self._record = record
        self._tolerance_s = _LEAST_GAP_S
        self._gap_start_s = -math.inf
        self._recent_gaps_s = 0.0  # Short gaps in quick succession add up, and good video pays them off.
        self._first_gap_s = 0.0  # When the first of those began.
        self.gap_s = 0.0  # The gap before the last frame, or 0 if it came on time.
        self.steady_s = 0.0  # How long the video has been unbroken.

    @property
    def blind_s(self) -> float:
        """How long ago the last usable frame was, or 0 while the next is not yet late."""
        last_seen_s = self._record.last_seen_s
        if last_seen_s is None:
            return 0.0
        waited_s = self._record.now_s - last_seen_s
        return waited_s if waited_s > self._tolerance_s else 0.0

    @property
    def in_sight(self) -> bool:
        return self._record.last_seen_s is not None and not self.blind_s

    def usable_frame(self, time_s: float, evidence: Evidence) -> float:
        """Account for the time since the last usable frame, and return the seconds that this one stands for."""
        record = self._record
        self._tolerance_s = max(_LEAST_GAP_S, _GAP_IN_FRAMES * evidence.spacing_s)
        step_s = 0.0 if record.last_seen_s is None else max(0.0, time_s - record.last_seen_s)
        weight_s = min(step_s, MAX_WEIGHT_S)
        record.last_seen_s = time_s
        if step_s > self._tolerance_s:
            self._note_gap(time_s, step_s)
        else:
            self._note_continuity(step_s, weight_s)
        return weight_s

    def unusable_frame(self, time_s: float) -> None:
        record = self._record
        if record.blind_since_s is None and record.last_seen_s is None:
            record.blind_since_s = time_s

    def tick(self) -> None:
        record = self._record
        if record.blind_since_s is not None:
            return
        if self.blind_s:
            record.blind_since_s = record.last_seen_s
        elif record.last_seen_s is None and record.running:
            record.blind_since_s = record.now_s

    def earliest_start_s(self, time_s: float, weight_s: float, lag_s: float) -> float:
        """Return when a manoeuvre may have begun that the network has been seeing for `lag_s`."""
        if self.steady_s - lag_s <= STEADY_S:
            # It may have begun in the gap, or so shortly before it that it was not yet recognised.
            return max(self._gap_start_s - STEADY_S, time_s - LONGEST_MANOEUVRE_S)
        return time_s - weight_s - min(lag_s, LONGEST_MANOEUVRE_S)

    def _note_gap(self, time_s: float, gap_s: float) -> None:
        self.gap_s = gap_s
        self.steady_s = 0.0
        self._gap_start_s = time_s - gap_s
        if not self._recent_gaps_s:
            self._first_gap_s = self._gap_start_s
        self._recent_gaps_s += gap_s
        if self._recent_gaps_s >= MISSABLE_S:
            if self._record.unseen_since_s is None:
                self._record.unseen_since_s = self._first_gap_s
            self._recent_gaps_s = 0.0

    def _note_continuity(self, step_s: float, weight_s: float) -> None:
        self.gap_s = 0.0
        self.steady_s += weight_s
        self._recent_gaps_s = max(0.0, self._recent_gaps_s - step_s)
        # Once the loss has been announced, it takes longer to clear, so that the alert does not chatter.
        announced = Kind.MONITORING_LOST in self._record.alerts.active
        if self.steady_s >= (STEADY_S if announced else MAX_WEIGHT_S):
            self._record.blind_since_s = None
