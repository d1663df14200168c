"""Scores of one level. They weigh time, not rows, so the frame rate of either side does not matter.

They are strict: no boundary is relaxed, and no answer counts as a wrong one.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from surgwf_ros.data.labels.tracks import Segment, Track

OVERLAPS = (10, 25, 50)
_BINS = 10
Scores = dict[str, Any]


class Aligned(NamedTuple):
    """The labelled time, in pieces over which neither side changes. No answer is an empty string."""

    starts: np.ndarray
    weights: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray  # NaN where there is none.

    def where(self, keep: np.ndarray) -> "Aligned":
        return Aligned(*(column[keep] for column in self))


def pieces(*tracks: Track) -> tuple[np.ndarray, np.ndarray]:
    """Cut time wherever any track changes. Return the starts and lengths."""
    edges = np.unique(np.round([edge for track in tracks for s in track for edge in (s.start_s, s.end_s)], 4))
    edges = edges[np.isfinite(edges)]
    return edges[:-1], np.diff(edges)


def align(
    truth: Track, predicted: Track, confidence: Track | None = None, frames: Sequence[float] = ()
) -> Aligned:
    """With `frames`, count those moments once each, as the papers' tables do."""
    confidence = confidence or Track()
    starts, weights = (
        (np.array(frames), np.ones(len(frames))) if frames else pieces(truth, predicted, confidence)
    )
    moments = starts + 1e-3 if frames else starts + weights / 2
    sure = np.array([float(value.replace(",", ".") or "nan") for value in confidence.at(moments)])
    found = Aligned(starts, weights, truth.at(moments), predicted.at(moments), sure)
    return found.where(found.truth != "")


def pool(parts: Sequence[Aligned]) -> Aligned:
    return Aligned(*map(np.concatenate, zip(*parts, strict=True)))


def per_class(found: Aligned) -> dict[str, dict[str, float]]:
    """Score each class that is in the truth or the prediction. `accuracy` is one against the rest."""
    from sklearn import metrics  # It takes a second to import, which a report with no labels need not wait.

    names, codes = np.unique(np.concatenate([found.truth, found.predicted]), return_inverse=True)
    truth, predicted = np.split(codes, 2)
    classes = np.flatnonzero(names != "")
    options = {"labels": classes, "average": None, "sample_weight": found.weights, "zero_division": 0}
    precision, recall, f1, support = metrics.precision_recall_fscore_support(truth, predicted, **options)
    jaccard = metrics.jaccard_score(truth, predicted, **options)
    accuracy = [np.average((truth == c) == (predicted == c), weights=found.weights) for c in classes]
    columns = {"precision": precision, "recall": recall, "jaccard": jaccard, "f1": f1, "accuracy": accuracy}
    return {
        names[c]: {name: 100 * float(values[i]) for name, values in columns.items()}
        | {"support": float(support[i])}
        for i, c in enumerate(classes)
    }


def frame_scores(found: Aligned) -> Scores:
    classes = per_class(found)
    scores = {
        "accuracy": 100 * float(np.average(found.truth == found.predicted, weights=found.weights)),
        **{
            name: float(np.mean([c[name] for c in classes.values()]))
            for name in ("precision", "recall", "jaccard", "f1")
        },
        "no_answer": 100 * float(np.average(found.predicted == "", weights=found.weights)),
    }
    sure = found.where(np.isfinite(found.confidence) & (found.predicted != ""))
    if len(sure.weights):
        bins = (sure.confidence * _BINS).clip(0, _BINS - 1).astype(int)
        gaps = np.bincount(bins, sure.weights * (sure.confidence - (sure.truth == sure.predicted)))
        scores["calibration_error"] = float(np.abs(gaps).sum() / sure.weights.sum())
    return scores | {"classes": classes}


def runs(found: Aligned, labels: np.ndarray, background: str | None = None) -> list[Segment]:
    """List runs of one label, on an axis of labelled time. Time with no answer does not split a run."""
    ends = found.weights.cumsum()
    answered = np.flatnonzero(labels != "")
    groups = ((label, list(group)) for label, group in groupby(answered, labels.__getitem__))
    return [
        Segment(ends[g[0]] - found.weights[g[0]], ends[g[-1]], label)
        for label, g in groups
        if label != background
    ]


def edit_score(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """Return 100 less the Levenshtein distance as a percentage of the longer sequence."""
    others, offsets = np.array(predicted, dtype=object), np.arange(len(predicted) + 1)
    row = offsets
    for number, label in enumerate(truth, start=1):
        row = np.append(number, np.minimum(row[1:] + 1, row[:-1] + (others != label)))
        row = np.minimum.accumulate(row - offsets) + offsets
    return 100 * (1 - int(row[-1]) / max(len(truth), len(predicted), 1))


def segmental_f1(truth: list[Segment], predicted: list[Segment], overlap: float) -> float:
    """Count a predicted run as a hit if it is the first to overlap a true run of its class by this IoU."""
    if not truth or not predicted:
        return 100.0 * (truth == predicted)
    starts, ends = np.array([(s.start_s, s.end_s) for s in truth]).T
    labels, hit = np.array([s.label for s in truth], dtype=object), set()
    for segment in predicted:
        shared = np.minimum(ends, segment.end_s) - np.maximum(starts, segment.start_s)
        ious = (
            shared
            / (np.maximum(ends, segment.end_s) - np.minimum(starts, segment.start_s))
            * (labels == segment.label)
        )
        if ious.max() >= overlap - 1e-9:
            hit.add(int(ious.argmax()))
    return 200 * len(hit) / (len(truth) + len(predicted))


def transition_delays(found: Aligned) -> list[float | None]:
    """Time each true change of class until it is first predicted; None if it never is while it lasts."""
    delays = []
    groups = [list(group) for _, group in groupby(range(len(found.truth)), found.truth.__getitem__)]
    for group in groups[1:]:
        right = [i for i in group if found.predicted[i] == found.truth[i]]
        delays.append(float(found.starts[right[0]] - found.starts[group[0]]) if right else None)
    return delays


def case_scores(found: Aligned, background: str | None = None) -> Scores:
    truth, predicted = runs(found, found.truth, background), runs(found, found.predicted, background)
    scores = frame_scores(found) | {
        "edit": edit_score([s.label for s in truth], [s.label for s in predicted]),
        **{f"f1_{overlap}": segmental_f1(truth, predicted, overlap / 100) for overlap in OVERLAPS},
        "segments": len(predicted),
        "true_segments": len(truth),
    }
    if delays := transition_delays(found):
        scores["transitions_missed"] = 100 * delays.count(None) / len(delays)
        if caught := [delay for delay in delays if delay is not None]:
            scores["transition_delay_s"] = float(np.median(caught))
    return scores


def level_scores(cases: dict[str, Aligned], background: str | None = None) -> Scores:
    """Score each case, then give the mean and sample deviation over cases, and all time pooled."""
    each = {name: case_scores(found, background) for name, found in cases.items()}
    names = dict.fromkeys(name for scores in each.values() for name in scores if name != "classes")
    values = {name: [scores[name] for scores in each.values() if name in scores] for name in names}
    return {
        "mean": {name: float(np.mean(found)) for name, found in values.items()},
        "std": {
            name: float(np.std(found, ddof=1)) if len(found) > 1 else 0.0 for name, found in values.items()
        },
        "pooled": frame_scores(pool(list(cases.values()))),
        "cases": each,
    }
