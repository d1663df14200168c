"""The window of past frames that the heads see. Training and the live pipeline share this."""

from collections import deque

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.frames.view import Box
from surgwf_ros.inference.region import locate
from surgwf_ros.networks.specs import HeadsSpec
from surgwf_ros.runtimes.encoding import Encoded

_PRIOR_S = 160.0  # The running mean feature starts as if this much of an average case had been seen.


def window_indices(times: np.ndarray, now: np.ndarray, spec: HeadsSpec) -> np.ndarray:
    """Pick for each moment in `now` (B,) the frames nearest to a grid that ends there, (B, frames).

    Every moment must be in the ascending `times`, so that no later frame is ever the nearest.
    """
    grid = now[:, None] - spec.stride_s * np.arange(spec.frames - 1, -1, -1)
    oldest = np.searchsorted(times, now - spec.stride_s * (spec.frames - 0.5))[:, None]
    after = np.maximum(np.searchsorted(times, grid), oldest)
    before = np.maximum(after - 1, oldest)
    return np.where(grid - times[before] < times[after] - grid - 1e-6, before, after)


class CaseContext:
    """Describe each frame relative to its case so far, which cancels much of a patient's own look."""

    def __init__(self, spec: HeadsSpec, statistics: Arrays) -> None:
        self._spec, self._statistics = spec, statistics
        self._features = np.zeros(len(statistics["feature_mean"]))  # Running mean, less the usual one.
        self._colour = np.zeros(3)
        self._seen_s = 0.0
        self._last_s: float | None = None

    def describe(self, time_s: float, features: np.ndarray, colour: np.ndarray) -> np.ndarray:
        """Return the centred features, the region's log colour and its change, as one row."""
        stride_s = self._spec.stride_s
        weight_s = min(stride_s, 0.2 if self._last_s is None else time_s - self._last_s)
        self._seen_s, self._last_s = self._seen_s + weight_s, time_s
        deviation = features - self._statistics["feature_mean"] - self._features
        self._features += deviation * (weight_s / (self._seen_s + _PRIOR_S))
        shade = np.log(colour + 8)
        self._colour += (shade - self._colour) * (weight_s / self._seen_s)
        centred = features - self._spec.centre * self._features
        return np.concatenate([centred, shade, shade - self._colour], dtype=np.float32)


class GridHistory:
    """Keep the last window's worth of frames of a live stream."""

    def __init__(self, spec: HeadsSpec, statistics: Arrays) -> None:
        self._spec, self._region = spec, statistics.get("region")
        self._context = CaseContext(spec, statistics)
        self._times: deque[float] = deque()
        self._rows: deque[np.ndarray] = deque()

    def push(
        self, time_s: float, frame: Encoded, fixed_box: Box | None
    ) -> tuple[np.ndarray, Box, np.ndarray]:
        """Add a frame. Return the window that it closes, and its region's box and colour."""
        box, colour = locate(frame.cells, frame.colours, self._region)
        self._times.append(time_s)
        self._rows.append(self._context.describe(time_s, frame.features, colour))
        while self._times[0] < time_s - self._spec.stride_s * self._spec.frames:
            self._times.popleft()
            self._rows.popleft()
        indices = window_indices(np.array(self._times), np.array([time_s]), self._spec)[0]
        return np.array([self._rows[index] for index in indices.tolist()]), box, colour

    def note(self, phase: int) -> None:
        """Do nothing: a grid does not depend on the phase."""
