"""Whether a view can show surgery at all. Only colours other than red need training."""

from collections.abc import Sequence
from enum import Enum

import cv2
import numpy as np

from surgwf_ros.frames.palette import Palette
from surgwf_ros.frames.view import DARK, brightness

FROZEN_AFTER_S = 2.0
_FROZEN_LEVELS = 1  # A thumbnail in which no value has changed by more than this is the same picture.
_MIN_LIT_SHARE = 0.1  # A picture with fewer lit pixels is black.
_WHITE = 240  # A pixel is white if all its channels are above this.
_MAX_WHITE_SHARE = 0.6  # A picture with more of its lit pixels white is blown out.
_MIN_CHROMA = 1.5  # A picture whose mean |R - G| + |B - G| is lower is grey.
_TISSUE_RED_TO_GREEN = 1.15  # Tissue is at least this much redder than it is green.
_MIN_TISSUE_SHARE = 0.18  # Theatres have less red than this, and views of organs over half.
# Drawn back into its trocar, the endoscope sees tissue only in the middle third of the thumbnail.
_MIDDLE = slice(11, 21)
_MIN_MIDDLE_TISSUE_SHARE = 0.4


class Condition(Enum):
    """The state of a view. The value is the reason given to users."""

    GOOD = ""
    GREY = "the picture is grey, and blocking is judged by colour"
    NOT_RED = "the view does not have the colours of tissue in white light, by which blocking is judged"
    BLACK = "the picture is black"
    BLOWN_OUT = "the picture is blown out"
    OUT_OF_BODY = "the view shows no tissue: the endoscope seems to be outside the body"
    FROZEN = "the picture is frozen"

    @property
    def usable(self) -> bool:
        return self in (Condition.GOOD, Condition.GREY, Condition.NOT_RED)


def judge(thumbnail: np.ndarray, palettes: Sequence[Palette] = ()) -> Condition:
    """Judge one picture on its lit pixels, so that a circular mask does not count."""
    is_lit = brightness(thumbnail) > DARK
    lit = thumbnail[is_lit]
    if len(lit) < _MIN_LIT_SHARE * is_lit.size:
        return Condition.BLACK
    red, green, blue = lit.T.astype(np.float32)
    is_white = np.minimum(np.minimum(red, green), blue) > _WHITE
    if np.count_nonzero(is_white) > _MAX_WHITE_SHARE * len(lit):
        return Condition.BLOWN_OUT
    chroma = np.abs(red - green) + np.abs(blue - green)
    if chroma.sum() < _MIN_CHROMA * len(lit):
        return Condition.GREY
    middle = thumbnail[_MIDDLE, _MIDDLE]
    if _tissue_share(lit) < _MIN_TISSUE_SHARE and _tissue_share(middle) < _MIN_MIDDLE_TISSUE_SHARE:
        is_learned = any(palette.accepts(thumbnail) for palette in palettes)
        return Condition.NOT_RED if is_learned else Condition.OUT_OF_BODY
    return Condition.GOOD


def _tissue_share(pixels: np.ndarray) -> float:
    red, green, blue = pixels.T
    return np.count_nonzero((red > _TISSUE_RED_TO_GREEN * green) & (red > blue)) / red.size


class ViewCheck:
    """Judge the views of one stream, which may also freeze."""

    def __init__(self, palettes: Sequence[Palette] = ()) -> None:
        self._palettes = palettes
        self._reference: np.ndarray | None = None  # The thumbnail at the last change.
        self._changed_s = 0.0

    def __call__(self, thumbnail: np.ndarray, time_s: float) -> Condition:
        if self._reference is None or cv2.norm(thumbnail, self._reference, cv2.NORM_INF) > _FROZEN_LEVELS:
            self._reference = thumbnail
            self._changed_s = time_s
        condition = judge(thumbnail, self._palettes)
        if condition.usable and time_s - self._changed_s >= FROZEN_AFTER_S:
            return Condition.FROZEN
        return condition
