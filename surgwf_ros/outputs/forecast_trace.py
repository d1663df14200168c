"""A case's forecasts over time, for its scores and its chart."""

from dataclasses import dataclass, field
from typing import NamedTuple

from surgwf_ros.case.forecast import Forecast, TimeLeft

_MOST_POINTS = 4000  # Beyond it the trace is thinned by half.


class ForecastPoint(NamedTuple):
    time_s: float
    current_left: TimeLeft | None = None  # None, like the next, where the forecast was unknown.
    case_left: TimeLeft | None = None
    next_name: str = ""  # Empty for the operation's end.


@dataclass
class ForecastTrace:
    """It keeps one point in each step of time, so that a mean over points is a mean over time."""

    level: str = ""  # Empty until a forecast is known.
    points: list[ForecastPoint] = field(default_factory=list)
    _step_s: float = 1.0

    def add(self, time_s: float, forecast: Forecast | None) -> None:
        if self.points and time_s // self._step_s <= self.points[-1].time_s // self._step_s:
            return
        self.points.append(self._point(time_s, forecast))
        if len(self.points) > _MOST_POINTS:
            self._step_s *= 2
            first_in_step = {point.time_s // self._step_s: point for point in reversed(self.points)}
            self.points = list(reversed(first_in_step.values()))

    def _point(self, time_s: float, forecast: Forecast | None) -> ForecastPoint:
        if forecast is None or forecast.future is None:
            return ForecastPoint(time_s)
        self.level = self.level or forecast.level
        if forecast.level != self.level:  # Another bundle stood in for the first.
            return ForecastPoint(time_s)
        future = forecast.future
        index = future.likeliest_next
        next_name = "" if index is None else forecast.names[index]
        return ForecastPoint(time_s, future.current_left, future.case_left, next_name)
