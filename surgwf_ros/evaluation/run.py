"""Run the live pipeline over a recording, as fast as it goes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from surgwf_ros.case.state import State
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.frames.view import Stereo
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.outputs import files, messages
from surgwf_ros.outputs.timeline import ALERT_COLUMNS, Row, Timeline, alert_row, timeline_row

_FRAME_ID = "surgwf_analyze"


class Step(NamedTuple):
    """One processed frame: its state, its messages and its rows."""

    state: State
    workflow: messages.WorkflowState
    pringle: messages.PringleState
    alerts: list[messages.BlockingAlert]
    row: Row
    alert_rows: list[Row]

    def add_to(self, timeline: Timeline) -> None:
        timeline.add(self.row)
        for row in self.alert_rows:
            timeline.add_alert(row)


def run(
    pipeline: Pipeline, recording: Recording, timeline: Timeline, name: str, stereo: Stereo | None = None
) -> Iterator[Step]:
    """Start a case, and yield each processed frame after adding it to `timeline`."""
    pipeline.new_case(name, stereo=stereo, origin_s=recording.origin_s)
    with recording.progress(name) as reached:
        for state in pipeline.process_all(recording.pictures(pipeline.options.rate_hz)):
            step = describe(pipeline, state, recording.origin_s)
            step.add_to(timeline)
            reached(state.observation.time_s)
            yield step
    timeline.finish()


def tabulated(steps: Iterator[Step], folder: Path) -> Iterator[Step]:
    """Make `folder` once the recording proves readable. Then pass the steps on, and write their tables."""
    first = next(steps)
    folder.mkdir(parents=True, exist_ok=True)
    return _written(chain([first], steps), folder)


def _written(steps: Iterator[Step], folder: Path) -> Iterator[Step]:
    with (
        files.table(folder / "timeline.csv") as rows,
        files.table(folder / "alerts.csv", ALERT_COLUMNS) as alerts,
    ):
        for step in steps:
            rows.write(step.row)
            for row in step.alert_rows:
                alerts.write(row)
            yield step


def describe(pipeline: Pipeline, state: State, origin_s: float = 0.0) -> Step:
    time_s = state.observation.time_s
    workflow = replace(
        messages.workflow_message(state, pipeline.models, pipeline.options.rate_hz),
        header=messages.header(origin_s + time_s, _FRAME_ID),
        recording_time_s=float(time_s),
    )
    pringle = messages.pringle_message(state.pringle, origin_s + time_s)
    alerts = [messages.alert_message(alert) for alert in state.alerts]
    return Step(
        state,
        workflow,
        pringle,
        alerts,
        timeline_row(time_s, workflow, pringle),
        list(map(alert_row, alerts)),
    )
