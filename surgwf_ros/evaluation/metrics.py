"""All scores of a set of cases, as metrics.json holds them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.alert_scores import alert_scores
from surgwf_ros.evaluation.alignment import Aligned
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.forecast_scores import forecast_scores
from surgwf_ros.evaluation.papers import paper_tables
from surgwf_ros.evaluation.presence_scores import map_scores
from surgwf_ros.evaluation.scores import level_scores
from surgwf_ros.ontology import Ontology
from surgwf_ros.pringle.limits import Limits

# `levels` and `hindsight` have a LevelScores for each level, `papers` has Tables, and `alerts` is an AlertScores.
# The other keys vary: they repeat the first level's means, and each command adds its own.
Metrics = dict[str, Any]


def by_level(cases: Sequence[Comparison], ontology: Ontology | None) -> dict[str, dict[str, Aligned]]:
    """Align the cases, and group them by level and then by id."""
    levels: dict[str, dict[str, Aligned]] = defaultdict(dict)
    for case in cases:
        for level, aligned in case.aligned(ontology).items():
            levels[level][case.id] = aligned
    return levels


def compute_metrics(
    cases: Sequence[Comparison], ontology: Ontology | None, limits: Limits, background: str | None = None
) -> Metrics:
    """Score every level. The first one's means over cases are repeated at the top."""
    levels = {
        level: level_scores(aligned, background) for level, aligned in by_level(cases, ontology).items()
    }
    if not levels:
        raise InputError("the truth labels none of the levels that the prediction answers")
    first = next(iter(levels))
    metrics: Metrics = {
        "level": first,
        **levels[first]["mean"],
        "levels": levels,
        "papers": paper_tables(cases, ontology),
    }
    if any(case.hindsight for case in cases):
        late = by_level([case.with_hindsight() for case in cases], ontology)
        metrics["hindsight"] = {level: level_scores(aligned, background) for level, aligned in late.items()}
    if forecast := forecast_scores(cases):
        metrics["forecast"] = forecast
    if precisions := map_scores([case.presence for case in cases]):
        metrics["map"] = precisions
    # A prediction that came from a plain label file has no end, no cycles and no alerts.
    monitored = [case for case in cases if case.truth.get("phase") and case.timeline.end_s]
    if ontology and ontology.clamp and monitored:
        metrics["alerts"] = alert_scores(monitored, ontology, limits)
    return metrics
