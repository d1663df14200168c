"""`surgwf evaluate`: score the live pipeline on a data set's labelled cases."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from surgwf_ros.data.dataset import Case, Dataset
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.forecast_scores import has_timeline
from surgwf_ros.evaluation.metrics import Metrics, compute_metrics
from surgwf_ros.evaluation.presence_scores import PresenceRecord
from surgwf_ros.evaluation.report import DRAFT_TRUTH, ReportCase, write_report
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.checksum import check_unedited
from surgwf_ros.outputs.files import DRAFT, remove_results
from surgwf_ros.outputs.hindsight import make_draft, write_draft
from surgwf_ros.outputs.results import RESULT_NAMES, Extras, write_results
from surgwf_ros.outputs.run import FrameResult, run
from surgwf_ros.outputs.timeline import Timeline

OUTPUTS = ("metrics.json", "report.html", "cases")
_LONGEST_FOLDER_ID = 80  # Well within any file system's limit for a name.


def evaluate(
    pipeline: Pipeline,
    dataset: Dataset,
    out: Path,
    *,
    split: str = "test",
    allow_seen: bool = False,
    images: bool = False,
) -> Metrics:
    cases = dataset.split(split)
    if not cases:
        raise InputError(f"{dataset.path} has no {split} cases")
    seen = check_cases(dataset, cases, pipeline.models, allow_seen=allow_seen)
    results = []
    folders = [out / "cases" / _folder_name(number, case.id) for number, case in enumerate(cases, start=1)]
    for folder in folders:
        check_unedited(folder / DRAFT)
    for case, folder in zip(cases, folders, strict=True):
        results.append(run_case(pipeline, case, folder, seen=case.id in seen, images=images))
    _remove_other_cases(out / "cases", folders)
    metrics = {
        "model": pipeline.models.id,
        "split": split,
        "simulated": dataset.simulated,
        "seen_in_training": seen,
        "model_labelled_truth": [case.id for case in cases if case.annotations.drafts],
        **compute_metrics(results, pipeline.models.ontology, pipeline.options),
    }
    (out / "metrics.json").write_text(json.dumps(metrics, indent=1), encoding="utf-8")
    write_report(out / "report.html", pipeline, results, metrics)
    return metrics


def _remove_other_cases(parent: Path, current: Sequence[Path]) -> None:
    """Remove the results of an earlier run's cases, and their folders unless those hold anything else."""
    for folder in set(parent.glob("[0-9][0-9]*-*/")) - set(current):
        remove_results(folder / name for name in RESULT_NAMES)
        with suppress(OSError):
            folder.rmdir()


def _folder_name(number: int, case_id: str) -> str:
    safe_id = re.sub(r"[^A-Za-z0-9_-]", "_", case_id)
    return f"{number:02}-{safe_id[:_LONGEST_FOLDER_ID]}"


def run_case(
    pipeline: Pipeline, case: Case, folder: Path, *, seen: bool = False, images: bool = False
) -> ReportCase:
    recording = case.open()
    timeline = Timeline(detailed=True)
    presence = PresenceRecord(pipeline.models.in_view)
    results = _recording_presence(run(pipeline, recording, timeline, case.id, case.entry.stereo), presence)
    pictures = write_results(results, folder, Extras(images=images), pipeline.options.rate_hz)
    notes = list(recording.problems)
    if seen:
        notes.append("The model was trained on this case.")
    if case.annotations.drafts:
        notes.append(DRAFT_TRUTH)
    draft = make_draft(pipeline.hindsight, timeline)
    write_draft(folder / DRAFT, draft, pipeline.models.ontology)
    return ReportCase(
        case.id,
        case.labels,
        timeline,
        notes,
        pictures,
        hindsight=draft.tracks,
        presence=presence.compare(case.presence),
    )


def _recording_presence(results: Iterator[FrameResult], record: PresenceRecord) -> Iterator[FrameResult]:
    for result in results:
        record.add(result.state.observation)
        yield result


def check_cases(dataset: Dataset, cases: Sequence[Case], models: Models, *, allow_seen: bool) -> list[str]:
    """Refuse labels that the model does not know. Return the cases that it was trained on, if allowed."""
    check_ontology(dataset, models.ontology)
    seen = set()
    for case in cases:
        _ = case.labels  # A bad label file should stop the run now, not after an hour.
        use = _use_in_training(case, models)
        if use is None:
            continue
        if not allow_seen:
            raise InputError(
                f"case {case.id} was used to train {use}, "
                "so its scores would flatter it; pass --allow-seen to score it anyway"
            )
        seen.add(case.id)
    return sorted(seen)


def check_ontology(dataset: Dataset, known: Ontology) -> None:
    shared = [level for level in known.levels if level in dataset.ontology.levels]
    if not shared:
        raise InputError(f"{dataset.path} labels none of the model's levels: {', '.join(known.levels)}")
    for level in shared:
        for name in dataset.ontology.names(level):
            if name not in known.names(level):
                raise InputError(f"{dataset.path} has the {level} {name!r}, which the model does not know")


def _use_in_training(case: Case, models: Models) -> str | None:
    """Say which bundle was trained on this case, and under what name."""
    for bundle in models.bundles:
        for past in bundle.manifest.training.cases:
            same_recording = past.recording == case.fingerprint
            # A re-encoded recording has another fingerprint, but keeps its id and labels.
            same_labels = past.id == case.id and past.labels == case.labels_fingerprint
            if same_recording or same_labels:
                return f"{bundle.folder.name} (as {past.split} case {past.id})"
        if has_timeline(bundle, case.labels):
            return f"the forecast of {bundle.folder.name}"
    return None
