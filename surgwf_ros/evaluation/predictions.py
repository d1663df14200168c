"""Read a prediction: a label file, a timeline.csv, or a bag of recorded workflow topics."""

import logging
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
        return _from_bag(path)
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


def _from_bag(path: Path) -> Timeline:
    from surgwf_ros.data.recordings.bag import Bag  # It imports rosbags, which is slow.

    bag = Bag(path)
    topics = bag.topics(WORKFLOW_TYPE)
    if len(topics) != 1:
        raise InputError(f"{path} must hold one WorkflowState topic, and has {', '.join(topics) or 'none'}")
    listener = Listener()
    handlers: dict[str, Callable[[Any], None]] = {
        WORKFLOW_TYPE: listener.on_workflow,
        PRINGLE_TYPE: listener.on_pringle,
        ALERT_TYPE: listener.on_alert,
    }
    for _, message in bag.messages(bag.topics(*handlers)):
        handlers[message.__msgtype__](message)
    for problem in bag.problems:
        log.warning("%s: %s", path, problem)
    return listener.finish()
