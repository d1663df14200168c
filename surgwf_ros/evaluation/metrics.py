"""All scores of a set of cases, as metrics.json holds them."""

from collections import defaultdict
from collections.abc import Sequence

from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.alert_scores import alert_scores
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.papers import Table, paper_tables
from surgwf_ros.evaluation.scores import Aligned, Scores, level_scores
from surgwf_ros.ontology import Ontology
from surgwf_ros.pringle.limits import Limits

_SHOWN = {
    "accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "jaccard": "Jaccard", "f1": "F1",
    "edit": "Edit", "f1_10": "F1@10", "f1_25": "F1@25", "f1_50": "F1@50", "no_answer": "No answer",
    "segments": "Segments", "transition_delay_s": "Delay", "calibration_error": "Calibration error",
}  # fmt: skip


def by_level(cases: Sequence[Comparison], ontology: Ontology | None) -> dict[str, dict[str, Aligned]]:
    levels: dict[str, dict[str, Aligned]] = defaultdict(dict)
    for case in cases:
        for level, aligned in case.aligned(ontology).items():
            levels[level][case.id] = aligned
    return levels


def compute_metrics(
    cases: Sequence[Comparison], ontology: Ontology | None, limits: Limits, background: str | None = None
) -> Scores:
    """The first level's means over cases are repeated at the top."""
    levels = {level: level_scores(found, background) for level, found in by_level(cases, ontology).items()}
    if not levels:
        raise InputError("the truth labels none of the levels that the prediction answers")
    first = next(iter(levels))
    metrics = {
        "level": first,
        **levels[first]["mean"],
        "levels": levels,
        "papers": paper_tables(cases, ontology),
    }
    clocked = [case for case in cases if case.truth.get("phase") and case.timeline.end_s]
    if ontology and ontology.clamp and clocked:
        metrics["alerts"] = alert_scores(clocked, ontology, limits)
    return metrics


def _number(value: float | None, digits: int = 1) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def summary_tables(metrics: Scores) -> list[Table]:
    """Lay the main scores out for people."""
    levels = metrics["levels"]
    unit = f" ({metrics.get('delay_unit', 's')})"
    count = max(len(found["cases"]) for found in levels.values())

    def cell(found: Scores, name: str) -> str:
        digits = 3 if name == "calibration_error" else 1
        spread = f" ± {_number(found['std'][name], digits)}" if count > 1 and name in found["std"] else ""
        return _number(found["mean"].get(name), digits) + spread

    tables: list[Table] = [
        {
            "title": f"Strict online scores in percent, mean ± deviation over {count} cases"
            if count > 1
            else "Strict online scores in percent",
            "columns": ["", *levels],
            "rows": [
                [title + unit * (title == "Delay"), *(cell(found, name) for found in levels.values())]
                for name, title in _SHOWN.items()
            ],
        }
    ]
    if alerts := metrics.get("alerts"):
        title = (
            f"Alerts: {alerts['cycles_found']} of {alerts['cycles']} cycles found, median duration error "
            f"{_number(alerts['clamp_duration_error_s'])} s, {alerts['false_alerts']} false alerts and "
            f"{alerts['clamp_uncertain']} questions in {alerts['hours']:.1f} h"
        )
        rows = [
            [
                kind.replace("_", " "),
                found["due"],
                *(_number(found[key]) for key in ("detection_rate", "median_delay_s", "worst_delay_s")),
            ]
            for kind, found in alerts["kinds"].items()
        ]
        tables.append(
            {
                "title": title,
                "columns": ["", "Due", "Detected (%)", "Median delay (s)", "Worst delay (s)"],
                "rows": rows,
            }
        )
    return tables
