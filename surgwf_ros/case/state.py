"""What goes into a running case, and what comes out."""

from dataclasses import dataclass, field

from surgwf_ros.case.workflow import Workflow
from surgwf_ros.frames.view import View
from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.evidence import Evidence
from surgwf_ros.pringle.state import PringleState


@dataclass(frozen=True)
class FrameSource:
    """The header of an image, and its place in a recording if it is from one."""

    stamp_ns: int = 0
    frame_id: str = ""
    recording_s: float | None = None

    @property
    def stamp_s(self) -> float:
        return self.stamp_ns / 1e9


@dataclass(frozen=True)
class Observation:
    """What was recognised in one frame."""

    time_s: float
    workflow: Workflow
    evidence: Evidence | None = None
    view: View | None = None  # Only if it is known to be inside the body, and so safe to show.
    stage_s: dict[str, float] = field(default_factory=dict)
    source: FrameSource = field(default_factory=FrameSource)
    procedure: str = ""  # The one that the models were trained on, if they name it.


@dataclass(frozen=True)
class State:
    observation: Observation  # The last one. It loses its labels when it goes stale.
    pringle: PringleState
    alerts: list[Alert]  # Each change of an alert since the last state.
    age_s: float | None = 0.0  # Of the observation, and None before the first.
