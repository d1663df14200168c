"""Measure the liver's colour in one frame, beside that of the tissue around it."""

import cv2
import numpy as np

from surgwf_ros.frames.hues import Hues
from surgwf_ros.frames.view import DARK, brightness
from surgwf_ros.pringle.evidence import Look

_LOGS = np.log(np.arange(256).clip(min=1)).astype(np.float32)
_TISSUE_RADIUS = 0.12  # One tissue's hue varies by about this much across a view.
_LEAST_SHARE = 0.06  # Of the view. An instrument's shaft seldom covers as much in one hue.
_REGION_LEAD = 2.0  # The region model must favour the liver over the reference by this factor.
_UNCLIPPED = (6, 250)  # Beyond these a channel no longer follows the light.
_MOST_CLIPPED = 0.3  # Of a tissue's pixels. Its median would be wrong from a half.
_LIT_PERCENTILE = 0.9  # Above the liver, which is dark, and below most glints.

NO_LIVER = "too little of the liver is in view"
NO_REFERENCE = "too little other tissue is in view to compare the liver with"
CLIPPED = "the picture is too bright or too dark to measure the liver's colour"


def measure_look(thumbnail: np.ndarray, probability: np.ndarray) -> Look | str:
    """Return the look, or why there is none. `probability` is that of each cell being liver.

    The liver is the commonest hue where the region model points, and the reference the commonest other one.
    """
    pixels = thumbnail.reshape(-1, 3)
    least = _LEAST_SHARE * len(pixels)
    lit = brightness(pixels) > DARK
    hues = Hues(cv2.LUT(pixels, _LOGS), _TISSUE_RADIUS)
    likely = cv2.resize(probability, thumbnail.shape[1::-1]).ravel()

    from_liver = hues.distances_from_commonest(lit * likely**2)
    is_liver = lit & (from_liver <= _TISSUE_RADIUS)
    liver = pixels.compress(is_liver, axis=0)
    if len(liver) < least:
        return NO_LIVER
    is_other = lit & (from_liver > 1.5 * _TISSUE_RADIUS)  # The margin keeps the liver's fringe out.
    is_reference = is_other & (hues.distances_from_commonest(is_other) <= _TISSUE_RADIUS)
    reference = pixels.compress(is_reference, axis=0)
    if len(reference) < least:
        return NO_REFERENCE
    if likely.dot(is_liver) / len(liver) < _REGION_LEAD * likely.dot(is_reference) / len(reference):
        return NO_LIVER
    if _is_clipped(liver) or _is_clipped(reference):
        return CLIPPED
    reference_colour = _median_log(reference)
    contrast = _median_log(liver) - reference_colour
    return Look(tuple(contrast.tolist()), tuple(reference_colour.tolist()))


def _median_log(pixels: np.ndarray) -> np.ndarray:
    return _LOGS.take(np.sort(pixels, axis=0, kind="stable")[len(pixels) // 2])  # Far quicker than np.median.


def _is_clipped(pixels: np.ndarray) -> bool:
    low, high = _UNCLIPPED
    unclipped = cv2.countNonZero(cv2.inRange(pixels[None], (low,) * 3, (high,) * 3))
    return unclipped < (1 - _MOST_CLIPPED) * len(pixels)


def measure_light(thumbnail: np.ndarray) -> float:
    """Return how bright the well-lit part of the view is, 0 to 255."""
    levels = np.sort(brightness(thumbnail), axis=None, kind="stable")
    return float(levels[int(_LIT_PERCENTILE * len(levels))])
