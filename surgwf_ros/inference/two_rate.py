"""Rebuild, live, the inputs that the PmNet authors' checkpoint was trained on.

PmLR50 has 3 frames a second in Knotting and Releasing and 0.33 elsewhere, and the window is every
eighth of them. Live, the model's own phase has to set the rate.
"""

from collections import deque
from enum import Enum, auto

import cv2
import numpy as np

from surgwf_ros.frames.view import Box
from surgwf_ros.inference.history import Window
from surgwf_ros.networks.specs import IMAGENET
from surgwf_ros.runtimes.encoding import Encoded

# Positions among the checkpoint's phases.
KNOTTING = 1
RELEASING = 3

_WINDOW_FRAMES = 20
_WINDOW_STEP = 8
_CASE_FRAMES = 501  # Progress is a frame's position in the sequence, as a share of this.
_FAST_PERIOD_S = 1 / 3
_SLOW_PERIOD_S = 3.0
# A slow stream repeats its frames to fill the sequence, but a wait longer than these is left unfilled.
_LONGEST_FAST_WAIT_S = 1.5
_LONGEST_SLOW_WAIT_S = 2 * _SLOW_PERIOD_S
_ROUNDING_S = 1e-3
_RESTART_AFTER_S = 60.0  # A PmLR50 clip has one clamp, so a new sequence begins this long after Releasing.
_STALE_S = 60.0  # Frames from before a longer gap are dropped.
_CENTRE: Box = (0.25, 0.25, 0.75, 0.75)


class _Stage(Enum):
    BEFORE_CLAMP = auto()
    CLAMPED = auto()
    AFTER_RELEASE = auto()


# A real operation stays in each stage far longer than a PmLR50 clip does, so progress stops at these shares.
_PROGRESS_CAPS = {_Stage.BEFORE_CLAMP: 0.15, _Stage.CLAMPED: 0.85, _Stage.AFTER_RELEASE: 1.0}


def _last_position(stage: _Stage) -> int:
    return int(_PROGRESS_CAPS[stage] * _CASE_FRAMES)


def _pixel_span(start: float, end: float, size: int) -> slice:
    """Turn fractions of a side into at least one of its pixels."""
    first, last = (round(min(1.0, max(0.0, edge)) * size) for edge in (start, end))
    first = min(first, size - 1)
    return slice(first, max(last, first + 1))


def _mean_colour(picture: np.ndarray) -> np.ndarray:
    return np.array(cv2.mean(picture)[:3])


def box_colour(picture: np.ndarray, box: Box) -> np.ndarray:
    height, width = picture.shape[:2]
    x1, y1, x2, y2 = box
    return _mean_colour(picture[_pixel_span(y1, y2, height), _pixel_span(x1, x2, width)])


def release_colour(picture: np.ndarray, in_box: np.ndarray) -> np.ndarray:
    """Add the normalised mean colours of the whole picture and of the box."""
    return ((_mean_colour(picture) + in_box) / 255 - 2 * np.array(IMAGENET.mean)) / IMAGENET.std


class TwoRateHistory:
    def __init__(self) -> None:
        self._sequence: deque[np.ndarray] = deque(maxlen=_WINDOW_STEP * (_WINDOW_FRAMES - 1))
        self._newest: np.ndarray | None = None
        self._now_s = -np.inf
        self._last_kept_s = -np.inf
        self._last_manoeuvre_s = -np.inf
        self._stage = _Stage.BEFORE_CLAMP
        self._position = 0

    def push(self, time_s: float, frame: Encoded, fixed_box: Box | None) -> Window:
        """Add a frame, and return the window that ends with it."""
        if self._stage is _Stage.AFTER_RELEASE and time_s - self._last_manoeuvre_s > _RESTART_AFTER_S:
            self._stage = _Stage.BEFORE_CLAMP
            self._position = 0
            self._sequence.clear()
        if time_s - self._now_s > _STALE_S:
            self._sequence.clear()
        self._now_s = time_s
        box = fixed_box or _CENTRE
        colour = box_colour(frame.picture, box)
        extras = [*release_colour(frame.picture, colour), self._position / _CASE_FRAMES]
        self._newest = np.concatenate([frame.features, extras], dtype=np.float32)
        rows = [self._newest]
        for back in range(_WINDOW_STEP, _WINDOW_STEP * _WINDOW_FRAMES, _WINDOW_STEP):
            rows.append(self._sequence[-back] if back <= len(self._sequence) else rows[-1])
        return Window(np.array(rows[::-1]), box, colour)

    def record_phase(self, phase: int) -> None:
        """Keep the newest frame if the sequence is due for one in this phase."""
        if phase == KNOTTING:
            if self._stage is _Stage.AFTER_RELEASE:
                self._position = _last_position(_Stage.BEFORE_CLAMP)
            self._stage = _Stage.CLAMPED
        elif phase == RELEASING:
            self._stage = _Stage.AFTER_RELEASE
        if phase in (KNOTTING, RELEASING):
            self._last_manoeuvre_s = self._now_s
            self._extend_sequence(_FAST_PERIOD_S, _LONGEST_FAST_WAIT_S)
        else:
            self._extend_sequence(_SLOW_PERIOD_S, _LONGEST_SLOW_WAIT_S)

    def _extend_sequence(self, period_s: float, longest_wait_s: float) -> None:
        """Append the newest frame once for each period that has passed."""
        assert self._newest is not None
        if self._now_s - self._last_kept_s > longest_wait_s:
            self._last_kept_s = self._now_s - period_s
        while self._now_s - self._last_kept_s >= period_s - _ROUNDING_S:
            self._last_kept_s += period_s
            self._sequence.append(self._newest)
            self._position = min(self._position + 1, _last_position(self._stage))
