"""The shapes of one case's charts, on a time axis that is WIDTH units long."""

import colorsys
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.evaluation.alert_scores import true_cycles
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.timeline import ClampSpan

WIDTH = 1000
_MOST_SEGMENTS = 1500
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_DISTINCT = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#f0e442", "#555555")
_STATES = {
    "effective": {"yes": "#3b7a57", "no": "#c9d6cd"},
    "status": {
        "ok": "#b9dcc5",
        "unusable_view": "#555555",
        "out_of_domain": "#d55e00",
        "no_video": "#000000",
    },
    "clamp": {"effective": "#0072b2", "ineffective": "#d55e00", "unknown": "#8a8f98"},
}
_TICKS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 86400)


def palette(names: Sequence[str]) -> dict[str, str]:
    if len(names) <= len(_DISTINCT):
        return dict(zip(names, _DISTINCT, strict=False))
    shades = (colorsys.hls_to_rgb(0.618 * n % 1, (0.42, 0.68, 0.55)[n % 3], 0.62) for n in range(len(names)))
    return {
        name: "#" + bytes(round(255 * value) for value in rgb).hex()
        for name, rgb in zip(names, shades, strict=True)
    }


def _thinned(track: Track, end_s: float) -> Track:
    """Resample a track that changes more often than a screen can show."""
    if len(track) <= _MOST_SEGMENTS:
        return track
    edges, thinned = np.linspace(0, end_s, _MOST_SEGMENTS + 1), Track()
    for start_s, stop_s, label in zip(edges, edges[1:], track.at((edges[:-1] + edges[1:]) / 2), strict=False):
        thinned.add(start_s, stop_s, label)
    return thinned


def _seconds(track: Track | None) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for segment in track or ():
        seconds[segment.label] += segment.end_s - segment.start_s
    return seconds


def _cycle_track(spans: Sequence[ClampSpan]) -> Track:
    track = Track()
    for span in spans:
        track.add(max(0.0, span.start_s), span.end_s, span.blocking)
    return track


def case_charts(case: Comparison, ontology: Ontology) -> dict[str, Any]:
    timeline = case.timeline
    end_s = max(timeline.end_s, 1e-3)
    truth, predicted = dict(case.truth), dict(timeline.tracks)
    colours = {level: palette(ontology.names(level)) for level in ontology.levels}
    if ontology.activities:
        colours["effective"] = _STATES["effective"]
    if ontology.clamp:
        colours["clamp"] = _STATES["clamp"]
        truth["clamp"] = _cycle_track(true_cycles(case.truth, ontology))
        predicted["clamp"] = _cycle_track(list(timeline.cycles.values()))
    colours["status"] = _STATES["status"]
    groups = []
    for name, palette_of in colours.items():
        sides = {"truth": truth[name]} if truth.get(name) else {}
        sides["model"] = predicted.get(name, Track())
        used = Counter(segment.label for track in sides.values() for segment in track)
        ribbons = {side: _thinned(track, end_s) for side, track in sides.items()}
        groups.append(
            {"name": name, "ribbons": ribbons, "colours": {k: v for k, v in palette_of.items() if k in used}}
        )
    tick_s = next((tick for tick in _TICKS_S if end_s / tick <= 7), end_s)
    trend = np.array(timeline.trend).reshape(-1, 4)
    stretches = np.split(trend, 1 + np.flatnonzero(np.diff(trend[:, 0]) > max(10.0, end_s / 200)))
    return {
        "end_s": end_s,
        "scale": WIDTH / end_s,
        "ticks": np.arange(0, 0.96 * end_s, tick_s),
        "groups": groups,
        "trend": [
            "".join(
                "M" + " ".join(f"{row[0] * WIDTH / end_s:.1f},{255 - row[channel]:.0f}" for row in part)
                for part in stretches
            )
            for channel in (1, 2, 3)
            if len(trend)
        ],
        "durations": {
            level: (_seconds(predicted.get(level)), _seconds(truth.get(level)), colours[level])
            for level in ("phase", "step")
            if predicted.get(level)
        },
        "effective": _seconds(predicted.get("effective")),
        "answered": _seconds(predicted.get("status"))["ok"] / end_s,
    }
