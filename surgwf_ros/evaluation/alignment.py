"""Lay a predicted track over the true one, so that they can be compared piece by piece."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from surgwf_ros.data.labels.tracks import Track

# A frame's time is kept to the millisecond, so its label is read this far into it.
INTO_FRAME_S = 1e-3
_EDGE_DECIMALS = 4  # Edges that agree to this differ only by rounding.


class Aligned(NamedTuple):
    """The labelled time, in pieces over which neither side changes."""

    starts: np.ndarray
    weights: np.ndarray  # Each piece's length in seconds, or 1 where frames are counted.
    truth: np.ndarray
    predicted: np.ndarray  # An empty string where the model gave no answer.
    confidence: np.ndarray  # NaN where there is none.

    @property
    def is_empty(self) -> bool:
        return len(self.weights) == 0

    def where(self, keep: np.ndarray) -> "Aligned":
        return Aligned(*(column[keep] for column in self))


def pieces(*tracks: Track[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Cut time wherever any track changes. Return the starts and lengths."""
    times = [edge for track in tracks for segment in track for edge in (segment.start_s, segment.end_s)]
    edges = np.unique(np.round(times, _EDGE_DECIMALS))
    edges = edges[np.isfinite(edges)]
    return edges[:-1], np.diff(edges)


def align(
    truth: Track[str],
    predicted: Track[str],
    confidence: Track[float] | None = None,
    frames: Sequence[float] = (),
) -> Aligned:
    """With `frames`, count those moments once each, as the papers' tables do."""
    confidence = confidence or Track()
    if frames:
        starts = np.array(frames)
        weights = np.ones(len(frames))
        moments = starts + INTO_FRAME_S
    else:
        starts, weights = pieces(truth, predicted, confidence)
        moments = starts + weights / 2
    confidences = confidence.at(moments, missing=np.nan).astype(float)
    aligned = Aligned(starts, weights, truth.at(moments), predicted.at(moments), confidences)
    return aligned.where(aligned.truth != "")


def pool(parts: Sequence[Aligned]) -> Aligned:
    """Join several cases into one."""
    return Aligned(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))
