"""`surgwf evaluate`: score the live pipeline on a data set's labelled cases."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from surgwf_ros.data.dataset import Case, Dataset
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.evaluation.report import ReportCase, Snapshots, write_report
from surgwf_ros.evaluation.run import run, tabulated
from surgwf_ros.evaluation.scores import Scores
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.outputs.timeline import Timeline

OUTPUTS = ("metrics.json", "report.html", "cases")


def check_cases(dataset: Dataset, cases: Sequence[Case], models: Models, *, allow_seen: bool) -> list[str]:
    """Refuse labels that the model does not share. Return the cases that shaped it, if those are allowed."""
    shared = [level for level in models.ontology.levels if level in dataset.ontology.levels]
    if not shared:
        raise InputError(
            f"{dataset.path} labels none of the model's levels: {', '.join(models.ontology.levels)}"
        )
    for level in shared:
        if strange := [
            name for name in dataset.ontology.names(level) if name not in models.ontology.names(level)
        ]:
            raise InputError(f"{dataset.path} has the {level} {strange[0]!r}, which the model does not know")
    seen = []
    for case in cases:
        _ = case.labels  # A bad label file should stop the run now, not after an hour.
        for bundle in models.bundles:
            for past in bundle.manifest.training.cases:
                if past.recording == case.fingerprint or (past.id, past.labels) == (
                    case.id,
                    case.labels_fingerprint,
                ):
                    if not allow_seen:
                        raise InputError(
                            f"case {case.id} was used to train {bundle.folder.name} (as {past.split} case {past.id}), "
                            "so its scores would flatter it; pass --allow-seen to score it anyway"
                        )
                    seen.append(case.id)
    return sorted(set(seen))


def evaluate(
    pipeline: Pipeline,
    dataset: Dataset,
    out: Path,
    *,
    split: str = "test",
    allow_seen: bool = False,
    images: bool = False,
) -> Scores:
    cases = dataset.split(split)
    if not cases:
        raise InputError(f"{dataset.path} has no {split} cases")
    seen = check_cases(dataset, cases, pipeline.models, allow_seen=allow_seen)
    results = []
    for number, case in enumerate(cases, start=1):
        recording, timeline, snapshots = case.open(), Timeline(detailed=True), Snapshots()
        folder = out / "cases" / f"{number:02}-{re.sub(r'[^A-Za-z0-9_-]', '_', case.id)[:80]}"
        for step in tabulated(run(pipeline, recording, timeline, case.id, case.entry.stereo), folder):
            if images:
                snapshots.consider(step.state)
        notes = recording.problems + ["The model was trained on this case."] * (case.id in seen)
        results.append(ReportCase(case.id, case.labels, timeline, notes, snapshots.kept))
    about = {
        "model": pipeline.models.id,
        "split": split,
        "simulated": dataset.simulated,
        "seen_in_training": seen,
    }
    metrics = about | compute_metrics(results, pipeline.models.ontology, pipeline.options)
    (out / "metrics.json").write_text(json.dumps(metrics, indent=1), encoding="utf-8")
    write_report(out / "report.html", pipeline, results, metrics)
    return metrics
