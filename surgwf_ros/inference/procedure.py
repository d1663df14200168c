"""Whether a case as a whole is like the training cases. Single frames of two procedures can be much alike."""

import numpy as np

from surgwf_ros.bundles.bundle import Arrays

_MEMORY_S = 60.0
_FIRST_FRAME_S = 0.2  # The first frame has no gap before it, so it counts as one period at the default 5 Hz.
_LONGEST_WEIGHT_S = 4.0  # One frame after a gap must not stand for all of that gap.


class CaseDistance:
    """The mean, over about the last minute, of the features' Mahalanobis distance from the training frames.

    The covariance has a low rank plus a constant, so one small product gives the distance.
    """

    def __init__(self, statistics: Arrays) -> None:
        self._centre = statistics["procedure_centre"]
        self._scale = statistics["procedure_scale"]
        self._axes = statistics["procedure_axes"].astype(np.float32)
        self._last_s: float | None = None
        self._seen_s = 0.0
        self._mean = 0.0

    def update(self, time_s: float, features: np.ndarray) -> float:
        point = (features - self._centre) * self._scale
        # einsum, unlike @, wakes no BLAS threads to compete with the encoder's.
        usual = np.einsum("kd,d->k", self._axes, point)
        distance = max(0.0, float(np.square(point).sum() - np.square(usual).sum()) / len(point)) ** 0.5
        weight_s = _FIRST_FRAME_S if self._last_s is None else min(time_s - self._last_s, _LONGEST_WEIGHT_S)
        self._last_s = time_s
        self._seen_s = min(self._seen_s + weight_s, _MEMORY_S)
        self._mean += (distance - self._mean) * weight_s / self._seen_s
        return self._mean
