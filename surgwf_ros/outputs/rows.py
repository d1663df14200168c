"""The rows of timeline.csv and alerts.csv.

Their numbers are rounded as the files round them, so that a run scores the same as its written tables.
"""

from dataclasses import dataclass

from surgwf_ros.case.workflow import Effective, Label, Status
from surgwf_ros.ontology import LEVELS
from surgwf_ros.outputs.messages import BlockingAlert, PringleState, WorkflowState
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.evidence import Colour
from surgwf_ros.pringle.record import Clamp

TIME_DECIMALS = 3
PROBABILITY_DECIMALS = 3
CLAMP_TIME_DECIMALS = 1
COLOUR_DECIMALS = 1


@dataclass(frozen=True)
class RowLabel:
    """One level's answer. The default is no answer."""

    name: str = ""
    id: int | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class TimelineRow:
    """One processed frame."""

    time_s: float
    status: Status
    labels: dict[str, RowLabel]  # For every level.
    effective: Effective
    clamp: Clamp
    blocking: Blocking
    triplet: tuple[str, str, str]
    ineffective_probability: float | None
    cycle: int
    clamp_elapsed_s: float
    cumulative_s: float
    region_colour: Colour | None
    reason: str
    provisional: bool
    worst_case_s: float
    instruments: dict[str, float]  # The probabilities of those in view.
    triplets: dict[str, float]


@dataclass(frozen=True)
class AlertRow:
    """One change of an alert."""

    time_s: float
    id: int
    kind: Kind
    priority: Priority
    active: bool
    acknowledged: bool
    onset_s: float
    cycle: int
    text: str


def timeline_row(time_s: float, workflow: WorkflowState, pringle: PringleState) -> TimelineRow:
    probability = None
    if workflow.ineffective_probability >= 0:
        probability = _round(workflow.ineffective_probability, PROBABILITY_DECIMALS)
    colour = None
    if pringle.region.source:
        red, green, blue = (_round(channel, COLOUR_DECIMALS) for channel in pringle.region.colour)
        colour = (red, green, blue)
    return TimelineRow(
        time_s=_round(time_s, TIME_DECIMALS),
        status=Status(workflow.status),
        labels={level: _row_label(getattr(workflow, level)) for level in LEVELS},
        effective=Effective(workflow.effective),
        clamp=Clamp(pringle.clamp),
        blocking=Blocking(pringle.blocking),
        triplet=(workflow.instrument, workflow.verb, workflow.target),
        ineffective_probability=probability,
        cycle=pringle.cycle,
        clamp_elapsed_s=_round(pringle.clamp_elapsed_s, CLAMP_TIME_DECIMALS),
        cumulative_s=_round(pringle.cumulative_s, CLAMP_TIME_DECIMALS),
        region_colour=colour,
        reason=workflow.reason,
        # Bags from before PringleState had these two fields lack them.
        provisional=getattr(pringle, "provisional", False),
        worst_case_s=_round(getattr(pringle, "worst_case_s", pringle.clamp_elapsed_s), CLAMP_TIME_DECIMALS),
        instruments=_probabilities(
            getattr(workflow, "instruments", [])
        ),  # Older bags lack these two as well.
        triplets=_probabilities(getattr(workflow, "triplets", [])),
    )


def _probabilities(labels: list[Label]) -> dict[str, float]:
    return {label.name: _round(label.confidence, PROBABILITY_DECIMALS) for label in labels}


def alert_row(alert: BlockingAlert, offset_s: float = 0.0) -> AlertRow:
    """`offset_s` turns case time into the timeline's."""
    return AlertRow(
        time_s=_round(alert.changed_s + offset_s, TIME_DECIMALS),
        id=alert.id,
        kind=Kind(alert.kind),
        priority=Priority(alert.priority),
        active=alert.active,
        acknowledged=alert.acknowledged,
        onset_s=_round(alert.onset_s + offset_s, TIME_DECIMALS),
        cycle=alert.cycle,
        text=alert.text,
    )


def _row_label(label: Label) -> RowLabel:
    if not label.name:
        return RowLabel()
    return RowLabel(label.name, label.id, _round(label.confidence, PROBABILITY_DECIMALS))


def _round(value: float, decimals: int) -> float:
    return round(float(value), decimals)  # NumPy's own floats round some halves otherwise than text does.
