"""Read a prediction: a label file, a timeline.csv, or a bag of recorded workflow topics."""

import logging
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.resolve import resolve_annotations
from surgwf_ros.data.labels.tracks import RawLabels
from surgwf_ros.data.recordings.open import is_bag
from surgwf_ros.errors import InputError
from surgwf_ros.outputs.csv_tables import is_timeline, read_alert_rows, read_timeline_rows
from surgwf_ros.outputs.listener import ALERT_TYPE, PRINGLE_TYPE, WORKFLOW_TYPE, Listener
from surgwf_ros.outputs.timeline import Timeline

log = logging.getLogger(__name__)


def read_results(path: Path) -> Timeline | None:
    """Read what this product wrote. Return None for anything else, which is a label file."""
    if is_bag(path):
        timelines = read_bag_cases(path)
        if len(timelines) > 1:
            raise InputError(
                f"{path} holds the cases {', '.join(timelines)}; give a folder with a label file named after each"
            )
        return next(iter(timelines.values()), Timeline())
    if is_timeline(path):
        return _from_tables(path)
    return None


def as_timeline(raw: RawLabels) -> Timeline:
    annotations = resolve_annotations([raw], None)
    return Timeline(tracks=annotations.labels, confidences=annotations.confidences)


def _from_tables(path: Path) -> Timeline:
    """Read a timeline, and the alerts that were written beside it."""
    timeline = Timeline(detailed=True)
    for row in read_timeline_rows(path):
        timeline.add(row)
    alerts_path = path.with_name(path.name.replace("timeline", "alerts"))
    if alerts_path != path and alerts_path.exists():
        for alert in read_alert_rows(alerts_path):
            timeline.add_alert(alert)
    return timeline.finish()


def read_bag_cases(path: Path) -> dict[str, Timeline]:
    """Read each case of a bag that has any answered frame, by its id."""
    from surgwf_ros.data.recordings.bag import Bag  # It imports rosbags, which is slow.

    bag = Bag(path)
    topics = bag.topics(WORKFLOW_TYPE)
    if len(topics) != 1:
        raise InputError(f"{path} must hold one WorkflowState topic, and has {', '.join(topics) or 'none'}")
    handlers: dict[str, Callable[[Listener, Any], None]] = {
        WORKFLOW_TYPE: Listener.on_workflow,
        PRINGLE_TYPE: Listener.on_pringle,
        ALERT_TYPE: Listener.on_alert,
    }
    listeners: dict[str, Listener] = defaultdict(Listener)
    for _, message in bag.messages(bag.topics(*handlers)):
        handlers[message.__msgtype__](listeners[message.case_id], message)
    for problem in bag.problems:
        log.warning("%s: %s", path, problem)
    timelines = {case_id: listener.finish() for case_id, listener in listeners.items()}
    return {case_id: timeline for case_id, timeline in timelines.items() if timeline.frame_times}
