"""SVG paths on a time axis that is WIDTH units long."""

import numpy as np

WIDTH = 1000  # Of the template's view boxes.
# A line breaks at a gap that is longer than this, and wider than this part of the axis.
_GAP_S = 10.0
_GAP_PARTS = 200


def stretches(times_s: np.ndarray, end_s: float) -> list[np.ndarray]:
    """Return the indices of each run of times that one line may join."""
    longest_gap_s = max(_GAP_S, end_s / _GAP_PARTS)
    return np.split(np.arange(len(times_s)), 1 + np.flatnonzero(np.diff(times_s) > longest_gap_s))


def polyline(xs: np.ndarray, ys: np.ndarray) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.0f}" for x, y in zip(xs, ys, strict=True))
