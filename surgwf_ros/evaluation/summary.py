"""Lay the main scores out as tables for people."""

from collections.abc import Iterable

from surgwf_ros.evaluation.alert_scores import AlertScores
from surgwf_ros.evaluation.forecast_scores import forecast_table
from surgwf_ros.evaluation.metrics import Metrics
from surgwf_ros.evaluation.scores import LevelScores
from surgwf_ros.outputs.table import Cell, Table

_ROW_TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "jaccard": "Jaccard",
    "f1": "F1",
    "edit": "Edit",
    "f1_10": "F1@10",
    "f1_25": "F1@25",
    "f1_50": "F1@50",
    "no_answer": "No answer",
    "segments": "Segments",
    "transitions_missed": "Transitions missed",
    "transition_delay_s": "Delay of the rest ({unit})",
    "calibration_error": "Calibration error",
}
_HINDSIGHT_ROWS = ("accuracy", "jaccard", "edit", "f1_50", "segments")


def summary_tables(metrics: Metrics) -> list[Table]:
    tables = [
        _level_table("Strict online scores", metrics["levels"], _ROW_TITLES, metrics.get("delay_unit", "s"))
    ]
    if "hindsight" in metrics:
        title = "With hindsight, which no live system has: scores"
        tables.append(_level_table(title, metrics["hindsight"], _HINDSIGHT_ROWS))
    if "forecast" in metrics:
        tables.append(forecast_table(metrics["forecast"]))
    if precisions := metrics.get("map"):
        row: list[Cell] = ["mAP", *map(_number, precisions.values())]
        tables.append(Table(title="All that is in view, in percent", columns=["", *precisions], rows=[row]))
    if "alerts" in metrics:
        tables.append(_alert_table(metrics["alerts"]))
    return tables


def _level_table(
    title: str, levels: dict[str, LevelScores], names: Iterable[str], delay_unit: str = "s"
) -> Table:
    case_count = max(len(scores["cases"]) for scores in levels.values())
    title += " in percent"
    if case_count > 1:
        title += f", mean ± deviation over {case_count} cases"
    rows = []
    for name in names:
        cells = [_mean(scores, name, with_deviation=case_count > 1) for scores in levels.values()]
        rows.append([_ROW_TITLES[name].format(unit=delay_unit), *cells])
    return Table(title=title, columns=["", *levels], rows=rows)


def _mean(scores: LevelScores, name: str, *, with_deviation: bool) -> str:
    decimals = 3 if name == "calibration_error" else 1  # It runs from 0 to 1, not to 100.
    text = _number(scores["mean"].get(name), decimals)
    if with_deviation and name in scores["std"]:
        text += f" ± {_number(scores['std'][name], decimals)}"
    return text


def _alert_table(alerts: AlertScores) -> Table:
    title = (
        f"Alerts: {alerts['cycles_found']} of {alerts['cycles']} cycles found, median duration error "
        f"{_number(alerts['clamp_duration_error_s'])} s, {alerts['false_alerts']} false alerts and "
        f"{alerts['clamp_uncertain']} questions in {alerts['hours']:.1f} h"
    )
    rows: list[list[Cell]] = [
        [
            kind.replace("_", " "),
            scores["due"],
            _number(scores["detection_rate"]),
            _number(scores["median_delay_s"]),
            _number(scores["worst_delay_s"]),
        ]
        for kind, scores in alerts["kinds"].items()
    ]
    return Table(
        title=title, columns=["", "Due", "Detected (%)", "Median delay (s)", "Worst delay (s)"], rows=rows
    )


def _number(value: float | None, decimals: int = 1) -> str:
    return "–" if value is None else f"{value:.{decimals}f}"
