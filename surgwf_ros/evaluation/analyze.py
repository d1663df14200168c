"""`surgwf analyze`: from a recording to a timeline, alerts and a report."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.report import ReportCase, Snapshots, write_report
from surgwf_ros.evaluation.run import run, tabulated
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.outputs import files
from surgwf_ros.outputs.overlay import draw_overlay
from surgwf_ros.outputs.timeline import Timeline

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extras:
    """What to write beside the three usual files."""

    bag: bool = False
    overlay: bool = False
    cut: bool = False
    images: bool = False

    def names(self) -> list[str]:
        wanted = {"workflow_bag": self.bag, "overlay.mp4": self.overlay, "effective.mp4": self.cut}
        return [
            "timeline.csv",
            "alerts.csv",
            "report.html",
            *(name for name, asked in wanted.items() if asked),
        ]


def analyze(
    pipeline: Pipeline, recording: Recording, out: Path, extras: Extras, truth: Labels | None = None
) -> Timeline:
    if extras.cut and not pipeline.models.ontology.activities:
        raise InputError("--cut needs a model that recognises activities")
    timeline, snapshots, name = Timeline(detailed=bool(truth)), Snapshots(), recording.path.absolute().name
    steps = tabulated(run(pipeline, recording, timeline, name), out)
    with ExitStack() as stack:
        bag = video = None
        if extras.bag:
            from surgwf_ros.evaluation.bag_writer import WorkflowBag

            bag = stack.enter_context(WorkflowBag(out / "workflow_bag"))
        if extras.overlay:
            from surgwf_ros.data.recordings.video import VideoWriter

            video = stack.enter_context(
                VideoWriter(files.partial(out / "overlay.mp4"), pipeline.options.rate_hz)
            )
        for step in steps:
            if bag:
                bag.write(step)
            if video:
                video.write(
                    draw_overlay(step.state.observation, step.state.pringle), step.state.observation.time_s
                )
            if extras.images:
                snapshots.consider(step.state)
    if extras.overlay:
        files.partial(out / "overlay.mp4").replace(out / "overlay.mp4")
    write_report(
        out / "report.html",
        pipeline,
        [ReportCase(name, truth or {}, timeline, recording.problems, snapshots.kept)],
    )
    if extras.cut:
        from surgwf_ros.evaluation.cut import write_cut

        if not write_cut(recording, timeline, out / "effective.mp4"):
            log.warning("no frame was effective, so there is no effective.mp4")
    return timeline
