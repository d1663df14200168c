"""Gather the timelines that the forecast is made from. It needs labels alone, and no video."""

import logging
from collections.abc import Iterable

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.data.timelines import without_gaps
from surgwf_ros.inference.durations import FEWEST_CASES
from surgwf_ros.inference.forecast import VISITS, forecast_level
from surgwf_ros.ontology import Ontology

log = logging.getLogger(__name__)


def fit_forecast(tracks: Iterable[Track[str]], ontology: Ontology) -> Arrays:
    """Return the arrays for statistics.safetensors. Each track is a whole operation at the forecast's level."""
    names = ontology.names(forecast_level(ontology))
    timelines = [without_gaps(track) for track in tracks]
    if len(timelines) < FEWEST_CASES:
        log.info(
            "the forecast will be unknown: it has %d timelines, and needs %d", len(timelines), FEWEST_CASES
        )
    rows = [
        (number, names.index(visit.label), visit.end_s - visit.start_s)
        for number, timeline in enumerate(timelines)
        for visit in timeline
    ]
    return {VISITS: np.array(rows, np.float32).reshape(-1, 3)}
