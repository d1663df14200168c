"""`surgwf analyze`: from a recording to a timeline, alerts, hindsight's labels and a report."""

import logging
from pathlib import Path

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.report import ReportCase, write_report
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.outputs.hindsight import hindsight_tracks, write_labels
from surgwf_ros.outputs.results import Extras, write_results
from surgwf_ros.outputs.run import run
from surgwf_ros.outputs.timeline import Timeline

log = logging.getLogger(__name__)


def analyze(
    pipeline: Pipeline, recording: Recording, out: Path, extras: Extras, truth: Labels | None = None
) -> Timeline:
    if extras.cut and not pipeline.models.ontology.activities:
        raise InputError("--cut needs a model that recognises activities")
    name = recording.path.absolute().name
    timeline = Timeline(detailed=bool(truth))
    results = run(pipeline, recording, timeline, name)
    pictures = write_results(results, out, extras, pipeline.options.rate_hz)
    hindsight = hindsight_tracks(pipeline.hindsight, timeline)
    write_labels(out / "labels.csv", hindsight, pipeline.models.ontology)
    case = ReportCase(name, truth or {}, timeline, recording.problems, pictures, hindsight=hindsight)
    write_report(out / "report.html", pipeline, [case])
    if extras.cut:
        from surgwf_ros.outputs.cut import write_cut  # It imports PyAV, which is slow.

        palettes = [bundle.palette for bundle in pipeline.models.bundles]
        if not write_cut(recording, hindsight, out / "effective.mp4", palettes):
            log.warning("no frame was effective, so there is no effective.mp4")
    return timeline
