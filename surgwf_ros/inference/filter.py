"""A causal Bayesian filter over classes, in continuous time."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from surgwf_ros.bundles.bundle import FilterSpec

_TICK_S = 1 / 120
_LONGEST_STEP_S = 3600.0


def learn_dynamics(
    sequences: Iterable[tuple[np.ndarray, np.ndarray]],
    classes: int,
    unseen: float | np.ndarray,
    forbidden: Sequence[tuple[int, int]] = (),
) -> np.ndarray:
    """Return transition rates per second (K, K), with the first class's distribution as one more row.

    Each sequence is its frames' classes, negative where unlabelled, and the seconds that they stand for.
    `unseen` is added to the count of every allowed transition, and may differ by the class that it leads to.
    """
    counts, seconds = np.zeros((classes + 1, classes)), np.zeros(classes)
    for labels, spans in sequences:
        seconds += np.bincount(labels[labels >= 0], spans[labels >= 0], classes)
        known = np.concatenate([[classes], labels[labels >= 0]])
        np.add.at(counts, (known[:-1], known[1:]), known[:-1] != known[1:])
    allowed = 1 - np.eye(classes + 1, classes)
    for source, target in forbidden:
        allowed[source, target] = 0
    counts *= allowed
    rates = counts + unseen * allowed
    rates[classes] += 0.01  # The monitor may be started at any point of a case.
    rates /= np.maximum(rates.sum(1, keepdims=True), 1e-300)
    rates[:classes] *= ((counts[:classes].sum(1) + 0.5) / np.maximum(seconds, 5.0))[:, None]
    return rates


class Filter:
    """Weigh evidence by the time that it covers, so that the frame rate does not change the answer."""

    def __init__(self, dynamics: np.ndarray, spec: FilterSpec, stride_s: float) -> None:
        rates, first = dynamics[:-1], dynamics[-1]
        stages = spec.stages
        onward, wrap = np.eye(stages, k=1), np.eye(stages, k=1 - stages)
        generator = stages * (np.kron(np.diag(rates.sum(1)), onward) + np.kron(rates, wrap))
        tick = np.eye(len(generator)) + _TICK_S * (generator - np.diag(generator.sum(1)))
        self._transition = lru_cache(64)(lambda ticks: np.linalg.matrix_power(tick, ticks))
        self._spec, self._stride_s = spec, stride_s
        self._belief = np.outer(first, np.eye(stages)[0])
        self._last_s: float | None = None
        self.probabilities = first
        self.best = int(first.argmax())

    def update(self, time_s: float, logits: np.ndarray) -> None:
        """Take one frame's class logits."""
        elapsed_s = self._stride_s if self._last_s is None else min(time_s - self._last_s, _LONGEST_STEP_S)
        first, self._last_s = self._last_s is None, time_s
        odds = np.exp(logits - logits.max(), dtype=np.float64)
        likelihood = odds / odds.sum() + self._spec.doubt
        if self._spec.enabled:
            moved = self._belief.reshape(-1) @ self._transition(round(elapsed_s / _TICK_S))
            weight = self._spec.evidence * min(1.0, elapsed_s / self._stride_s)
            self._belief = moved.reshape(self._belief.shape) * likelihood[:, None] ** weight
        else:
            self._belief = odds[:, None]
        self._belief /= self._belief.sum()
        self.probabilities = self._belief.sum(1)
        leader = int(self.probabilities.argmax())
        margin = self._spec.margin if self._spec.enabled and not first else 0.0
        if self.probabilities[leader] > self.probabilities[self.best] + margin:
            self.best = leader
