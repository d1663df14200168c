"""Rebuild, live, the inputs that the PmNet authors' checkpoint was trained on.

PmLR50 has 3 frames a second in Knotting and Releasing and 0.33 elsewhere, and the window is every
eighth of them. Live, the model's own phase has to set the rate.
"""

from collections import deque

import cv2
import numpy as np

from surgwf_ros.frames.view import Box
from surgwf_ros.networks.specs import IMAGENET_MEAN, IMAGENET_STD
from surgwf_ros.runtimes.encoding import Encoded

KNOTTING, RELEASING = 1, 3
_FRAMES, _EVERY, _CASE_LENGTH = 20, 8, 501
_FAST_S, _SLOW_S = 1 / 3, 3.0
# A real operation waits far longer than a PmLR50 clip does, so progress waits too: before Knotting,
# while clamped, and after Releasing.
_PROGRESS_CAPS = (0.15, 0.85, 1.0)
_RESTART_AFTER_S = 60.0
_STALE_S = 60.0
_CENTRE: Box = (0.25, 0.25, 0.75, 0.75)


def box_colour(picture: np.ndarray, box: Box) -> np.ndarray:
    height, width = picture.shape[:2]
    x1, y1, x2, y2 = (
        round(min(1.0, max(0.0, v)) * size) for v, size in zip(box, (width, height) * 2, strict=True)
    )
    x1, y1 = min(x1, width - 1), min(y1, height - 1)
    return np.array(cv2.mean(picture[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)])[:3])


def release_colour(picture: np.ndarray, in_box: np.ndarray) -> np.ndarray:
    """Add the normalised mean colours of the whole picture and of the box."""
    return ((np.array(cv2.mean(picture)[:3]) + in_box) / 255 - 2 * np.array(IMAGENET_MEAN)) / IMAGENET_STD


class TwoRateHistory:
    def __init__(self) -> None:
        self._rows: deque[np.ndarray] = deque(maxlen=_EVERY * (_FRAMES - 1))
        self._newest: np.ndarray | None = None
        self._now_s = self._kept_s = self._manoeuvre_s = -np.inf
        self._stage = self._index = 0

    def push(
        self, time_s: float, frame: Encoded, fixed_box: Box | None
    ) -> tuple[np.ndarray, Box, np.ndarray]:
        """Add a frame. Return the window that it closes, and its region's box and colour."""
        if self._stage == 2 and time_s - self._manoeuvre_s > _RESTART_AFTER_S:
            self._stage = self._index = 0
            self._rows.clear()
        if time_s - self._now_s > _STALE_S:
            self._rows.clear()
        box = fixed_box or _CENTRE
        colour = box_colour(frame.picture, box)
        extras = [*release_colour(frame.picture, colour), self._index / _CASE_LENGTH]
        self._now_s, self._newest = time_s, np.concatenate([frame.features, extras], dtype=np.float32)
        window = [self._newest]
        for back in range(_EVERY, _EVERY * _FRAMES, _EVERY):
            window.append(self._rows[-back] if back <= len(self._rows) else window[-1])
        return np.array(window[::-1]), box, colour

    def note(self, phase: int) -> None:
        """Keep the newest frame if the sequence is due for one in this phase."""
        assert self._newest is not None
        period_s = _SLOW_S
        if phase in (KNOTTING, RELEASING):
            period_s, self._manoeuvre_s = _FAST_S, self._now_s
            if phase == KNOTTING and self._stage == 2:
                self._index = int(_PROGRESS_CAPS[0] * _CASE_LENGTH)
            self._stage = 1 if phase == KNOTTING else 2
        waited_s = self._now_s - self._kept_s
        if waited_s > 2 * _SLOW_S or (period_s == _FAST_S and waited_s > 1.5):
            self._kept_s = self._now_s - period_s
        while self._now_s - self._kept_s >= period_s - 1e-3:  # A slow stream repeats its frames.
            self._kept_s += period_s
            self._rows.append(self._newest)
            self._index = min(self._index + 1, int(_PROGRESS_CAPS[self._stage] * _CASE_LENGTH))
