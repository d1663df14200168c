"""Ridge regression from sums, so that no more than a batch of frames is ever in memory."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

_FACTOR_WEIGHT = (
    0.5  # What sharing an instrument, a verb or a target counts for, beside being the same class.
)


class Linear(NamedTuple):
    weights: np.ndarray  # (D, K)
    bias: np.ndarray  # (K,)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.bias


def average(models: Iterable[Linear]) -> Linear:
    weights, biases = zip(*models, strict=True)
    return Linear(np.mean(weights, axis=0), np.mean(biases, axis=0))


class Ridge:
    def __init__(self, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """Take inputs (N, D) and targets (N, K). With no frames at all, `count` is 0 and nothing can be fitted."""
        self.count = 0
        self._sums: list[np.ndarray] = []
        for inputs, targets in batches:
            self.count += len(inputs)
            sums = [inputs.sum(0), targets.sum(0), inputs.T @ inputs, inputs.T @ targets]
            self._sums = (
                [old + new for old, new in zip(self._sums, sums, strict=True)] if self._sums else sums
            )

    def fit(self, penalty: float, used: np.ndarray | None = None) -> Linear:
        """`penalty` is added to the diagonal of the inputs' covariance. `used` lists the inputs, if not all."""
        input_mean, target_mean, squares, products = (total / self.count for total in self._sums)
        covariance = squares - np.outer(input_mean, input_mean)
        covariance[np.diag_indices_from(covariance)] += penalty
        with_targets = products - np.outer(input_mean, target_mean)
        if used is None:
            used = np.arange(len(covariance))
        weights = np.zeros_like(with_targets)
        weights[used] = solve(covariance[np.ix_(used, used)], with_targets[used], assume_a="pos")
        return Linear(weights, target_mean - input_mean @ weights)


def with_shared_factors(present: np.ndarray, factors: Iterable[np.ndarray]) -> np.ndarray:
    """Turn flags (N, K) into targets in which a class also gains from each of its factors that is present.

    So a rare triplet learns from all the frames that show its instrument, its verb or its target.
    """
    targets = present.astype(np.float32)
    for factor in factors:
        targets += _FACTOR_WEIGHT * (present @ factor @ factor.T)  # Products of flags are flags.
    return targets
