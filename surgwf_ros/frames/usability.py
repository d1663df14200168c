"""Whether a view can show surgery at all. The rules need no training."""

from enum import Enum

import cv2
import numpy as np

from surgwf_ros.frames.view import DARK, brightness

FROZEN_AFTER_S = 2.0
_TISSUE_SHARE = 0.18  # Theatres have less red than this, and views of organs over half.
_CENTRAL_SHARE = 0.4


class Condition(Enum):
    """The state of a view. The value is the reason given to users."""

    GOOD = ""
    GREY = "the picture is grey, and blocking is judged by colour"
    BLACK = "the picture is black"
    BLOWN_OUT = "the picture is blown out"
    OUT_OF_BODY = "the view shows no tissue: the endoscope seems to be outside the body"
    FROZEN = "the picture is frozen"

    @property
    def usable(self) -> bool:
        return self in (Condition.GOOD, Condition.GREY)


def judge(thumbnail: np.ndarray) -> Condition:
    """Judge one picture on its lit pixels, so that a circular mask does not count."""
    lit = thumbnail[brightness(thumbnail) > DARK]
    if len(lit) < 0.1 * thumbnail.size / 3:
        return Condition.BLACK
    red, green, blue = lit.T.astype(np.float32)
    if np.count_nonzero(np.minimum(np.minimum(red, green), blue) > 240) > 0.6 * len(lit):
        return Condition.BLOWN_OUT
    if (np.abs(red - green) + np.abs(blue - green)).sum() < 1.5 * len(lit):
        return Condition.GREY
    # Drawn back into its trocar, the endoscope sees tissue only in the middle.
    if _tissue_share(lit) < _TISSUE_SHARE and _tissue_share(thumbnail[11:21, 11:21]) < _CENTRAL_SHARE:
        return Condition.OUT_OF_BODY
    return Condition.GOOD


def _tissue_share(pixels: np.ndarray) -> float:
    red, green, blue = pixels.T
    return np.count_nonzero((red > 1.15 * green) & (red > blue)) / red.size


class ViewCheck:
    """Judge the views of one stream, which may also freeze."""

    def __init__(self) -> None:
        self._changed: tuple[np.ndarray, float] | None = None

    def __call__(self, thumbnail: np.ndarray, time_s: float) -> Condition:
        if self._changed is None or cv2.norm(thumbnail, self._changed[0], cv2.NORM_INF) > 1:
            self._changed = thumbnail, time_s
        condition = judge(thumbnail)
        frozen = time_s - self._changed[1] >= FROZEN_AFTER_S
        return Condition.FROZEN if frozen and condition.usable else condition
