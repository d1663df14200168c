"""What the page shows of the workflow: each level now, and so far."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from surgwf_ros.case.workflow import Effective, Status
from surgwf_ros.display.clamp import NOTHING
from surgwf_ros.display.history import LevelHistory, Segment
from surgwf_ros.ontology import LEVELS
from surgwf_ros.outputs.messages import WorkflowState
from surgwf_ros.outputs.wording import status_words


@dataclass(frozen=True)
class LevelRow:
    level: str
    now: str
    confidence: str
    ribbon: list[Segment]


@dataclass(frozen=True)
class WorkflowView:
    problem: str
    levels: list[LevelRow]


def spoken(name: str) -> str:
    return name.replace("_", " ")


def workflow_view(workflow: WorkflowState, history: Mapping[str, LevelHistory], now_s: float) -> WorkflowView:
    """Give a row to each level that has had a label in this case."""
    rows = []
    for level in LEVELS:
        label = getattr(workflow, level)
        past = history.get(level, LevelHistory())
        if not (label.name or past.spans):
            continue
        ribbon = [replace(segment, name=spoken(segment.name)) for segment in past.ribbon(now_s)]
        if label.name:
            rows.append(LevelRow(level, spoken(label.name), f"{label.confidence:.0%}", ribbon))
        else:
            paused = level == "activity" and workflow.effective == Effective.NO
            rows.append(LevelRow(level, "none" if paused else NOTHING, "", ribbon))
    problem = "" if workflow.status == Status.OK else status_words(workflow.status, workflow.reason)
    return WorkflowView(problem, rows)
