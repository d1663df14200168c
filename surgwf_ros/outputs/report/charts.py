"""The shapes of one case's charts, on a time axis that is WIDTH units long."""

import colorsys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.report.content import CaseSection
from surgwf_ros.outputs.report.forecast_chart import ForecastChart, forecast_charts
from surgwf_ros.outputs.report.paths import WIDTH, polyline, stretches
from surgwf_ros.outputs.timeline import ClampSpan, TrendPoint

Palette = dict[str, str]  # CSS colours by label.

_TREND_HEIGHT = 255  # Of the template's view box.

_SHORTEST_AXIS_S = 1e-3  # An empty case still needs a scale.
_MOST_SEGMENTS = 1500  # More than a ribbon has pixels.
_TICK_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 86400)
_MOST_TICK_STEPS = 7  # Their labels still fit on a narrow screen.
_LAST_TICK_SHARE = 0.96  # A later tick's label would stick out of the chart.

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_DISTINCT = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442", "#555555")
# For more classes, steps of the golden ratio and changing lightness keep neighbours apart.
_HUE_STEP = 0.618
_LIGHTNESSES = (0.42, 0.68, 0.55)
_SATURATION = 0.62
_EFFECTIVE_COLOURS = {"yes": "#3b7a57", "no": "#c9d6cd"}
_CLAMP_COLOURS = {"effective": "#0072b2", "ineffective": "#d55e00", "unknown": "#8a8f98"}
_STATUS_COLOURS = {
    "ok": "#b9dcc5",
    "unusable_view": "#555555",
    "out_of_domain": "#d55e00",
    "no_video": "#000000",
}


@dataclass(frozen=True)
class RibbonGroup:
    name: str
    ribbons: dict[str, Track[str]]  # `live`, between `truth` and `hindsight` if there are those.
    colours: Palette  # Of the labels that occur.


@dataclass(frozen=True)
class Durations:
    """The seconds spent in each class of one level."""

    level: str
    predicted: dict[str, float]
    hindsight: dict[str, float]
    truth: dict[str, float]
    colours: Palette


@dataclass(frozen=True)
class CaseCharts:
    end_s: float
    scale: float  # Units of the axis per second.
    ticks: np.ndarray  # In seconds.
    groups: list[RibbonGroup]
    trend: list[str]  # SVG paths for red, green and blue, or none.
    forecasts: list[ForecastChart]
    durations: list[Durations]
    answered_percent: float
    effective_percent: float | None  # Of the time in which that is known.


def case_charts(case: CaseSection, ontology: Ontology) -> CaseCharts:
    tracks = case.timeline.tracks
    end_s = max(case.timeline.end_s, _SHORTEST_AXIS_S)
    answered_s = _seconds_by_label(tracks.get("status")).get("ok", 0.0)
    return CaseCharts(
        end_s=end_s,
        scale=WIDTH / end_s,
        ticks=_ticks(end_s),
        groups=_ribbon_groups(case, ontology, end_s),
        trend=_trend_paths(case.timeline.trend, end_s),
        forecasts=forecast_charts(case, end_s),
        durations=[_durations(case, level, ontology) for level in ("phase", "step") if tracks.get(level)],
        answered_percent=100 * (answered_s / end_s),
        effective_percent=_effective_percent(tracks.get("effective")),
    )


def palette(names: Sequence[str]) -> Palette:
    if len(names) <= len(_DISTINCT):
        return dict(zip(names, _DISTINCT, strict=False))
    colours = {}
    for index, name in enumerate(names):
        hue = _HUE_STEP * index % 1
        lightness = _LIGHTNESSES[index % len(_LIGHTNESSES)]
        rgb = colorsys.hls_to_rgb(hue, lightness, _SATURATION)
        colours[name] = "#" + bytes(round(255 * channel) for channel in rgb).hex()
    return colours


def _ticks(end_s: float) -> np.ndarray:
    step_s = next((step_s for step_s in _TICK_STEPS_S if end_s / step_s <= _MOST_TICK_STEPS), end_s)
    return np.arange(0, _LAST_TICK_SHARE * end_s, step_s)


def _ribbon_groups(case: CaseSection, ontology: Ontology, end_s: float) -> list[RibbonGroup]:
    truth = dict(case.truth)
    predicted = dict(case.timeline.tracks)
    palettes = {level: palette(ontology.names(level)) for level in ontology.levels}
    if ontology.activities:
        palettes["effective"] = _EFFECTIVE_COLOURS
    if ontology.clamp:
        palettes["clamp"] = _CLAMP_COLOURS
        truth["clamp"] = _cycle_track(case.true_cycles)
        predicted["clamp"] = _cycle_track(case.timeline.cycles.values())
    palettes["status"] = _STATUS_COLOURS

    groups = []
    for name, colours in palettes.items():
        sides = {"truth": truth[name]} if truth.get(name) else {}
        sides["live"] = predicted.get(name, Track())
        if case.hindsight.get(name):
            sides["hindsight"] = case.hindsight[name]
        used = {segment.label for track in sides.values() for segment in track}
        ribbons = {side: _thinned(track, end_s) for side, track in sides.items()}
        legend = {label: colour for label, colour in colours.items() if label in used}
        groups.append(RibbonGroup(name, ribbons, legend))
    return groups


def _cycle_track(spans: Iterable[ClampSpan]) -> Track[str]:
    track = Track[str]()
    for span in spans:
        track.add(max(0.0, span.start_s), span.end_s, span.blocking)
    return track


def _thinned(track: Track[str], end_s: float) -> Track[str]:
    """Resample a track that changes more often than a screen can show."""
    if len(track) <= _MOST_SEGMENTS:
        return track
    edges = np.linspace(0, end_s, _MOST_SEGMENTS + 1)
    starts = edges[:-1]
    stops = edges[1:]
    thinned = Track[str]()
    for start_s, stop_s, label in zip(starts, stops, track.at((starts + stops) / 2), strict=True):
        thinned.add(start_s, stop_s, label)
    return thinned


def _trend_paths(points: Sequence[TrendPoint], end_s: float) -> list[str]:
    if not points:
        return []
    times, *channels = np.array(points).T
    xs = times * WIDTH / end_s
    return [
        "".join(
            polyline(xs[stretch], _TREND_HEIGHT - channel[stretch]) for stretch in stretches(times, end_s)
        )
        for channel in channels
    ]


def _durations(case: CaseSection, level: str, ontology: Ontology) -> Durations:
    return Durations(
        level=level,
        predicted=_seconds_by_label(case.timeline.tracks.get(level)),
        hindsight=_seconds_by_label(case.hindsight.get(level)),
        truth=_seconds_by_label(case.truth.get(level)),
        colours=palette(ontology.names(level)),
    )


def _effective_percent(effective: Track[str] | None) -> float | None:
    if not effective:
        return None
    seconds = _seconds_by_label(effective)
    return 100 * seconds.get("yes", 0.0) / sum(seconds.values())


def _seconds_by_label(track: Track[str] | None) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for segment in track or ():
        seconds[segment.label] += segment.end_s - segment.start_s
    return dict(seconds)
