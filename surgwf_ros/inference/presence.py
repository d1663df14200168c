"""Which instruments and triplets are in view. Several can be, unlike a level's labels."""

import math
from collections.abc import Sequence

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.case.workflow import InView
from surgwf_ros.inference.domain import direction


def presence_input(features: np.ndarray, statistics: Arrays) -> np.ndarray:
    """Standardise features (..., D), and scale them to a mean square of one."""
    centred = features - statistics["presence_mean"]
    return direction(centred, statistics["presence_scale"]) * features.shape[-1] ** 0.5


class RecentMean:
    """A mean that forgets with the time constant `memory_s`, whatever the frame rate."""

    def __init__(self, memory_s: float) -> None:
        self._memory_s = memory_s
        self._last_s = -math.inf
        self._mean = np.zeros(1)

    def update(self, time_s: float, values: np.ndarray) -> np.ndarray:
        kept = math.exp((self._last_s - time_s) / self._memory_s)
        self._mean = values + kept * (self._mean - values)
        self._last_s = time_s
        return self._mean


class PresenceTracker:
    """One kind's linear logits, averaged over the last seconds."""

    def __init__(self, kind: str, names: Sequence[str], statistics: Arrays) -> None:
        self._names = tuple(names)
        self._statistics = statistics
        self._weights = statistics[f"{kind}_weights"]
        self._bias = statistics[f"{kind}_bias"]
        self._recent = RecentMean(statistics[f"{kind}_memory_s"].item())

    def update(self, time_s: float, features: np.ndarray) -> InView:
        inputs = presence_input(features, self._statistics)
        # einsum, unlike @, wakes no BLAS threads to compete with the encoder's.
        logits = self._recent.update(time_s, np.einsum("kd,d->k", self._weights, inputs) + self._bias)
        probabilities = 0.5 + 0.5 * np.tanh(logits / 2)  # A sigmoid that cannot overflow.
        return InView(self._names, tuple(probabilities.tolist()))
