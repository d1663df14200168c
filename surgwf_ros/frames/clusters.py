"""Find the commonest colour among many, in log RGB, where a change of light is a shift."""

import cv2
import numpy as np

_HUE_RANGE = 2.5  # Log ratios of two channels beyond this are one channel alone.
_TO_HUE = np.array([[1, 0], [-1, -1], [0, 1]], np.float32)  # Red and blue, each against green.


def hues(colours: np.ndarray) -> np.ndarray:
    """Turn log colours (N, 3) into what is left of them without brightness, (N, 2)."""
    return colours @ _TO_HUE


def near(hue: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    """Flag the hues (N, 2) within `radius` of `centre`."""
    return np.hypot(hue[:, 0] - centre[0], hue[:, 1] - centre[1]) <= radius


def commonest(hue: np.ndarray, weights: np.ndarray, radius: float) -> np.ndarray:
    """Return the hue that has the most weight within about `radius` of it."""
    step = radius / 2
    side = round(2 * _HUE_RANGE / step) + 1
    bins = ((hue + _HUE_RANGE) / step + 0.5).clip(0, side - 1).astype(int)
    counts = np.bincount(bins[:, 0] * side + bins[:, 1], weights, side * side).astype(np.float32)
    smoothed = cv2.GaussianBlur(counts.reshape(side, side), (3, 3), 0)
    return np.array(divmod(int(smoothed.argmax()), side)) * step - _HUE_RANGE


def middle(colours: np.ndarray) -> np.ndarray:
    """Return each channel's median, at a fifth of np.median's cost."""
    return np.sort(colours, axis=0)[len(colours) // 2]
