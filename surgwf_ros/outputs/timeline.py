"""A case's rows summed up: tracks of labels, clamp cycles, alerts and the region's colour."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.shapes import HELD_S, HELD_STEPS
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.outputs.forecast_trace import ForecastTrace
from surgwf_ros.outputs.rows import AlertRow, TimelineRow
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.record import Clamp

_MOST_TREND_POINTS = 2000  # More than a chart has pixels. Beyond it the trend is thinned by half.
_LONE_ROW_S = 1.0  # How long the only row of a case stands.
_INEFFECTIVE_ABOVE = 0.5  # One frame's verdict is simply the likelier of the two.


class ClampSpan(NamedTuple):
    start_s: float
    end_s: float
    blocking: str = "unknown"

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


class RaisedAlert(NamedTuple):
    kind: str
    priority: str
    onset_s: float
    end_s: float | None
    text: str


class TrendPoint(NamedTuple):
    time_s: float
    red: float
    green: float
    blue: float


@dataclass
class Timeline:
    """A case's rows as runs of equal labels.

    A `detailed` one also keeps what only the scores need, which grows with every frame: the frames' times,
    the confidences, and the tracks `LEVEL_id` and `frame_blocking`.
    """

    detailed: bool = False
    tracks: Labels = field(default_factory=lambda: defaultdict(Track))
    confidences: dict[str, Track[float]] = field(default_factory=lambda: defaultdict(Track))  # By level.
    cycles: dict[int, ClampSpan] = field(default_factory=dict)  # By number.
    alerts: dict[int, RaisedAlert] = field(default_factory=dict)  # By id.
    trend: list[TrendPoint] = field(default_factory=list)
    frame_times: list[float] = field(default_factory=list)
    forecasts: ForecastTrace = field(default_factory=ForecastTrace)  # Rows do not hold these.
    end_s: float = 0.0
    _last: TimelineRow | None = None  # It joins the tracks once the next row says how long it stood.
    _step_s: float = 0.0
    _trend_step_s: float = 1.0

    def add(self, row: TimelineRow) -> None:
        if self._last:
            gap_s = row.time_s - self._last.time_s
            # An answer stands until the next. If the video stopped, it stands for one usual step.
            if not self._step_s or gap_s <= max(HELD_S, HELD_STEPS * self._step_s):
                self._step_s = gap_s
            self._extend_tracks(self._last, self._step_s)
        self._last = row
        if self.detailed:
            self.frame_times.append(row.time_s)
        self._update_cycle(row)
        self._extend_trend(row)

    def add_alert(self, row: AlertRow) -> None:
        earlier = self.alerts.get(row.id)
        self.alerts[row.id] = RaisedAlert(
            kind=row.kind.name.lower(),
            priority=row.priority.name.lower(),
            onset_s=row.onset_s,
            end_s=None if row.active else row.time_s,
            text=earlier.text if earlier else row.text,
        )

    def finish(self) -> Self:
        """Add the last row, and drop the tracks that stayed empty."""
        if self._last:
            self._extend_tracks(self._last, self._step_s or _LONE_ROW_S)
        self._last = None
        self.tracks = {name: track for name, track in self.tracks.items() if track}
        return self

    def _update_cycle(self, row: TimelineRow) -> None:
        while (
            self.cycles and max(self.cycles) > row.cycle
        ):  # The team said that these were part of an earlier one.
            del self.cycles[max(self.cycles)]
        span = self.cycles.get(row.cycle)
        if row.clamp is Clamp.CLOSED:
            blocking = row.blocking.name.lower()
            # A failure stays on record until blocking is seen to work. A withdrawn `effective` does not.
            if span and span.blocking == "ineffective" and row.blocking is Blocking.UNKNOWN:
                blocking = span.blocking
            self.cycles[row.cycle] = ClampSpan(row.time_s - row.clamp_elapsed_s, row.time_s, blocking)
        elif span:  # The total says exactly when the cycle ended, even if that was in a gap of the video.
            earlier_s = sum(other.duration_s for number, other in self.cycles.items() if number < row.cycle)
            self.cycles[row.cycle] = span._replace(end_s=span.start_s + row.cumulative_s - earlier_s)

    def _extend_trend(self, row: TimelineRow) -> None:
        is_due = not self.trend or row.time_s - self.trend[-1].time_s >= self._trend_step_s
        if row.region_colour is None or not is_due:
            return
        self.trend.append(TrendPoint(row.time_s, *row.region_colour))
        if len(self.trend) > _MOST_TREND_POINTS:
            self.trend = self.trend[::2]
            self._trend_step_s *= 2

    def _extend_tracks(self, row: TimelineRow, duration_s: float) -> None:
        self.end_s = row.time_s + duration_s
        for level, label in row.labels.items():
            self.tracks[level].add(row.time_s, self.end_s, label.name)
        states = {
            "status": row.status,
            "effective": row.effective,
            "clamp": row.clamp,
            "blocking": row.blocking,
        }
        for name, state in states.items():
            if state.name != "UNKNOWN":
                self.tracks[name].add(row.time_s, self.end_s, state.name.lower())
        if self.detailed:
            self._extend_details(row)

    def _extend_details(self, row: TimelineRow) -> None:
        for level, label in row.labels.items():
            if label.id is not None:  # It is the class's name where the truth gives only numbers.
                self.tracks[f"{level}_id"].add(row.time_s, self.end_s, str(label.id))
            if label.confidence is not None:
                self.confidences[level].add(row.time_s, self.end_s, label.confidence)
        if row.ineffective_probability is not None:
            verdict = "ineffective" if row.ineffective_probability > _INEFFECTIVE_ABOVE else "effective"
            self.tracks["frame_blocking"].add(row.time_s, self.end_s, verdict)
