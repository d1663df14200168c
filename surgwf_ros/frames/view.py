"""Cut a frame down to one eye without its borders. Training and the live pipeline share this."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

Stereo = Literal["none", "left", "right", "top", "bottom"]
Box = tuple[float, float, float, float]  # x1, y1, x2, y2 as fractions of width and height.
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)

DARK = 28  # Video black is 16, and compression adds noise to it.
_THUMBNAIL_SIDE = 32
_PREVIEW_SIDE = 128  # Borders are looked for in a copy of this size.
_MIN_LIT_LINES = _PREVIEW_SIDE // 4  # With fewer lit rows or columns the scene is dark, and is not cropped.
_LIT_SHARE = 0.15  # Text in a margin lights less of a row or column than this.


def resize(rgb: np.ndarray, width: int, height: int, *, smooth: bool = True) -> np.ndarray:
    """Resize. `smooth` averages 16 source pixels, which stops most aliasing at a tenth of INTER_AREA's cost."""
    if rgb.strides[2] < 0:  # A reversed view of BGR, which OpenCV would copy whole.
        return cv2.cvtColor(resize(rgb[..., ::-1], width, height, smooth=smooth), cv2.COLOR_BGR2RGB)
    if smooth and (rgb.shape[1] > 2 * width or rgb.shape[0] > 2 * height):
        rgb = cv2.resize(rgb, (2 * width, 2 * height))
    return cv2.resize(rgb, (width, height))


@dataclass(frozen=True)
class View:
    """The part of a frame that shows the scene."""

    rgb: np.ndarray
    thumbnail: np.ndarray  # (32, 32, 3)
    box: Box  # Where it lies in the source frame.
    source_size: tuple[int, int]  # Width and height.

    def to_source(self, box: Box) -> Box:
        x1, y1, x2, y2 = self.box
        width, height = x2 - x1, y2 - y1
        return x1 + box[0] * width, y1 + box[1] * height, x1 + box[2] * width, y1 + box[3] * height

    def from_source(self, box: Box) -> Box:
        x1, y1, x2, y2 = self.box
        width, height = x2 - x1, y2 - y1
        return (box[0] - x1) / width, (box[1] - y1) / height, (box[2] - x1) / width, (box[3] - y1) / height


def brightness(rgb: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])


def find_view(rgb: np.ndarray, stereo: Stereo = "none") -> View:
    """Take one half of a stereo frame, then crop black bars and a circular mask to their bounds."""
    height, width = rgb.shape[:2]
    eye_width = width // 2 if stereo in ("left", "right") else width
    eye_height = height // 2 if stereo in ("top", "bottom") else height
    eye_x = eye_width if stereo == "right" else 0
    eye_y = eye_height if stereo == "bottom" else 0
    eye = rgb[eye_y : eye_y + eye_height, eye_x : eye_x + eye_width]
    preview = resize(eye, _PREVIEW_SIDE, _PREVIEW_SIDE, smooth=False)
    lit = brightness(preview) > DARK
    left, right = _lit_span(lit.sum(axis=0))
    top, bottom = _lit_span(lit.sum(axis=1))
    x1, x2 = (eye_x + edge * eye_width // _PREVIEW_SIDE for edge in (left, right))
    y1, y2 = (eye_y + edge * eye_height // _PREVIEW_SIDE for edge in (top, bottom))
    thumbnail = resize(preview[top:bottom, left:right], _THUMBNAIL_SIDE, _THUMBNAIL_SIDE)
    box = (x1 / width, y1 / height, x2 / width, y2 / height)
    return View(rgb[y1:y2, x1:x2], thumbnail, box, (width, height))


def _lit_span(counts: np.ndarray) -> tuple[int, int]:
    """Return the range of rows or columns to keep, given how many lit pixels each has."""
    lit = np.flatnonzero(counts > _LIT_SHARE * _PREVIEW_SIDE)
    if len(lit) < _MIN_LIT_LINES:
        return 0, _PREVIEW_SIDE
    return int(lit[0]), int(lit[-1]) + 1
