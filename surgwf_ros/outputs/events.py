"""One message for each change of a level's label."""

from dataclasses import dataclass

from surgwf_ros.case.workflow import UNKNOWN, Label
from surgwf_ros.ontology import LEVELS
from surgwf_ros.outputs.messages import Header, WorkflowState

KEPT_EVENTS = 2000  # For subscribers that come late: about one long case.


@dataclass(frozen=True)
class WorkflowEvent:
    header: Header
    case_id: str
    case_time_s: float
    level: str
    previous: Label
    current: Label


class LabelChanges:
    def __init__(self) -> None:
        self._case_id = ""
        self._labels: dict[str, Label] = {}

    def events(self, workflow: WorkflowState) -> list[WorkflowEvent]:
        """Compare a state with the one before."""
        if workflow.case_id != self._case_id:
            self._case_id = workflow.case_id
            self._labels = {}
        time_s = workflow.case_time_s + max(0.0, workflow.frame_age_s)
        events = []
        for level in LEVELS:
            previous = self._labels.get(level, UNKNOWN)
            current = self._labels[level] = getattr(workflow, level)
            if current.id != previous.id:
                events.append(
                    WorkflowEvent(workflow.header, workflow.case_id, time_s, level, previous, current)
                )
        return events
