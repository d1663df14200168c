"""Build a timeline from the monitor's messages, live or from a bag."""

from surgwf_ros.frames.serialized import stamp_seconds
from surgwf_ros.outputs.messages import BlockingAlert, PringleState, WorkflowState, pringle_message
from surgwf_ros.outputs.rows import alert_row, timeline_row
from surgwf_ros.outputs.timeline import Timeline
from surgwf_ros.pringle.limits import Limits
from surgwf_ros.pringle.monitor import PringleMonitor

WORKFLOW_TYPE = "surgwf_ros/msg/WorkflowState"
PRINGLE_TYPE = "surgwf_ros/msg/PringleState"
ALERT_TYPE = "surgwf_ros/msg/BlockingAlert"
_SAME_FRAME_S = 1e-3  # A row's time is rounded to this.


class Listener:
    """Take messages in the order in which they were heard. Any object with a message's fields will do.

    A frame's WorkflowState waits for the PringleState that follows it, and the two make one row.
    """

    def __init__(self) -> None:
        self._timeline = Timeline(detailed=True)
        self._pringle = pringle_message(PringleMonitor(Limits()).state(), 0.0)
        self._waiting: WorkflowState | None = None
        self._alerts: list[BlockingAlert] = []
        self._offset_s: float | None = None  # From case time to the timeline's. The first frame sets it.

    def on_workflow(self, message: WorkflowState) -> None:
        if message.frame_age_s < 0:  # No frame has arrived yet.
            return
        if self._offset_s is None:
            self._offset_s = _first_time_s(message) - message.case_time_s
        if not self._is_repeat(message, self._offset_s):
            self._add_waiting_row()
            self._waiting = message

    def on_pringle(self, message: PringleState) -> None:
        self._pringle = message
        if self._waiting and message.case_time_s >= self._waiting.case_time_s:
            self._add_waiting_row()

    def on_alert(self, message: BlockingAlert) -> None:
        self._alerts.append(message)

    def finish(self) -> Timeline:
        self._add_waiting_row()
        for alert in self._alerts:
            self._timeline.add_alert(alert_row(alert, self._offset_s or 0.0))
        return self._timeline.finish()

    def _is_repeat(self, message: WorkflowState, offset_s: float) -> bool:
        """The monitor repeats its last state while no frame comes."""
        if self._waiting and message.case_time_s <= self._waiting.case_time_s:
            return True
        times = self._timeline.frame_times
        return bool(times) and message.case_time_s + offset_s <= times[-1] + _SAME_FRAME_S

    def _add_waiting_row(self) -> None:
        if self._waiting:
            time_s = self._waiting.case_time_s + (self._offset_s or 0.0)
            self._timeline.add(timeline_row(time_s, self._waiting, self._pringle))
        self._waiting = None


def _first_time_s(message: WorkflowState) -> float:
    """Return the first answered frame's time on the timeline: its time in a recording, or else zero."""
    recording_time_s = getattr(message, "recording_time_s", None)
    if recording_time_s is not None:
        return max(0.0, recording_time_s)
    # A bag from before WorkflowState had that field tells by its frame_id.
    if message.header.frame_id == "surgwf_replay":
        return stamp_seconds(message.header.stamp)
    return message.case_time_s if message.header.frame_id == "surgwf_analyze" else 0.0
