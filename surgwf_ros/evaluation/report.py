"""Work out the scores and errors that a report shows, and hand them to its writer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from surgwf_ros.evaluation.alert_scores import true_cycles
from surgwf_ros.evaluation.alignment import Aligned, pool
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import Metrics, by_level, compute_metrics
from surgwf_ros.evaluation.summary import summary_tables
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.ontology import LEVELS, Ontology
from surgwf_ros.outputs.doubts import Stretch
from surgwf_ros.outputs.report.content import CaseSection, ConfusionMatrix, ErrorSpan, ScoreSection
from surgwf_ros.outputs.report.page import write_page
from surgwf_ros.outputs.report.snapshots import Snapshot

DRAFT_TRUTH = (
    "The truth here is an unreviewed, model-labelled draft, so the scores show only agreement with it."
)
_ERRORS_SHOWN = 8
_TOUCHING_S = 1e-3  # Times are rounded to this, so a smaller gap does not end an error.
_SPARE_CLASS = "\0"  # scikit-learn warns of a matrix with one class, so one more is added and then removed.


@dataclass(frozen=True)
class ReportCase(Comparison):
    notes: Sequence[str] = ()
    pictures: Sequence[Snapshot] = ()
    to_check: Sequence[Stretch] = ()


def write_report(
    path: Path, pipeline: Pipeline, cases: Sequence[ReportCase], metrics: Metrics | None = None
) -> None:
    """Report on the cases, with scores if they have labels. Pass `metrics` if they are already computed."""
    ontology = pipeline.models.ontology
    aligned = by_level(cases, ontology)
    if metrics is None and aligned:
        metrics = compute_metrics(cases, ontology, pipeline.options)
    scores = _score_section(metrics, aligned, ontology) if metrics else None
    sections = [_case_section(case, ontology) for case in cases]
    write_page(path, pipeline.models, pipeline.options, sections, scores)


def _case_section(case: ReportCase, ontology: Ontology) -> CaseSection:
    errors = [error for level in LEVELS if level in case.timeline.tracks for error in _errors(case, level)]
    errors.sort(key=lambda error: error.length_s, reverse=True)
    return CaseSection(
        id=case.id,
        timeline=case.timeline,
        truth=case.truth,
        hindsight=case.hindsight,
        true_cycles=true_cycles(case.truth, ontology) if ontology.clamp else (),
        longest_errors=errors[:_ERRORS_SHOWN],
        notes=case.notes,
        pictures=case.pictures,
        to_check=case.to_check,
    )


def _errors(case: Comparison, level: str) -> list[ErrorSpan]:
    aligned = case.level(level)
    wrong = aligned.where(aligned.truth != aligned.predicted)
    errors: list[ErrorSpan] = []
    for start_s, length_s, truth, predicted in zip(
        wrong.starts, wrong.weights, wrong.truth, wrong.predicted, strict=True
    ):
        error = ErrorSpan(level, truth, predicted, start_s, length_s)
        if errors and _continues(errors[-1], error):
            errors[-1] = replace(errors[-1], length_s=errors[-1].length_s + length_s)
        else:
            errors.append(error)
    return errors


def _continues(first: ErrorSpan, second: ErrorSpan) -> bool:
    gap_s = second.start_s - first.start_s - first.length_s
    return first.truth == second.truth and first.predicted == second.predicted and gap_s < _TOUCHING_S


def _score_section(
    metrics: Metrics, aligned: dict[str, dict[str, Aligned]], ontology: Ontology
) -> ScoreSection:
    confusions = {
        level: _confusion_matrix(pool(list(aligned[level].values())), ontology.names(level))
        for level in LEVELS
        if level in aligned
    }
    return ScoreSection(summary_tables(metrics), confusions, list(metrics["papers"].values()))


def _confusion_matrix(aligned: Aligned, order: Sequence[str]) -> ConfusionMatrix:
    from sklearn.metrics import confusion_matrix  # Slow to import, and needed only with labels.

    present = {*aligned.truth, *aligned.predicted}
    names = [name for name in (*order, "") if name in present]
    with np.errstate(all="ignore"):  # A class that is only predicted has an empty row.
        shares = confusion_matrix(
            aligned.truth,
            aligned.predicted,
            labels=[*names, _SPARE_CLASS],
            sample_weight=aligned.weights,
            normalize="true",
        )
    percentages = 100 * shares[:-1, :-1]
    return ConfusionMatrix(names, [(name, row) for name, row in zip(names, percentages, strict=True) if name])
