"""The two papers' tables, in their layout and by their definitions. They count frames, pooled over cases."""

from collections.abc import Sequence

import numpy as np

from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.evaluation.alignment import INTO_FRAME_S, Aligned, align, pool
from surgwf_ros.evaluation.comparison import UNDER_EFFECTIVE, Comparison
from surgwf_ros.evaluation.scores import ClassScores, class_mean, frame_scores, per_class
from surgwf_ros.ontology import HIERARCHY, Ontology
from surgwf_ros.outputs.table import Cell, Table

_PMNET_SCORES = ("precision", "recall", "accuracy", "jaccard")
_RLLS_CLASS_SCORES = ("precision", "recall", "f1")
_DECIMALS = 2  # As both papers print. PmNet gives percentages, and RLLS fractions.


def paper_tables(cases: Sequence[Comparison], ontology: Ontology | None) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    if ontology and ontology.clamp:
        tables |= _pmnet_tables(cases, ontology)
    if ontology is None or ontology.activities:
        tables |= _rlls_tables([case for case in cases if case.truth.get("effective")], ontology)
    return tables


def _pooled_frames(cases: Sequence[Comparison], level: str, pauses: str = "") -> Aligned:
    return pool([case.level(level, by_frame=True, pauses=pauses) for case in cases])


def _pmnet_tables(cases: Sequence[Comparison], ontology: Ontology) -> dict[str, Table]:
    frames = _pooled_frames(cases, "phase")
    if frames.is_empty:
        return {}
    phases = per_class(frames)
    return {
        "pmnet_table_2": _pmnet_table_2(phases, _ineffective_scores(cases, ontology)),
        "pmnet_table_3": _pmnet_table_3(phases, ontology),
    }


def _pmnet_table_2(phases: dict[str, ClassScores], ineffective: ClassScores | None) -> Table:
    rows: list[list[Cell]] = []
    for name in _PMNET_SCORES:
        rows.append(["PM Workflow Recognition", name.title(), round(class_mean(phases, name), _DECIMALS)])
    if ineffective:
        for name in _PMNET_SCORES:
            rows.append(
                ["Blocking Effectiveness Detection", name.title(), round(ineffective[name], _DECIMALS)]
            )
    return Table(
        title="As PmNet's Table 2. Accuracy is the mean of one-against-rest accuracies; "
        "blocking is judged in Knotting only",
        columns=["Tasks", "Metrics", "This model"],
        rows=rows,
    )


def _pmnet_table_3(phases: dict[str, ClassScores], ontology: Ontology) -> Table:
    names = [name for name in ontology.names("phase") if name in phases]
    rows: list[list[Cell]] = [
        [score.title(), *(round(phases[name][score], _DECIMALS) for name in names)]
        for score in ("accuracy", "jaccard")
    ]
    return Table(title="As PmNet's Table 3", columns=["Metrics", *names], rows=rows)


def _ineffective_scores(cases: Sequence[Comparison], ontology: Ontology) -> ClassScores | None:
    """Score the detection of ineffective Knotting, if either side has any."""
    knotting = next(ontology.phases[phase].name for phase, role in ontology.roles.items() if role == "closes")
    labelled = [case for case in cases if case.truth.get("blocking") and case.truth.get("phase")]
    if not labelled:
        return None
    return per_class(pool([_blocking_frames(case, knotting) for case in labelled])).get("ineffective")


def _blocking_frames(case: Comparison, knotting: str) -> Aligned:
    """Mark a frame as positive, on each side, if it is Knotting and ineffective there."""
    tracks = case.timeline.tracks
    frames = align(case.truth["phase"], tracks.get("phase", Track()), frames=case.timeline.frame_times)

    def marked(phases: np.ndarray, verdicts: Track[str]) -> np.ndarray:
        ineffective = verdicts.at(frames.starts + INTO_FRAME_S) == "ineffective"
        return np.where((phases == knotting) & ineffective, "ineffective", "other")

    predicted_verdicts = tracks.get("frame_blocking") or tracks.get("blocking", Track())
    return frames._replace(
        truth=marked(frames.truth, case.truth["blocking"]),
        predicted=marked(frames.predicted, predicted_verdicts),
    )


def _rlls_tables(cases: Sequence[Comparison], ontology: Ontology | None) -> dict[str, Table]:
    levels = [level for level in HIERARCHY if any(case.truth.get(level) for case in cases)]
    if not levels:
        return {}
    all_frames = {level: _pooled_frames(cases, level, UNDER_EFFECTIVE) for level in levels}
    truly_effective = {level: _pooled_frames(cases, level) for level in levels}
    predicted_effective = {
        level: frames.where(~np.isin(frames.predicted, ("", UNDER_EFFECTIVE)))
        for level, frames in all_frames.items()
    }
    gate = {UNDER_EFFECTIVE: _pooled_frames(cases, "effective")}
    return {
        "rlls_table_3": _rlls_summary(
            "As RLLS's Table 3: all frames, with under-effective as a class", all_frames | gate
        ),
        "rlls_table_4": _rlls_summary(
            "As RLLS's Table 4: the frames that the true gate passes", truly_effective
        ),
        "rlls_table_4_predicted_gate": _rlls_summary(
            "As RLLS's Table 4: the frames that the predicted gate passes", predicted_effective
        ),
        "rlls_table_5": _rlls_table_5(truly_effective, ontology),
    }


def _fraction(percent: float) -> float:
    return round(percent / 100, _DECIMALS)


def _rlls_summary(title: str, levels: dict[str, Aligned]) -> Table:
    rows: list[list[Cell]] = []
    for level, frames in levels.items():
        if not frames.is_empty:
            scores = frame_scores(frames)
            cells = [_fraction(scores[name]) for name in ("accuracy", *_RLLS_CLASS_SCORES)]
            rows.append([level.capitalize(), *cells])
    return Table(title=title, columns=["", "Accuracy", "Precision", "Recall", "F1-scores"], rows=rows)


def _rlls_table_5(levels: dict[str, Aligned], ontology: Ontology | None) -> Table:
    rows: list[list[Cell]] = []
    for level, frames in levels.items():
        if frames.is_empty:
            continue
        classes = per_class(frames)
        if ontology:
            codes = {term.name: term.code or term.name for term in ontology.terms(level)}
        else:
            codes = {name: name for name in classes}
        for name, code in codes.items():
            if name in classes:
                cells = [_fraction(classes[name][score]) for score in _RLLS_CLASS_SCORES]
                rows.append([code, *cells, round(classes[name]["support"])])
    return Table(
        title="As RLLS's Table 5: each event, on the frames that the true gate passes",
        columns=["", "Precision", "Recall", "F1-scores", "Frames"],
        rows=rows,
    )
