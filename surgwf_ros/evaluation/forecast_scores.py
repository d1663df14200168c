"""Score a case's forecasts against what its labels say came next."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import TypedDict

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.data.timelines import is_whole, visit_table, without_gaps
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.inference.forecast import VISITS, forecast_level
from surgwf_ros.outputs.forecast_trace import ForecastPoint
from surgwf_ros.outputs.table import Cell, Table

Scores = dict[str, float]
_SAME_VISIT_S = 5.0  # Two exports of one timeline differ by up to a step of the coarser one,
_SAME_VISIT_SHARE = 0.005  # but by no more than this share of the operation.
_FEWEST_TELLING_VISITS = 3  # Shorter timelines can be alike by chance.


class ForecastScores(TypedDict):
    level: str
    mean: Scores
    cases: dict[str, Scores]


def forecast_scores(cases: Sequence[Comparison]) -> ForecastScores | None:
    """Score the cases that are labelled throughout. Return None if there are none, or there was no forecast."""
    level = next((case.timeline.forecasts.level for case in cases if case.timeline.forecasts.level), "")
    scores = {
        case.id: score_forecasts(case.timeline.forecasts.points, truth)
        for case in cases
        if (truth := case.truth.get(level)) and is_whole(truth, case.timeline.end_s)
    }
    return {"level": level, "mean": mean_scores(list(scores.values())), "cases": scores} if scores else None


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


def forecast_table(scores: ForecastScores) -> Table:
    mean = scores["mean"]
    title = f"Forecast: known {mean['known']:.0f}% of the time"
    rows: list[list[Cell]] = []
    if "next_accuracy" in mean:
        title += f", and right about the next {scores['level']} for {mean['next_accuracy']:.0f}% of that"
        for name, what in (("current_left", f"this {scores['level']}"), ("case_left", "the operation")):
            cells = [f"{mean[f'{name}_{score}']:.1f}" for score in ("error_min", "coverage", "width_min")]
            rows.append([f"End of {what}", *cells])
    columns = ["", "Mean error (min)", "In the 80% interval (%)", "Its width (min)"]
    return Table(title=title, columns=columns, rows=rows)


def has_timeline(bundle: Bundle, labels: Labels) -> bool:
    """Whether the bundle's forecast learned from this operation, under whatever id and from whatever file."""
    ontology = bundle.manifest.ontology
    level = forecast_level(ontology)
    learned = bundle.statistics.get(VISITS)
    visits = np.array(visit_table(labels.get(level, Track()), ontology.names(level)))
    if learned is None or len(visits) < _FEWEST_TELLING_VISITS:
        return False
    tolerance_s = min(_SAME_VISIT_S, _SAME_VISIT_SHARE * visits[:, 1].sum())
    timelines = np.split(learned[:, 1:], 1 + np.flatnonzero(np.diff(learned[:, 0])))
    return any(
        other.shape == visits.shape and (np.abs(other - visits) <= (0, tolerance_s)).all()
        for other in timelines
    )
