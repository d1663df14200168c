"""The window of past frames that the heads see. Training and the live pipeline share this."""

from collections import deque

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.frames.view import Box
from surgwf_ros.inference.history import Window
from surgwf_ros.inference.region import locate
from surgwf_ros.networks.specs import HeadsSpec
from surgwf_ros.runtimes.encoding import Encoded

_PRIOR_S = 160.0  # The running mean feature starts as if this much of an average case had been seen.
_FIRST_FRAME_S = 0.2  # The first frame has no gap before it, so it counts as one period at the default 5 Hz.
_COLOUR_OFFSET = 8  # Keeps the logarithm of a dark colour finite, and its noise small.
_TIE_S = 1e-6  # Of two frames equally near a grid point the later is taken, whatever the rounding.


def window_indices(times: np.ndarray, now: np.ndarray, spec: HeadsSpec) -> np.ndarray:
    """Pick for each moment in `now` (B,) the frames nearest to a grid that ends there, (B, frames).

    Every moment must be in the ascending `times`, so that no later frame is ever the nearest.
    """
    grid = now[:, None] - spec.stride_s * np.arange(spec.frames - 1, -1, -1)
    oldest = np.searchsorted(times, now - spec.stride_s * (spec.frames - 0.5))[:, None]
    after = np.maximum(np.searchsorted(times, grid), oldest)
    before = np.maximum(after - 1, oldest)
    return np.where(grid - times[before] < times[after] - grid - _TIE_S, before, after)


class CaseContext:
    """Describe each frame relative to its case so far, which cancels much of a patient's own look."""

    def __init__(self, spec: HeadsSpec, statistics: Arrays) -> None:
        self._spec = spec
        self._training_mean = statistics["feature_mean"]
        self._case_offset = np.zeros(len(self._training_mean))  # The case's running mean, less the above.
        self._mean_log_colour = np.zeros(3)
        self._seen_s = 0.0
        self._last_s: float | None = None

    def describe(self, time_s: float, features: np.ndarray, colour: np.ndarray) -> np.ndarray:
        """Return the centred features, the region's log colour and its change, as one row."""
        elapsed_s = _FIRST_FRAME_S if self._last_s is None else time_s - self._last_s
        weight_s = min(self._spec.stride_s, elapsed_s)
        self._seen_s += weight_s
        self._last_s = time_s
        deviation = features - self._training_mean - self._case_offset
        self._case_offset += deviation * (weight_s / (self._seen_s + _PRIOR_S))
        log_colour = np.log(colour + _COLOUR_OFFSET)
        self._mean_log_colour += (log_colour - self._mean_log_colour) * (weight_s / self._seen_s)
        centred = features - self._spec.centre * self._case_offset
        return np.concatenate([centred, log_colour, log_colour - self._mean_log_colour], dtype=np.float32)


class GridHistory:
    """Keep the last window's worth of frames of a live stream."""

    def __init__(self, spec: HeadsSpec, statistics: Arrays) -> None:
        self._spec = spec
        self._region_weights = statistics.get("region")
        self._context = CaseContext(spec, statistics)
        self._times: deque[float] = deque()
        self._rows: deque[np.ndarray] = deque()

    def push(self, time_s: float, frame: Encoded, fixed_box: Box | None) -> Window:
        """Add a frame, and return the window that ends with it. The region is located, never fixed."""
        box, colour = locate(frame.cells, frame.colours, self._region_weights)
        self._times.append(time_s)
        self._rows.append(self._context.describe(time_s, frame.features, colour))
        while self._times[0] < time_s - self._spec.stride_s * self._spec.frames:
            self._times.popleft()
            self._rows.popleft()
        indices = window_indices(np.array(self._times), np.array([time_s]), self._spec)[0]
        return Window(np.array([self._rows[index] for index in indices.tolist()]), box, colour)

    def record_phase(self, phase: int) -> None:
        """Do nothing: a grid does not depend on the phase."""
