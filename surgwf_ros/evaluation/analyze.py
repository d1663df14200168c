"""`surgwf analyze`: from a recording to a timeline, alerts, hindsight's labels and a report."""

import logging
from pathlib import Path

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.report import DRAFT_TRUTH, ReportCase, write_report
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.outputs.files import DRAFT
from surgwf_ros.outputs.hindsight import make_draft, write_draft
from surgwf_ros.outputs.results import Extras, write_results
from surgwf_ros.outputs.run import run
from surgwf_ros.outputs.timeline import Timeline

log = logging.getLogger(__name__)


def analyze(
    pipeline: Pipeline,
    recording: Recording,
    out: Path,
    extras: Extras,
    truth: Labels | None = None,
    *,
    truth_is_draft: bool = False,
) -> Timeline:
    if extras.cut and not pipeline.models.ontology.activities:
        raise InputError("--cut needs a model that recognises activities")
    name = recording.path.absolute().name
    timeline = Timeline(detailed=bool(truth))
    results = run(pipeline, recording, timeline, name)
    pictures = write_results(results, out, extras, pipeline.options.rate_hz)
    draft = make_draft(pipeline.hindsight, timeline)
    write_draft(out / DRAFT, draft, pipeline.models.ontology)
    notes = [*recording.problems, *([DRAFT_TRUTH] if truth_is_draft else [])]
    case = ReportCase(name, truth or {}, timeline, notes, pictures, draft.to_check, hindsight=draft.tracks)
    write_report(out / "report.html", pipeline, [case])
    if extras.cut:
        from surgwf_ros.outputs.cut import write_cut  # It imports PyAV, which is slow.

        palettes = [bundle.palette for bundle in pipeline.models.bundles]
        if not write_cut(recording, draft.tracks, out / "effective.mp4", palettes):
            log.warning("no frame was effective, so there is no effective.mp4")
    return timeline
