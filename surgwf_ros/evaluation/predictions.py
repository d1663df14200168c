"""Read a prediction: a label file, a timeline.csv, or a bag of recorded workflow topics."""

import csv
import logging
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.resolve import read_labels, resolve
from surgwf_ros.data.recordings.open import is_bag
from surgwf_ros.errors import InputError
from surgwf_ros.frames.serialized import stamp_seconds
from surgwf_ros.outputs import messages
from surgwf_ros.outputs.timeline import Timeline, alert_row, timeline_row
from surgwf_ros.pringle.limits import Limits
from surgwf_ros.pringle.monitor import PringleMonitor

log = logging.getLogger(__name__)
_OURS = b"time_s,status,phase,step,task,activity,effective,clamp,blocking,instrument,verb,target,phase_id,"
TYPES = {
    "workflow_state": "surgwf_ros/msg/WorkflowState",
    "pringle_state": "surgwf_ros/msg/PringleState",
    "blocking_alert": "surgwf_ros/msg/BlockingAlert",
}


def _first_time_s(message: Any) -> float:
    """Return the first answered frame's time on the timeline: its time in a recording, or else zero."""
    recording_time_s = getattr(message, "recording_time_s", None)
    if recording_time_s is not None:
        return max(0.0, recording_time_s)
    # A bag from before WorkflowState had that field tells by its frame_id.
    if message.header.frame_id == "surgwf_replay":
        return stamp_seconds(message.header.stamp)
    return message.case_time_s if message.header.frame_id == "surgwf_analyze" else 0.0


class Listener:
    """Build a timeline from the monitor's messages, in the order in which they were heard."""

    def __init__(self) -> None:
        self._timeline = Timeline(detailed=True)
        self._pringle = messages.pringle_message(PringleMonitor(Limits()).state(), 0.0)
        self._pending: Any = None
        self._alerts: list[Any] = []
        self._offset_s: float | None = None

    def hear(self, message: Any) -> None:
        if hasattr(message, "clamp"):
            if self._pending and message.case_time_s >= self._pending.case_time_s:
                self._pringle = message
                self._flush()
            self._pringle = message
        elif hasattr(message, "kind"):
            self._alerts.append(message)
        elif message.frame_age_s >= 0:
            if self._offset_s is None:
                self._offset_s = _first_time_s(message) - message.case_time_s
            times = self._timeline.frame_times
            repeated = self._pending and message.case_time_s <= self._pending.case_time_s
            if not repeated and (not times or message.case_time_s + self._offset_s > times[-1] + 1e-3):
                self._flush()
                self._pending = message

    def _flush(self) -> None:
        if self._pending:
            time_s = self._pending.case_time_s + (self._offset_s or 0.0)
            self._timeline.add(timeline_row(time_s, self._pending, self._pringle))
        self._pending = None

    def finish(self) -> Timeline:
        self._flush()
        for alert in self._alerts:
            self._timeline.add_alert(alert_row(alert, self._offset_s or 0.0))
        return self._timeline.finish()


def read_prediction(path: Path, fps: float | None) -> Timeline:
    if is_bag(path):
        return _from_bag(path)
    with path.open("rb") as file:
        ours = file.read(len(_OURS)) == _OURS
    return _from_results(path) if ours else Timeline(tracks=resolve([read_labels(path, fps)], None))


def _from_results(path: Path) -> Timeline:
    timeline = Timeline(detailed=True)
    for source, add in (
        (path, timeline.add),
        (path.with_name(path.name.replace("timeline", "alerts")), timeline.add_alert),
    ):
        if source.exists() and (source is path or source != path):
            with source.open(newline="", encoding="utf-8") as file:
                reader = csv.DictReader(file)
                try:
                    for row in reader:
                        add(row)
                except (KeyError, TypeError, ValueError) as error:
                    raise InputError(
                        f"{source}, row {reader.line_num}: not as `analyze` wrote it ({error})"
                    ) from None
    return timeline.finish()


def _from_bag(path: Path) -> Timeline:
    from surgwf_ros.data.recordings.bag import Bag

    bag, listener = Bag(path), Listener()
    if len(found := bag.topics(TYPES["workflow_state"])) != 1:
        raise InputError(f"{path} must hold one WorkflowState topic, and has {', '.join(found) or 'none'}")
    for _, message in bag.messages(bag.topics(*TYPES.values())):
        listener.hear(message)
    for problem in bag.problems:
        log.warning("%s: %s", path, problem)
    return listener.finish()
