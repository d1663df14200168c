"""The published messages as plain objects, which the node, the bag writer and the timeline all read."""

from types import SimpleNamespace as Message
from typing import Any

from surgwf_ros.inference.pipeline import Observation, Pipeline
from surgwf_ros.ontology import LEVELS, TRIPLET
from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.evidence import Region
from surgwf_ros.pringle.monitor import PringleState

# Values of frame_id. A replay's stamps are the recording's own time.
REPLAY_FRAME = "surgwf_replay"  # The replay waits for this frame's answer.
REPLAY_EXTRA_FRAME = "surgwf_replay/extra"  # It does not wait for this one.
OFFLINE_FRAME = "surgwf_analyze"


def stamp(seconds: float) -> Message:
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Message(sec=sec, nanosec=nanosec)


def header(seconds: float, frame_id: str = "") -> Message:
    return Message(stamp=stamp(seconds), frame_id=frame_id)


def workflow_message(pipeline: Pipeline, observation: Observation, source: Any, age_s: float) -> Message:
    """`source` is the header of the image that was observed."""
    workflow = observation.workflow
    return Message(
        header=Message(
            stamp=Message(sec=source.stamp.sec, nanosec=source.stamp.nanosec), frame_id=source.frame_id
        ),
        frame_age_s=float(age_s),
        case_id=pipeline.monitor.case.id,
        case_time_s=float(observation.time_s),
        status=int(workflow.status),
        reason=workflow.reason,
        **{level: Message(**vars(workflow.label(level))) for level in LEVELS},
        **dict(zip(TRIPLET, workflow.triplet, strict=True)),
        effective=int(workflow.effective),
        ineffective_probability=-1.0
        if (e := observation.evidence) is None or e.ineffective is None
        else e.ineffective,
        model_id=pipeline.model_id,
        validated=pipeline.validated,
        rate_hz=pipeline.options.rate_hz,
    )


def _region(region: Region) -> Message:
    x1, y1, x2, y2 = map(float, region.box)
    return Message(source=int(region.source), x1=x1, y1=y1, x2=x2, y2=y2, colour=region.colour)


def alert_message(alert: Alert, case_id: str) -> Message:
    return Message(
        id=alert.id,
        case_id=case_id,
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


def pringle_message(state: PringleState, stamp_s: float) -> Message:
    converted = {
        "header": header(stamp_s),
        "clamp": int(state.clamp),
        "blocking": int(state.blocking),
        "region": _region(state.region),
        "active_alerts": [alert_message(alert, state.case_id) for alert in state.active_alerts],
    }
    seconds = {name: float(value) for name, value in vars(state).items() if name.endswith("_s")}
    return Message(**vars(state) | seconds | converted)
