"""One self-contained HTML page on one or more cases."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from surgwf_ros.case.state import State
from surgwf_ros.evaluation import charts
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import by_level, compute_metrics, summary_tables
from surgwf_ros.evaluation.scores import Aligned, Scores, pool
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.ontology import LEVELS
from surgwf_ros.outputs.overlay import draw_overlay

_MOST_PICTURES = 16
_MOST_ALERTS = 200
_WORST = 8


@dataclass(frozen=True)
class ReportCase(Comparison):
    notes: Sequence[str] = ()
    pictures: Sequence[tuple[float, str]] = ()


@dataclass
class Snapshots:
    """Keep a few overlay pictures: at alerts, and where the coarsest level changes."""

    kept: list[tuple[float, str]] = field(default_factory=list)
    _last: str = ""

    def consider(self, state: State) -> None:
        observation = state.observation
        coarsest = next((label.name for label in observation.workflow.labels.values()), self._last)
        if observation.view and (coarsest != self._last or any(alert.active for alert in state.alerts)):
            picture = draw_overlay(observation, state.pringle)[..., ::-1]
            jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
            if len(self.kept) == _MOST_PICTURES:
                del self.kept[1::2]
            self.kept.append((observation.time_s, base64.b64encode(jpeg.tobytes()).decode()))
        self._last = coarsest


def clock(seconds: float) -> str:
    minutes, second = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def _worst_errors(case: Comparison) -> list[dict[str, Any]]:
    """List the longest stretches with one wrong answer."""
    errors: list[dict[str, Any]] = []
    for level in LEVELS:
        found = case.level(level)
        if level not in case.timeline.tracks:
            continue
        for start_s, length_s, truth, predicted, _ in zip(
            *found.where(found.truth != found.predicted), strict=True
        ):
            names = {"level": level, "truth": truth, "predicted": predicted}
            last = errors[-1] if errors else {}
            if names.items() <= last.items() and start_s - last["start_s"] - last["length_s"] < 1e-3:
                last["length_s"] += length_s
            else:
                errors.append(names | {"start_s": start_s, "length_s": length_s})
    return sorted(errors, key=lambda error: -error["length_s"])[:_WORST]


def _confusion(found: Aligned, order: Sequence[str]) -> dict[str, Any]:
    from sklearn.metrics import confusion_matrix

    present = {*found.truth, *found.predicted}
    names = [name for name in (*order, "") if name in present]
    with np.errstate(all="ignore"):
        shares = confusion_matrix(
            found.truth, found.predicted, labels=[*names, "\0"], sample_weight=found.weights, normalize="true"
        )
    return {
        "names": names,
        "rows": [(name, 100 * row[:-1]) for name, row in zip(names, shares, strict=False) if name],
    }


def write_report(
    path: Path, pipeline: Pipeline, cases: Sequence[ReportCase], metrics: Scores | None = None
) -> None:
    ontology = pipeline.models.ontology
    aligned = by_level(cases, ontology)
    if metrics is None and aligned:
        metrics = compute_metrics(cases, ontology, pipeline.options)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clock": clock, "words": lambda name: name.replace("_", " ")}
    page = environment.get_template("report.html.jinja").render(
        bundles=pipeline.models.bundles,
        options=pipeline.options,
        ontology=ontology,
        cases=[(case, charts.case_charts(case, ontology), _worst_errors(case)) for case in cases],
        summary=summary_tables(metrics) if metrics else [],
        papers=metrics["papers"].values() if metrics else [],
        confusions={
            level: _confusion(pool(list(aligned[level].values())), ontology.names(level))
            for level in LEVELS
            if level in aligned
        },
        most_alerts=_MOST_ALERTS,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
