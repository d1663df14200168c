"""From the filter's belief about the present to a forecast."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.case.forecast import Forecast, Future, TimeLeft
from surgwf_ros.case.workflow import Label
from surgwf_ros.inference.durations import FEWEST_CASES, GRID_S, NO_CLASS, Context, Durations
from surgwf_ros.inference.visits import VisitHistory
from surgwf_ros.ontology import LEVELS, Ontology

VISITS = "forecast_visits"  # The array in statistics.safetensors. A bundle need not have it.

_QUANTILES = np.array([0.1, 0.5, 0.9])
_CASE_WIDENING = 1.1  # Cross-validated: without it, the interval for the operation's end is too narrow.
_LEAST_PROBABILITY = 0.01  # A less likely class hardly moves a quantile, so it is not worked out.
_MOST_UNEXPLAINED = 0.2  # With more probability than this on classes with no model, no interval holds 80%.
# Ages are rounded so that frames share their curves: to 1 s at first, and to 10 s after a quarter of an hour.
_AGE_OFFSET_S = 100.0
_AGE_STEP = 0.01
_CACHED_CURVES = 64
_TINY = 1e-300


def forecast_level(ontology: Ontology) -> str:
    """Return the level that is forecast: the phase, or else the coarsest."""
    return ontology.levels[0]


def choose_forecast(forecasts: Iterable[Forecast | None]) -> Forecast | None:
    """Of several bundles' forecasts, take one that has a future, and of those the coarsest."""

    def rank(forecast: Forecast) -> tuple[bool, int]:
        return forecast.future is None, LEVELS.index(forecast.level)

    return min(filter(None, forecasts), key=rank, default=None)


class Forecaster:
    """The forecast for one case. It uses only the labels that it has been given so far."""

    def __init__(self, ontology: Ontology, statistics: Arrays) -> None:
        self.level = forecast_level(ontology)
        self._names = tuple(ontology.names(self.level))
        visits = statistics.get(VISITS, np.zeros((0, 3)))
        self._durations = Durations(visits, len(self._names), ontology.forbidden)
        self._history = VisitHistory(self._durations)
        self._curves = lru_cache(_CACHED_CURVES)(self._compute_curves)

    def update(self, time_s: float, shown: Label, filtered: np.ndarray) -> Forecast:
        """Take the label that is shown, and the filter's probability of each class."""
        self._history.update(time_s, shown.id)
        probabilities = _calibrated(filtered, shown).tolist()
        future = None
        if self._durations.cases < FEWEST_CASES:
            reason = f"the model has the timelines of {self._durations.cases} cases, and needs {FEWEST_CASES}"
        else:
            future = self._future(time_s, probabilities)
            reason = "" if future else f"too few training cases have a {self.level} like this one"
        visit = self._history.visit(shown.id)
        elapsed_s = time_s - visit.start_s
        return Forecast(
            self.level, self._names, tuple(probabilities), elapsed_s, visit.start_seen, future, reason
        )

    def _future(self, time_s: float, probabilities: list[float]) -> Future | None:
        """Mix the futures of every class that may be the present one."""
        survival = np.zeros((2, len(GRID_S)))
        following = np.zeros(len(probabilities) + 1)
        widening = 0.0
        explained = 0.0
        for label, probability in enumerate(probabilities):
            if probability < _LEAST_PROBABILITY:
                continue
            visit = self._history.visit(label)
            age_s = time_s - visit.start_s
            model = self._durations.model(visit.context)
            if model is None or age_s > model.limit_s:
                continue
            # A monitor that first sees the opening class is taken to have been started with the operation.
            from_start = visit.start_seen or visit.context.previous == NO_CLASS
            age_steps = round(math.log1p(age_s / _AGE_OFFSET_S) / _AGE_STEP)
            survival += probability * self._curves(visit.context, age_steps, from_start)
            following += probability * model.next_probabilities
            widening += probability * model.widening
            explained += probability
        if explained < 1 - _MOST_UNEXPLAINED:
            return None
        *next_probabilities, end_probability = (following / explained).tolist()
        current, case = 1 - survival / explained
        current_left = _time_left(current, widening / explained)
        case_left = _time_left(case, _CASE_WIDENING * widening / explained)
        return Future(tuple(next_probabilities), end_probability, current_left, case_left)

    def _compute_curves(self, context: Context, age_steps: int, from_start: bool) -> np.ndarray:
        model = self._durations.model(context)
        assert model is not None
        return model.survival(_AGE_OFFSET_S * math.expm1(age_steps * _AGE_STEP), start_seen=from_start)


def _calibrated(filtered: np.ndarray, shown: Label) -> np.ndarray:
    """Give the shown class its calibrated confidence, and share the rest as the filter does."""
    probabilities = filtered.astype(float) + _TINY
    probabilities[shown.id] = 0.0
    probabilities *= (1 - shown.confidence) / max(probabilities.sum(), _TINY)
    probabilities[shown.id] = shown.confidence
    return probabilities


def _time_left(cumulative: np.ndarray, widening: float) -> TimeLeft:
    """Read off the quantiles, and move the outer ones away from the median."""
    low_s, median_s, high_s = np.interp(_QUANTILES, cumulative, GRID_S).tolist()
    return TimeLeft(
        median_s * (low_s / median_s) ** widening, median_s, median_s * (high_s / median_s) ** widening
    )
