"""The forecast's two times, each as a band and its median beside what happened."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from surgwf_ros.case.forecast import TimeLeft
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.data.timelines import without_gaps
from surgwf_ros.outputs.report.content import CaseSection
from surgwf_ros.outputs.report.paths import WIDTH, polyline, stretches

_HEIGHT = 1000  # Of the template's view box.
_MOST_POINTS = 500  # The lines are smooth, so more would only make the page larger.
_HEADROOM = 1.5  # Above the highest median or truth. An interval's top may be cut off.


@dataclass(frozen=True)
class ForecastChart:
    subject: str
    top_s: float
    band: str  # SVG paths.
    median: str
    truth: str  # Empty without labels.


def forecast_charts(case: CaseSection, end_s: float) -> list[ForecastChart]:
    trace = case.timeline.forecasts
    points = trace.points[:: 1 + len(trace.points) // _MOST_POINTS]
    current = [(point.time_s, point.current_left) for point in points if point.current_left]
    whole = [(point.time_s, point.case_left) for point in points if point.case_left]
    if not whole:
        return []
    visits = [(visit.start_s, visit.end_s) for visit in without_gaps(case.truth.get(trace.level, Track()))]
    operation = [(visits[0][0], visits[-1][1])] if visits else []
    return [
        _chart(f"this {trace.level}", current, visits, end_s),
        _chart("the operation", whole, operation, end_s),
    ]


def _chart(
    subject: str,
    forecasts: Sequence[tuple[float, TimeLeft]],
    true_spans: Sequence[tuple[float, float]],
    end_s: float,
) -> ForecastChart:
    times_s, low_s, median_s, high_s = np.array([(time_s, *astuple(left)) for time_s, left in forecasts]).T
    top_s = _HEADROOM * max([median_s.max(), *(stop_s - start_s for start_s, stop_s in true_spans)])

    def line(at_s: np.ndarray, left_s: np.ndarray) -> str:
        return polyline(at_s * WIDTH / end_s, _HEIGHT * (1 - np.minimum(left_s / top_s, 1)))

    band = ""
    median = ""
    for stretch in stretches(times_s, end_s):
        back = stretch[::-1]
        band += (
            line(np.append(times_s[stretch], times_s[back]), np.append(high_s[stretch], low_s[back])) + "z"
        )
        median += line(times_s[stretch], median_s[stretch])
    truth = "".join(line(np.array(span), span[1] - np.array(span)) for span in true_spans)
    return ForecastChart(subject, top_s, band, median, truth)
