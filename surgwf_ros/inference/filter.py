"""A causal Bayesian filter over classes, in continuous time."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from surgwf_ros.bundles.manifest import FilterSpec

_TICK_S = 1 / 120  # Time advances in whole ticks, of the shortest period that `rate_hz` allows.
_LONGEST_STEP_S = 3600.0  # A longer gap counts as this long.
_CACHED_STEPS = 64  # A steady stream has only a few different gaps between frames.
_START_ANYWHERE = 0.01  # Added to each class's count of starts: the monitor may start at any point of a case.
_PRIOR_EXITS = 0.5  # Added to each class's count of exits, so that even a case's last class can be left.
_SHORTEST_STAY_S = 5.0  # Bounds the exit rate of a class that is rarely or never labelled.
_TINY = 1e-300  # Avoids 0 / 0 for a class with no allowed exit.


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
    start = classes  # The extra row: each sequence is taken to come from this state.
    counts = np.zeros((classes + 1, classes))
    seconds = np.zeros(classes)
    for labels, spans in sequences:
        labelled = labels >= 0
        seconds += np.bincount(labels[labelled], spans[labelled], classes)
        states = np.concatenate([[start], labels[labelled]])
        changed = states[:-1] != states[1:]
        np.add.at(counts, (states[:-1], states[1:]), changed)
    allowed = 1 - np.eye(classes + 1, classes)
    for source, target in forbidden:
        allowed[source, target] = 0
    counts *= allowed
    rates = counts + unseen * allowed
    rates[start] += _START_ANYWHERE
    rates /= np.maximum(rates.sum(1, keepdims=True), _TINY)
    exits_per_s = (counts[:classes].sum(1) + _PRIOR_EXITS) / np.maximum(seconds, _SHORTEST_STAY_S)
    rates[:classes] *= exits_per_s[:, None]
    return rates


def _tick_matrix(rates: np.ndarray, stages: int) -> np.ndarray:
    """Turn rates (K, K) into the transition probabilities of one tick, with each class a chain of stages."""
    next_stage = np.eye(stages, k=1)
    last_to_first_stage = np.eye(stages, k=1 - stages)
    within_class = np.kron(np.diag(rates.sum(1)), next_stage)
    between_classes = np.kron(rates, last_to_first_stage)
    flows = stages * (within_class + between_classes)  # Faster stages keep the class's mean duration.
    generator = flows - np.diag(flows.sum(1))
    return np.eye(len(generator)) + _TICK_S * generator


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    return odds / odds.sum(-1, keepdims=True)


class Filter:
    """Weigh evidence by the time that it covers, so that the frame rate does not change the answer."""

    def __init__(self, dynamics: np.ndarray, spec: FilterSpec, stride_s: float) -> None:
        tick = _tick_matrix(dynamics[:-1], spec.stages)
        self._power = lru_cache(_CACHED_STEPS)(lambda ticks: np.linalg.matrix_power(tick, ticks))
        self.spec = spec
        self.stride_s = stride_s
        self.probabilities = dynamics[-1]
        self.best = int(self.probabilities.argmax())
        self.initial = np.outer(
            self.probabilities, np.eye(spec.stages)[0]
        )  # (K, stages), in the first stage.
        self._belief = self.initial
        self._last_s: float | None = None

    def transition(self, elapsed_s: float) -> np.ndarray:
        """Return the probabilities of going from each stage of each class to each other in this time."""
        return self._power(round(min(elapsed_s, _LONGEST_STEP_S) / _TICK_S))

    def likelihood(self, logits: np.ndarray, elapsed_s: float | np.ndarray) -> np.ndarray:
        """Weigh logits (..., K) by the time since the frame before."""
        weight = self.spec.evidence * np.minimum(1.0, elapsed_s / self.stride_s)
        return (_softmax(logits) + self.spec.likelihood_floor) ** weight

    def update(self, time_s: float, logits: np.ndarray) -> None:
        """Take one frame's class logits."""
        elapsed_s = self.stride_s if self._last_s is None else time_s - self._last_s
        self._advance(time_s, elapsed_s, self._evidence(logits, elapsed_s))

    def track(self, times: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Do as `update` for a new filter's frames (N,) and (N, K), but quicker. Return `best` after each."""
        gaps_s = np.diff(times, prepend=times[:1] - self.stride_s)
        evidence = self._evidence(logits, gaps_s[:, None])
        best = np.empty(len(times), int)
        for frame, (time_s, gap_s) in enumerate(zip(times.tolist(), gaps_s.tolist(), strict=True)):
            self._advance(time_s, gap_s, evidence[frame])
            best[frame] = self.best
        return best

    def _evidence(self, logits: np.ndarray, elapsed_s: float | np.ndarray) -> np.ndarray:
        return self.likelihood(logits, elapsed_s) if self.spec.enabled else _softmax(logits)

    def _advance(self, time_s: float, elapsed_s: float, evidence: np.ndarray) -> None:
        is_first = self._last_s is None
        self._last_s = time_s
        if self.spec.enabled:
            predicted = self._belief.reshape(-1) @ self.transition(elapsed_s)
            self._belief = predicted.reshape(self._belief.shape) * evidence[:, None]
        else:
            self._belief = evidence[:, None]
        self._belief /= self._belief.sum()
        self.probabilities = self._belief.sum(1)
        leader = int(self.probabilities.argmax())
        margin = self.spec.margin if self.spec.enabled and not is_first else 0.0
        if self.probabilities[leader] > self.probabilities[self.best] + margin:
            self.best = leader
