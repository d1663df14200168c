"""How far a liver has darkened, on the scale that a lab's own good clamps set."""

from collections.abc import Sequence

import numpy as np

from surgwf_ros.bundles.manifest import DarkeningSpec

_MOST_MISFIT = 3.5  # Standard deviations. Noise alone passes this in one frame of 500.
_PLAUSIBLE = (-0.5, 1.8)  # Far brighter than unclamped, or far darker than blocked, is some other tissue.


class DarkeningScale:
    def __init__(self, spec: DarkeningSpec) -> None:
        self._shift = np.array(spec.shift)
        self._precision = np.linalg.inv(spec.noise)
        weighted = self._precision @ self._shift
        self._projection = weighted / (weighted @ self._shift)  # Generalised least squares.

    def level(self, contrast: Sequence[float], unclamped: Sequence[float]) -> float | None:
        """Return 0 for the unclamped colour and 1 for a typical blocked one, or None for another change."""
        change = np.subtract(contrast, unclamped)
        level = float(self._projection @ change)
        misfit = change - level * self._shift
        if misfit @ self._precision @ misfit > _MOST_MISFIT**2 or not _PLAUSIBLE[0] <= level <= _PLAUSIBLE[1]:
            return None
        return level
