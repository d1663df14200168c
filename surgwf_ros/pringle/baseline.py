"""Learn how this patient's liver looked before it was ever clamped."""

import math
from collections import deque

import numpy as np

from surgwf_ros.frames.hues import Hues
from surgwf_ros.pringle.evidence import Colour, Look

_SAMPLE_EVERY_S = 0.9  # About one a second, whatever the frame rate.
_KEPT_SAMPLES = 600
_LEAST_SAMPLES = 20  # More than a burst of recognition errors lasts.
_REFIT_SAMPLES = 10
_AGREEMENT = 0.06  # In hue. Clear views agree this well, while smoke and blood scatter.
_CLAMP_WORK_S = 15.0  # After this much of the phases around the clamp, it may have closed unseen.
_FORGIVEN_RATE = 0.5  # Each second of preparation cancels this much of them, so errors do not add up.


class Baseline:
    """Collect looks while the operation is plainly still being prepared, and never again."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, Look]] = deque(maxlen=_KEPT_SAMPLES)
        self._clamp_work_s = 0.0
        self._unfitted = 0
        self._fitted_before_s = math.inf
        self._look: Look | None = None

    @property
    def has_samples(self) -> bool:
        return bool(self._samples)

    def observe(self, time_s: float, role: str | None, look: Look | None, weight_s: float) -> None:
        """Take a frame from before the first cycle."""
        if self._clamp_work_s >= _CLAMP_WORK_S:
            return
        if role is not None:
            self._clamp_work_s += weight_s
            return
        self._clamp_work_s = max(0.0, self._clamp_work_s - _FORGIVEN_RATE * weight_s)
        due = not self._samples or time_s - self._samples[-1][0] >= _SAMPLE_EVERY_S
        if look and due and not self._clamp_work_s:
            self._samples.append((time_s, look))
            self._unfitted += 1

    def look(self, before_s: float = math.inf) -> Look | None:
        """Return the usual look up to `before_s`, which a back-dated clamp may put in the past."""
        if self._unfitted >= _REFIT_SAMPLES or before_s != self._fitted_before_s:
            self._look = _usual([look for time_s, look in self._samples if time_s < before_s])
            self._unfitted = 0
            self._fitted_before_s = before_s
        return self._look


def _usual(looks: list[Look]) -> Look | None:
    if len(looks) < _LEAST_SAMPLES:
        return None
    contrasts = np.array([look.contrast for look in looks])
    references = np.array([look.reference for look in looks])
    agreeing = Hues(contrasts, _AGREEMENT).distances_from_commonest(np.ones(len(looks))) <= _AGREEMENT
    if np.count_nonzero(agreeing) < _LEAST_SAMPLES:
        return None
    return Look(_median(contrasts[agreeing]), _median(references[agreeing]))


def _median(colours: np.ndarray) -> Colour:
    return tuple(np.sort(colours, axis=0)[len(colours) // 2].tolist())
