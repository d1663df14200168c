"""Find the commonest hue among many colours. In log RGB, a change of light only shifts the hues."""

import cv2
import numpy as np

_RANGE = 2.5  # A log ratio of two channels beyond this is one channel alone.


class Hues:
    """Red and blue against green, for log colours (N, 3). `radius` is how far one cluster spreads."""

    def __init__(self, colours: np.ndarray, radius: float) -> None:
        self._red = colours[:, 0] - colours[:, 1]
        self._blue = colours[:, 2] - colours[:, 1]
        self._step = radius / 2
        self._side = round(2 * _RANGE / self._step) + 1
        self._bins = self._bin(self._red) * self._side + self._bin(self._blue)

    def _bin(self, ratios: np.ndarray) -> np.ndarray:
        bins = ratios / self._step + (_RANGE / self._step + 0.5)
        return np.minimum(np.maximum(bins, 0), self._side - 1).astype(int)

    def distances_from_commonest(self, weights: np.ndarray) -> np.ndarray:
        """Return how far each hue lies from the one that has the most weight around it."""
        counts = np.bincount(self._bins, weights, self._side**2).astype(np.float32)
        smoothed = cv2.GaussianBlur(counts.reshape(self._side, self._side), (3, 3), 0)
        red, blue = (index * self._step - _RANGE for index in divmod(int(smoothed.argmax()), self._side))
        return np.sqrt((self._red - red) ** 2 + (self._blue - blue) ** 2)
