"""The rows of timeline.csv and alerts.csv, and their compact sum over a case."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from surgwf_ros.case.workflow import Effective, Status
from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tables import HELD_S
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.ontology import LEVELS, TRIPLET
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.record import Clamp

Row = dict[str, str]
_TREND_POINTS = 2000
CHANNELS = ("region_red", "region_green", "region_blue")


def timeline_row(time_s: float, workflow: Any, pringle: Any) -> Row:
    """Describe a WorkflowState and a PringleState message."""
    labels = {level: getattr(workflow, level) for level in LEVELS}
    region, odds = pringle.region, workflow.ineffective_probability
    return {
        "time_s": f"{time_s:.3f}",
        "status": Status(workflow.status).name.lower(),
        **{level: label.name for level, label in labels.items()},
        "effective": Effective(workflow.effective).name.lower(),
        "clamp": Clamp(pringle.clamp).name.lower(),
        "blocking": Blocking(pringle.blocking).name.lower(),
        **{part: getattr(workflow, part) for part in TRIPLET},
        **{f"{level}_id": str(label.id) if label.name else "" for level, label in labels.items()},
        **{
            f"{level}_confidence": f"{label.confidence:.3f}" if label.name else ""
            for level, label in labels.items()
        },
        "ineffective_probability": f"{odds:.3f}" if odds >= 0 else "",
        "cycle": str(pringle.cycle),
        "clamp_elapsed_s": f"{pringle.clamp_elapsed_s:.1f}",
        "cumulative_s": f"{pringle.cumulative_s:.1f}",
        **{
            name: f"{value:.1f}" if region.source else ""
            for name, value in zip(CHANNELS, region.colour, strict=True)
        },
        "reason": workflow.reason,
    }


ALERT_COLUMNS = ("time_s", "id", "kind", "priority", "active", "acknowledged", "onset_s", "cycle", "text")


def alert_row(alert: Any, offset_s: float = 0.0) -> Row:
    """Describe a BlockingAlert message. `offset_s` turns case time into the timeline's."""
    values = (
        f"{alert.changed_s + offset_s:.3f}",
        str(alert.id),
        Kind(alert.kind).name.lower(),
        Priority(alert.priority).name.lower(),
        str(alert.active).lower(),
        str(alert.acknowledged).lower(),
        f"{alert.onset_s + offset_s:.3f}",
        str(alert.cycle),
        alert.text,
    )
    return dict(zip(ALERT_COLUMNS, values, strict=True))


class ClampSpan(NamedTuple):
    start_s: float
    end_s: float
    blocking: str = "unknown"


class RaisedAlert(NamedTuple):
    kind: str
    priority: str
    onset_s: float
    end_s: float | None
    text: str


@dataclass
class Timeline:
    """A case's rows as runs of equal labels. It keeps something for each frame only if `detailed`."""

    detailed: bool = False
    tracks: Labels = field(default_factory=lambda: defaultdict(Track))
    cycles: dict[int, ClampSpan] = field(default_factory=dict)
    alerts: dict[str, RaisedAlert] = field(default_factory=dict)
    trend: list[tuple[float, ...]] = field(default_factory=list)  # Time, red, green, blue.
    frame_times: list[float] = field(default_factory=list)
    end_s: float = 0.0
    _last: Row | None = None
    _step_s: float = 0.0
    _trend_step_s: float = 1.0

    def add(self, row: Row) -> None:
        time_s = float(row["time_s"])
        if self._last:
            gap_s = time_s - float(self._last["time_s"])
            # An answer stands until the next, unless the video stopped.
            if not self._step_s or gap_s <= max(HELD_S, 3 * self._step_s):
                self._step_s = gap_s
            self._extend(self._last, self._step_s)
        self._last = row
        if self.detailed:
            self.frame_times.append(time_s)
        number = int(row["cycle"])
        if row["clamp"] == "closed":
            known = self.cycles.get(number, ClampSpan(0, 0))
            # A failure stays on record until blocking is seen to work. A withdrawn `effective` does not.
            doubted = (known.blocking, row["blocking"]) == ("ineffective", "unknown")
            verdict = known.blocking if doubted else row["blocking"]
            self.cycles[number] = ClampSpan(time_s - float(row["clamp_elapsed_s"]), time_s, verdict)
        elif number in self.cycles:  # The total says exactly when it ended, even in a gap.
            earlier_s = sum(
                span.end_s - span.start_s for other, span in self.cycles.items() if other < number
            )
            span = self.cycles[number]
            self.cycles[number] = span._replace(end_s=span.start_s + float(row["cumulative_s"]) - earlier_s)
        if row[CHANNELS[0]] and (not self.trend or time_s - self.trend[-1][0] >= self._trend_step_s):
            self.trend.append((time_s, *(float(row[channel]) for channel in CHANNELS)))
            if len(self.trend) > _TREND_POINTS:
                self.trend, self._trend_step_s = self.trend[::2], 2 * self._trend_step_s

    def add_alert(self, row: Row) -> None:
        first = self.alerts.get(row["id"])
        end_s = None if row["active"].lower() == "true" else float(row["time_s"])
        text = first.text if first else row["text"]
        self.alerts[row["id"]] = RaisedAlert(row["kind"], row["priority"], float(row["onset_s"]), end_s, text)

    def finish(self) -> "Timeline":
        if self._last:
            self._extend(self._last, self._step_s or 1.0)
        self._last, self.tracks = None, {name: track for name, track in self.tracks.items() if track}
        return self

    def _extend(self, row: Row, seconds: float) -> None:
        start_s = float(row["time_s"])
        self.end_s = start_s + seconds
        values = {name: row[name] for name in (*LEVELS, "status", "effective", "clamp", "blocking")}
        if self.detailed:
            values |= {name: row[name] for level in LEVELS for name in (f"{level}_id", f"{level}_confidence")}
            if odds := row["ineffective_probability"]:
                values["frame_blocking"] = "ineffective" if float(odds) > 0.5 else "effective"
        for name, value in values.items():
            if name in LEVELS or value != "unknown":
                self.tracks[name].add(start_s, self.end_s, value)
