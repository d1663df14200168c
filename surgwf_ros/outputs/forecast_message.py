"""The forecast as its message. The fields are described in msg/Forecast.msg."""

from dataclasses import dataclass, replace

from surgwf_ros.case.forecast import TimeLeft
from surgwf_ros.case.workflow import UNKNOWN, Label, Workflow
from surgwf_ros.outputs.messages import UNMEASURED, Header, WorkflowState

_UNKNOWN_TIME = TimeLeft(UNMEASURED, UNMEASURED, UNMEASURED)


@dataclass(frozen=True)
class Forecast:
    header: Header
    frame_age_s: float
    case_id: str
    case_time_s: float
    known: bool = False
    reason: str = ""
    level: str = ""
    names: tuple[str, ...] = ()
    probabilities: tuple[float, ...] = ()
    current: Label = UNKNOWN
    elapsed_s: float = UNMEASURED
    start_seen: bool = False
    next: Label = UNKNOWN
    next_probabilities: tuple[float, ...] = ()
    end_probability: float = UNMEASURED
    current_left: TimeLeft = _UNKNOWN_TIME
    case_left: TimeLeft = _UNKNOWN_TIME


def forecast_message(workflow: Workflow, state: WorkflowState) -> Forecast:
    """Make the message that goes with `state`, which was made from the same `workflow`."""
    source = (state.header, state.frame_age_s, state.case_id, state.case_time_s)
    forecast = workflow.forecast
    if forecast is None:
        return Forecast(*source, reason=workflow.reason or "no label is known")
    present = Forecast(
        *source,
        reason=forecast.reason,
        level=forecast.level,
        names=forecast.names,
        probabilities=forecast.probabilities,
        current=workflow.label(forecast.level),
        elapsed_s=float(forecast.elapsed_s),
        start_seen=forecast.start_seen,
    )
    future = forecast.future
    if future is None:
        return present
    index = future.likeliest_next
    return replace(
        present,
        known=True,
        next=UNKNOWN
        if index is None
        else Label(index, forecast.names[index], future.next_probabilities[index]),
        next_probabilities=future.next_probabilities,
        end_probability=future.end_probability,
        current_left=future.current_left,
        case_left=future.case_left,
    )
