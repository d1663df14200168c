"""The published messages as dataclasses, which the node, the bag writer and the timeline all read.

Each has the fields of the file of its name in msg/, where they are described.
"""

from dataclasses import dataclass

from surgwf_ros.case.state import FrameSource, State
from surgwf_ros.case.workflow import Label
from surgwf_ros.inference.models import ModelSummary
from surgwf_ros.pringle import evidence, state
from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.evidence import Colour

UNMEASURED = -1.0
KEPT_ALERTS = 100  # For subscribers that come late.


@dataclass(frozen=True)
class Time:
    sec: int
    nanosec: int


@dataclass(frozen=True)
class Header:
    stamp: Time
    frame_id: str = ""


@dataclass(frozen=True)
class Region:
    source: int
    x1: float
    y1: float
    x2: float
    y2: float
    colour: Colour


@dataclass(frozen=True)
class WorkflowState:
    header: Header
    frame_age_s: float
    case_id: str
    case_time_s: float
    recording_time_s: float
    status: int
    reason: str
    phase: Label
    step: Label
    task: Label
    activity: Label
    instrument: str
    verb: str
    target: str
    effective: int
    ineffective_probability: float
    model_id: str
    validated: bool
    rate_hz: float
    instruments: list[Label]
    triplets: list[Label]
    procedure: str


@dataclass(frozen=True)
class BlockingAlert:
    id: int
    case_id: str
    kind: int
    priority: int
    active: bool
    acknowledged: bool
    announcements: int
    onset: Time
    onset_s: float
    changed_s: float
    cycle: int
    text: str
    region: Region
    colour_change: Colour


@dataclass(frozen=True)
class PringleState:
    header: Header
    case_id: str
    case_time_s: float
    resumed: bool
    clamp: int
    provisional: bool
    set_by_team: bool
    cycle: int
    clamp_elapsed_s: float
    worst_case_s: float
    last_clamp_s: float
    reperfusion_s: float
    cumulative_s: float
    clamp_limit_s: float
    clamp_warning_s: float
    reperfusion_min_s: float
    cumulative_limit_s: float
    blocking: int
    blocking_reason: str
    region: Region
    colour_change: Colour
    active_alerts: list[BlockingAlert]


def stamp(seconds: float) -> Time:
    return Time(*divmod(round(seconds * 1e9), 10**9))


def header(seconds: float, frame_id: str = "") -> Header:
    return Header(stamp(seconds), frame_id)


def source_header(source: FrameSource) -> Header:
    return Header(Time(*divmod(source.stamp_ns, 10**9)), source.frame_id)


def _measured(value: float | None) -> float:
    return UNMEASURED if value is None else float(value)


def workflow_message(current: State, models: ModelSummary, rate_hz: float) -> WorkflowState:
    observation = current.observation
    workflow = observation.workflow
    instrument, verb, target = workflow.triplet
    return WorkflowState(
        header=source_header(observation.source),
        frame_age_s=_measured(current.age_s),
        case_id=current.pringle.case_id,
        case_time_s=float(observation.time_s),
        recording_time_s=_measured(observation.source.recording_s),
        status=int(workflow.status),
        reason=workflow.reason,
        phase=workflow.label("phase"),
        step=workflow.label("step"),
        task=workflow.label("task"),
        activity=workflow.label("activity"),
        instrument=instrument,
        verb=verb,
        target=target,
        effective=int(workflow.effective),
        ineffective_probability=_measured(observation.evidence.ineffective if observation.evidence else None),
        model_id=models.id,
        validated=models.validated,
        rate_hz=rate_hz,
        instruments=workflow.present("instrument"),
        triplets=workflow.present("triplet"),
        procedure=models.procedure,
    )


def _region(region: evidence.Region) -> Region:
    x1, y1, x2, y2 = map(float, region.box)
    return Region(int(region.source), x1, y1, x2, y2, region.colour)


def alert_message(alert: Alert) -> BlockingAlert:
    return BlockingAlert(
        id=alert.id,
        case_id=alert.case_id,
        kind=int(alert.kind),
        priority=int(alert.concern.priority),
        active=alert.active,
        acknowledged=alert.acknowledged,
        announcements=alert.announcements,
        onset=stamp(alert.onset_stamp_s),
        onset_s=float(alert.onset_s),
        changed_s=float(alert.changed_s),
        cycle=alert.cycle,
        text=alert.concern.text,
        region=_region(alert.concern.region),
        colour_change=alert.concern.colour_change,
    )


def pringle_message(pringle: state.PringleState, stamp_s: float) -> PringleState:
    return PringleState(
        header=header(stamp_s),
        case_id=pringle.case_id,
        case_time_s=float(pringle.case_time_s),
        resumed=pringle.resumed,
        clamp=int(pringle.clamp),
        provisional=pringle.provisional,
        set_by_team=pringle.set_by_team,
        cycle=pringle.cycle,
        clamp_elapsed_s=float(pringle.clamp_elapsed_s),
        worst_case_s=float(pringle.worst_case_s),
        last_clamp_s=float(pringle.last_clamp_s),
        reperfusion_s=float(pringle.reperfusion_s),
        cumulative_s=float(pringle.cumulative_s),
        clamp_limit_s=float(pringle.clamp_limit_s),
        clamp_warning_s=float(pringle.clamp_warning_s),
        reperfusion_min_s=float(pringle.reperfusion_min_s),
        cumulative_limit_s=float(pringle.cumulative_limit_s),
        blocking=int(pringle.blocking),
        blocking_reason=pringle.blocking_reason,
        region=_region(pringle.region),
        colour_change=pringle.colour_change,
        active_alerts=[alert_message(alert) for alert in pringle.active_alerts],
    )
