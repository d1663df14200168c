"""Fit the check that tells a case of another procedure."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from surgwf_ros.inference.procedure import CaseDistance
from surgwf_ros.training.corpus import chunks
from surgwf_ros.training.features import CaseFeatures
from surgwf_ros.training.statistics import feature_scale, sample_features, threshold_beyond, widen

_RANK = 128
_SHRINKAGE = 0.1  # Added to the variance along every axis. Each feature's own is about one.


def _fit_distance(cases: Sequence[CaseFeatures], used: np.ndarray) -> dict[str, np.ndarray]:
    samples = sample_features(cases)[:, used]
    centre = samples.mean(0)
    scale = feature_scale(samples)
    points = (samples - centre) * scale
    width = points.shape[1]
    rank = max(1, min(_RANK, width // 2, len(points) // 2))
    _, singular_values, axes = randomized_svd(points, rank, n_iter=2, random_state=0)
    variances = singular_values**2 / len(points)
    rest = (np.square(points).sum() / len(points) - variances.sum()) / (width - rank)
    # The scale suits the remaining axes. Along each main one, this share of the square is taken off again.
    discounts = (1 - (rest + _SHRINKAGE) / (variances + _SHRINKAGE)).clip(min=0)
    statistics = {
        "procedure_centre": centre,
        "procedure_scale": (scale / np.sqrt(rest + _SHRINKAGE)).astype(np.float32),
        "procedure_axes": (axes * np.sqrt(discounts)[:, None]).astype(np.float16),
    }
    return {name: widen(values, used) for name, values in statistics.items()}


def fit_procedure_check(
    cases: Sequence[CaseFeatures], folds: Sequence[Sequence[int]], used: np.ndarray
) -> dict[str, np.ndarray]:
    """Fit the distance on all cases, and its threshold on each fold's distances from the others."""
    distances: list[float] = []
    for fold in folds:
        statistics = _fit_distance([case for index, case in enumerate(cases) if index not in fold], used)
        for case in (cases[index] for index in fold):
            running = CaseDistance(statistics)
            for part in chunks(np.arange(len(case))):
                distances += map(running.update, case.times[part].tolist(), case.rows["features"][part])
    threshold = np.array([threshold_beyond(distances)], np.float32)
    return _fit_distance(cases, used) | {"procedure_threshold": threshold}
