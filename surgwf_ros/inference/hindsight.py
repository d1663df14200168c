"""Label a finished recording with its future known. Nothing live may use this."""

from array import array
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.inference.decoder import make_filter
from surgwf_ros.inference.filter import Filter

# A live filter leans on each frame, so as to notice a change soon. Hindsight has no need to hurry.
_EVIDENCE_SHARE = 0.5


class Estimate(NamedTuple):
    """One track, with a value for each frame."""

    labels: np.ndarray  # Unknown is an empty name.
    doubts: np.ndarray  # The probability that the frame by itself gives to other labels. 0 if it gives none.
    rivals: np.ndarray  # The likeliest other label.


def smooth(chain: Filter, times: np.ndarray, logits: np.ndarray, evidence_share: float = 1.0) -> np.ndarray:
    """Return each frame's likeliest class given all the frames, by the forward-backward algorithm."""
    if not chain.spec.enabled or len(times) == 0:
        return logits.argmax(1)
    gaps_s = [chain.stride_s, *np.diff(times).tolist()]
    stages = chain.spec.stages
    likelihoods = chain.likelihood(logits, np.array(gaps_s)[:, None]) ** evidence_share
    forward = np.empty((len(times), chain.initial.size))
    belief = chain.initial.ravel()
    for frame, gap_s in enumerate(gaps_s):
        belief = belief @ chain.transition(gap_s) * likelihoods[frame].repeat(stages)
        belief /= belief.sum()
        forward[frame] = belief
    best = np.empty(len(times), int)
    future = np.ones_like(belief)
    for frame in reversed(range(len(times))):
        best[frame] = (forward[frame] * future).reshape(-1, stages).sum(1).argmax()
        future = chain.transition(gaps_s[frame]) @ (future * likelihoods[frame].repeat(stages))
        future /= future.sum()
    return best


class Hindsight:
    """One bundle's evidence on one recording."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._times = array("d")
        self._logits = {name: array("f") for name in bundle.manifest.heads.outputs if name != "blocking"}
        self._answered = array("b")

    @property
    def times(self) -> np.ndarray:
        return np.array(self._times)

    def add(self, time_s: float, logits: Mapping[str, np.ndarray] | None) -> None:
        """Take the next frame. It has no logits if the bundle did not answer it."""
        self._times.append(time_s)
        self._answered.append(logits is not None)
        if logits is not None:
            for name, kept in self._logits.items():
                kept.frombytes(logits[name].astype(np.float32).tobytes())

    def estimates(self) -> dict[str, Estimate]:
        """Name each frame's class at each level, and say if it is `effective`."""
        ontology = self._bundle.manifest.ontology
        answered = np.array(self._answered, bool)
        if not answered.any():
            return {}
        estimates = {}
        if "phase" in self._logits:
            estimates["phase"] = _estimate(ontology.names("phase"), *self._smooth("phase", answered))
        if "path" in self._logits:
            estimates |= self._hierarchy(answered)
        return estimates

    def _hierarchy(self, answered: np.ndarray) -> dict[str, Estimate]:
        """As live, a pause has no activity, and holds the step and the task."""
        manifest = self._bundle.manifest
        ontology = manifest.ontology
        estimates = {}
        working = answered
        if manifest.gated:
            gate, gate_evidence = self._smooth("gate", answered)
            estimates["effective"] = _estimate(["no", "yes"], gate, gate_evidence)
            working = gate == 1
        path, evidence = self._smooth("path", working)
        last_working = np.maximum.accumulate(np.where(working, np.arange(len(path)), 0))
        held = np.where(answered, path[last_working], -1)
        for column, level in enumerate(ontology.hierarchy):
            names = ontology.names(level)
            class_of_path = [ids[column] for ids in ontology.path_ids]
            classes = np.array([*class_of_path, -1])[path if level == "activity" else held]
            estimates[level] = _estimate(names, classes, evidence @ np.eye(len(names))[class_of_path])
        return estimates

    def _smooth(self, name: str, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's class, and its probabilities by itself. One not `used` has -1 and zeros."""
        from scipy.special import softmax  # Slow to import, and the live monitor has no need of it.

        answered = np.array(self._answered, bool)
        logits = np.array(self._logits[name]).reshape(answered.sum(), -1)[used[answered]]
        chain = make_filter(name, self._bundle.manifest, self._bundle.statistics)
        classes = np.full(len(used), -1)
        classes[used] = smooth(chain, self.times[used], logits, _EVIDENCE_SHARE if name == "phase" else 1.0)
        evidence = np.zeros((len(used), logits.shape[1]))
        evidence[used] = softmax(logits, axis=1)
        return classes, evidence


def _estimate(names: list[str], classes: np.ndarray, evidence: np.ndarray) -> Estimate:
    """Doubt comes from single frames, because the smoothed probabilities are near 1 even where they are wrong."""
    others = np.where(np.arange(len(names)) == classes[:, None], 0, evidence)
    named = np.array([*names, ""], dtype=object)
    return Estimate(named[classes], others.sum(1), named[others.argmax(1)])
