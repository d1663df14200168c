"""Run the live pipeline over a recording, as fast as it goes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from surgwf_ros.case.state import State
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.frames.view import Stereo
from surgwf_ros.inference.models import ModelSummary
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.outputs import messages
from surgwf_ros.outputs.csv_tables import alert_writer, timeline_writer
from surgwf_ros.outputs.rows import AlertRow, TimelineRow, alert_row, timeline_row
from surgwf_ros.outputs.timeline import Timeline

_FRAME_ID = "surgwf_analyze"


class FrameResult(NamedTuple):
    """One processed frame: its state, its messages and its rows."""

    state: State
    workflow: messages.WorkflowState
    pringle: messages.PringleState
    alerts: list[messages.BlockingAlert]
    row: TimelineRow
    alert_rows: list[AlertRow]
    models: ModelSummary

    def add_to(self, timeline: Timeline) -> None:
        timeline.add(self.row)
        timeline.forecasts.add(self.row.time_s, self.state.observation.workflow.forecast)
        for row in self.alert_rows:
            timeline.add_alert(row)


def run(
    pipeline: Pipeline, recording: Recording, timeline: Timeline, name: str, stereo: Stereo | None = None
) -> Iterator[FrameResult]:
    """Start a case, and yield each processed frame after adding it to `timeline`."""
    pipeline.new_case(name, stereo=stereo, origin_s=recording.origin_s)
    with recording.progress(name) as reached:
        for state in pipeline.process_all(recording.pictures(pipeline.options.rate_hz)):
            result = describe(pipeline, state, recording.origin_s)
            result.add_to(timeline)
            reached(state.observation.time_s)
            yield result
    timeline.finish()


def describe(pipeline: Pipeline, state: State, origin_s: float = 0.0) -> FrameResult:
    """Make the messages that the node would publish for this state, and their rows."""
    time_s = state.observation.time_s
    models = pipeline.models.summary
    workflow = replace(
        messages.workflow_message(state, models, pipeline.options.rate_hz),
        header=messages.header(origin_s + time_s, _FRAME_ID),
        recording_time_s=float(time_s),
    )
    pringle = messages.pringle_message(state.pringle, origin_s + time_s)
    alerts = [messages.alert_message(alert) for alert in state.alerts]
    row = timeline_row(time_s, workflow, pringle)
    return FrameResult(state, workflow, pringle, alerts, row, [alert_row(alert) for alert in alerts], models)


def with_tables(results: Iterator[FrameResult], folder: Path) -> Iterator[FrameResult]:
    """Make `folder` once the recording proves readable. Then pass the results on, and write their tables."""
    first = next(results)
    folder.mkdir(parents=True, exist_ok=True)
    return _write_tables(chain([first], results), folder)


def _write_tables(results: Iterator[FrameResult], folder: Path) -> Iterator[FrameResult]:
    with (
        timeline_writer(folder / "timeline.csv") as write_row,
        alert_writer(folder / "alerts.csv") as write_alert,
    ):
        for result in results:
            write_row(result.row)
            for row in result.alert_rows:
                write_alert(row)
            yield result
