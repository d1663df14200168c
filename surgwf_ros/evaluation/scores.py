"""Scores of one level. They weigh time, not rows, so the frame rate of either side does not matter.

They are strict: no boundary is relaxed, and unanswered time counts as an error.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any, TypedDict

import numpy as np
from rapidfuzz.distance import Levenshtein

from surgwf_ros.data.labels.tracks import Segment
from surgwf_ros.evaluation.alignment import Aligned, pool

OVERLAPS = (10, 25, 50)  # The IoU thresholds of the segmental F1, in percent (Lea et al., CVPR 2017).
_CALIBRATION_BINS = 10
_IOU_ROUNDING = 1e-9  # An IoU that is exactly at its threshold must count.

# Numbers by the score's name, and a ClassScores for each class under `classes`.
# A score that is undefined for the case is left out.
Scores = dict[str, Any]
ClassScores = dict[str, float]  # Percentages by the score's name, and `support` in the weights' unit.


class LevelScores(TypedDict):
    mean: dict[str, float]
    std: dict[str, float]
    pooled: Scores
    cases: dict[str, Scores]


def per_class(aligned: Aligned) -> dict[str, ClassScores]:
    """Score each class that is in the truth or the prediction. `accuracy` is one against the rest."""
    # scikit-learn takes longer to import than `score` takes to read a test set. A test checks against it.
    names, codes = np.unique(np.concatenate([aligned.truth, aligned.predicted]), return_inverse=True)
    truth, predicted = np.split(codes, 2)
    support = np.bincount(truth, aligned.weights, len(names))
    answered = np.bincount(predicted, aligned.weights, len(names))
    hits = np.bincount(truth, aligned.weights * (truth == predicted), len(names))
    return {
        names[code]: {
            "precision": _percent(hits[code], answered[code]),
            "recall": _percent(hits[code], support[code]),
            "jaccard": _percent(hits[code], support[code] + answered[code] - hits[code]),
            "f1": _percent(2 * hits[code], support[code] + answered[code]),
            "accuracy": _percent_of_time((truth == code) == (predicted == code), aligned),
            "support": float(support[code]),
        }
        for code in np.flatnonzero(names != "")
    }


def _percent(part: float, whole: float) -> float:
    return 100 * float(part / whole) if whole else 0.0


def class_mean(classes: dict[str, ClassScores], name: str) -> float:
    return float(np.mean([scores[name] for scores in classes.values()]))


def _percent_of_time(holds: np.ndarray, aligned: Aligned) -> float:
    return 100 * float(np.average(holds, weights=aligned.weights))


def frame_scores(aligned: Aligned) -> Scores:
    classes = per_class(aligned)
    scores: Scores = {"accuracy": _percent_of_time(aligned.truth == aligned.predicted, aligned)}
    for name in ("precision", "recall", "jaccard", "f1"):
        scores[name] = class_mean(classes, name)
    scores["no_answer"] = _percent_of_time(aligned.predicted == "", aligned)
    with_confidence = aligned.where(np.isfinite(aligned.confidence) & (aligned.predicted != ""))
    if not with_confidence.is_empty:
        scores["calibration_error"] = _expected_calibration_error(with_confidence)
    scores["classes"] = classes
    return scores


def _expected_calibration_error(aligned: Aligned) -> float:
    bins = (aligned.confidence * _CALIBRATION_BINS).clip(0, _CALIBRATION_BINS - 1).astype(int)
    correct = aligned.truth == aligned.predicted
    gaps = np.bincount(bins, aligned.weights * (aligned.confidence - correct))
    return float(np.abs(gaps).sum() / aligned.weights.sum())


def runs(labels: np.ndarray, weights: np.ndarray, background: str | None = None) -> list[Segment[str]]:
    """List runs of one label, on an axis of labelled time. Unanswered time does not split a run."""
    ends = weights.cumsum()
    starts = ends - weights
    answered = np.flatnonzero(labels != "")
    segments = []
    for label, group in groupby(answered, key=lambda piece: labels[piece]):
        pieces = list(group)
        if label != background:
            segments.append(Segment(starts[pieces[0]], ends[pieces[-1]], label))
    return segments


def edit_score(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """Return 100 less the Levenshtein distance as a percentage of the longer sequence."""
    longer = max(len(truth), len(predicted), 1)
    return 100 * (1 - Levenshtein.distance(truth, predicted) / longer)


def segmental_f1(truth: list[Segment[str]], predicted: list[Segment[str]], overlap: float) -> float:
    """Count a predicted run as a hit if it is the first to overlap a true run of its class by this IoU."""
    if not truth and not predicted:
        return 100.0
    if not truth or not predicted:
        return 0.0
    starts = np.array([segment.start_s for segment in truth])
    ends = np.array([segment.end_s for segment in truth])
    labels = np.array([segment.label for segment in truth], dtype=object)
    hit = set()
    for segment in predicted:
        intersections = np.minimum(ends, segment.end_s) - np.maximum(starts, segment.start_s)
        unions = np.maximum(ends, segment.end_s) - np.minimum(starts, segment.start_s)
        ious = np.where(labels == segment.label, intersections / unions, 0.0)
        if ious.max() >= overlap - _IOU_ROUNDING:
            hit.add(int(ious.argmax()))
    return 100 * 2 * len(hit) / (len(truth) + len(predicted))


def transition_delays(aligned: Aligned) -> list[float | None]:
    """Time each true change of class until it is first predicted; None if it never is while it lasts."""
    pieces = range(len(aligned.truth))
    true_runs = [list(group) for _, group in groupby(pieces, key=lambda piece: aligned.truth[piece])]
    delays = []
    for run in true_runs[1:]:
        correct = [piece for piece in run if aligned.predicted[piece] == aligned.truth[piece]]
        delays.append(float(aligned.starts[correct[0]] - aligned.starts[run[0]]) if correct else None)
    return delays


def case_scores(aligned: Aligned, background: str | None = None) -> Scores:
    truth = runs(aligned.truth, aligned.weights, background)
    predicted = runs(aligned.predicted, aligned.weights, background)
    scores = frame_scores(aligned)
    scores["edit"] = edit_score([run.label for run in truth], [run.label for run in predicted])
    for overlap in OVERLAPS:
        scores[f"f1_{overlap}"] = segmental_f1(truth, predicted, overlap / 100)
    scores["segments"] = len(predicted)
    scores["true_segments"] = len(truth)
    delays = transition_delays(aligned)
    if delays:
        scores["transitions_missed"] = 100 * delays.count(None) / len(delays)
    detected = [delay for delay in delays if delay is not None]
    if detected:
        scores["transition_delay_s"] = float(np.median(detected))
    return scores


def level_scores(cases: dict[str, Aligned], background: str | None = None) -> LevelScores:
    """Score each case, then give the mean and sample deviation over cases, and all time pooled."""
    by_case = {case_id: case_scores(aligned, background) for case_id, aligned in cases.items()}
    by_score: dict[str, list[float]] = defaultdict(list)
    for scores in by_case.values():
        for name, value in scores.items():
            if name != "classes":
                by_score[name].append(value)
    return {
        "mean": {name: float(np.mean(values)) for name, values in by_score.items()},
        "std": {name: _sample_deviation(values) for name, values in by_score.items()},
        "pooled": frame_scores(pool(list(cases.values()))),
        "cases": by_case,
    }


def _sample_deviation(values: list[float]) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
