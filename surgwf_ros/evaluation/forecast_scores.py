"""Score a case's forecasts against what its labels say came next."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.data.timelines import without_gaps
from surgwf_ros.outputs.forecast_trace import ForecastPoint

Scores = dict[str, float]


def score_forecasts(points: Sequence[ForecastPoint], truth: Track[str]) -> Scores:
    """Score the points that lie within the labels. Errors are in minutes, and shares in percent.

    `known` is the share of them that have a forecast. The other scores are over those, and absent with none.
    """
    visits = without_gaps(truth).segments
    labelled = [point for point in points if visits[0].start_s <= point.time_s < visits[-1].end_s]
    known = [point for point in labelled if point.case_left and point.current_left]
    if not known:
        return {"known": 0.0}
    times_s = np.array([point.time_s for point in known])
    ends_s = np.array([visit.end_s for visit in visits])
    present = np.searchsorted(ends_s, times_s, side="right")
    following = np.array([*(visit.label for visit in visits[1:]), ""])[present]
    scores = {"known": 100 * len(known) / len(labelled)}
    for name, left_s in (("case_left", ends_s[-1] - times_s), ("current_left", ends_s[present] - times_s)):
        low_s, median_s, high_s = np.array([astuple(getattr(point, name)) for point in known]).T
        scores[f"{name}_error_min"] = float(np.abs(median_s - left_s).mean() / 60)
        scores[f"{name}_coverage"] = float(100 * np.mean((low_s <= left_s) & (left_s <= high_s)))
        scores[f"{name}_width_min"] = float((high_s - low_s).mean() / 60)
    scores["next_accuracy"] = float(100 * np.mean(following == [point.next_name for point in known]))
    return scores


def mean_scores(cases: Sequence[Scores]) -> Scores:
    """Average each score over the cases that have it."""
    names = dict.fromkeys(name for case in cases for name in case)
    return {name: float(np.mean([case[name] for case in cases if name in case])) for name in names}
