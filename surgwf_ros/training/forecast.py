"""Gather the timelines that the forecast is made from. It needs labels alone, and no video."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from surgwf_ros.bundles.bundle import Arrays, Bundle, save_bundle
from surgwf_ros.data.dataset import Dataset
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.data.timelines import training_timelines, visit_table
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.evaluate import check_ontology
from surgwf_ros.inference.durations import FEWEST_CASES
from surgwf_ros.inference.forecast import VISITS, forecast_level
from surgwf_ros.ontology import Ontology

log = logging.getLogger(__name__)


def fit_forecast(tracks: Sequence[Track[str]], ontology: Ontology) -> Arrays:
    """Return the arrays for statistics.safetensors. Each track is a whole operation at the forecast's level."""
    names = ontology.names(forecast_level(ontology))
    rows = [(number, *visit) for number, track in enumerate(tracks) for visit in visit_table(track, names)]
    return {VISITS: np.array(rows, np.float32).reshape(-1, 3)}


def learn_forecast(dataset: Dataset, ontology: Ontology) -> Arrays:
    """Do that for a data set, and for the ontology of the bundle that is being trained on it."""
    tracks = training_timelines(dataset, forecast_level(ontology))
    if len(tracks) < FEWEST_CASES:
        log.info("the forecast will be unknown: it has %d timelines, and needs %d", len(tracks), FEWEST_CASES)
    return fit_forecast(tracks, ontology)


def replace_forecast(dataset: Dataset, bundle: Bundle, out: Path) -> Bundle:
    """Save a copy of the bundle whose forecast comes from this data set alone."""
    # Before the labels, which take a while, so that these are the files that were just verified.
    parts = {part: bundle.weights(part) for part in bundle.manifest.sha256}
    ontology = bundle.manifest.ontology
    check_ontology(dataset, ontology)
    level = forecast_level(ontology)
    tracks = training_timelines(dataset, level)
    if len(tracks) < FEWEST_CASES:
        raise InputError(
            f"{dataset.path} gives the {level} of {len(tracks)} train or val cases, "
            f"and a forecast needs {FEWEST_CASES}"
        )
    parts["statistics"] = {**bundle.statistics, **fit_forecast(tracks, ontology)}
    return save_bundle(out, bundle.manifest, parts)
