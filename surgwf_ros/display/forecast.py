"""What the page shows of the forecast."""

from dataclasses import dataclass

from surgwf_ros.case.forecast import TimeLeft
from surgwf_ros.display.clamp import Tile
from surgwf_ros.display.workflow import spoken
from surgwf_ros.outputs.forecast_message import Forecast
from surgwf_ros.pringle.limits import minutes

_SECONDS_UP_TO_S = 90.0  # A longer forecast is given in minutes, because its seconds would mean nothing.


@dataclass(frozen=True)
class ForecastView:
    tiles: list[Tile]
    note: str


def forecast_view(forecast: Forecast) -> ForecastView:
    if not forecast.known:
        return ForecastView([], f"no forecast: {forecast.reason}")
    if forecast.next.name:
        following = Tile("next", spoken(forecast.next.name), f"{forecast.next.confidence:.0%} likely")
    else:
        following = Tile("next", "the end", f"{forecast.end_probability:.0%} likely")
    tiles = [
        following,
        _time_left(f"{forecast.level} ends in", forecast.current_left),
        _time_left("case ends in", forecast.case_left),
    ]
    at_least = "" if forecast.start_seen else "at least "
    so_far = f"{spoken(forecast.current.name)} for {at_least}{minutes(forecast.elapsed_s)}"
    return ForecastView(tiles, f"{so_far} · ranges are 80% intervals")


def _time_left(label: str, left: TimeLeft) -> Tile:
    unit, unit_s = ("s", 1) if left.median_s < _SECONDS_UP_TO_S else ("min", 60)
    low, median, high = (round(seconds / unit_s) for seconds in (left.low_s, left.median_s, left.high_s))
    return Tile(label, f"{median} {unit}", f"{low}–{high} {unit}")
