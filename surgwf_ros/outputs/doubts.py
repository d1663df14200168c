"""Where a draft is likeliest to be wrong."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Segment, Track, flatten
from surgwf_ros.inference.hindsight import Estimate
from surgwf_ros.outputs.wording import clock_time

_DOUBTFUL = 0.1  # From this probability of being wrong on, a frame is worth a look.
_JOINED_S = 10.0  # Doubts this close are checked in one viewing.
_SHORTEST_GAP_S = 10.0  # Shorter gaps are mostly a wiped lens, and are quick to fill in passing.
_SHORTEST_DOUBT_S = 1.0  # Nobody places a boundary more exactly than this.
_MOST_STRETCHES = 10


class TimedEstimate(NamedTuple):
    """One track's frames: the time that each stands for, and what hindsight makes of it."""

    starts: np.ndarray
    ends: np.ndarray
    estimate: Estimate


class Stretch(NamedTuple):
    start_s: float
    end_s: float
    wrong_s: float  # How much of it the model expects to be wrong or missing.
    reason: str

    def __str__(self) -> str:
        return f"{clock_time(self.start_s)} to {clock_time(self.end_s)}: {self.reason}"


def stretches_to_check(estimates: dict[str, TimedEstimate], tracks: Labels, end_s: float) -> list[Stretch]:
    """List stretches that do not overlap, with the most time that is likely to be wrong first."""
    found = [stretch for name, timed in estimates.items() for stretch in _doubtful(name, timed)]
    found += _unlabelled(tracks, end_s)
    chosen: list[Stretch] = []
    for stretch in sorted(found, key=lambda stretch: stretch.wrong_s, reverse=True):
        if all(stretch.end_s <= other.start_s or other.end_s <= stretch.start_s for other in chosen):
            chosen.append(stretch)
        if len(chosen) == _MOST_STRETCHES:
            break
    return chosen


def mean_doubts(estimates: Sequence[TimedEstimate], edges: np.ndarray) -> np.ndarray:
    """Between each two edges, return the mean probability that the least sure of the tracks is wrong."""
    if not estimates:
        return np.zeros(max(len(edges) - 1, 0))
    starts, ends, _ = estimates[0]  # All bundles see the same frames.
    doubts = np.max([timed.estimate.doubts for timed in estimates], axis=0)
    wrong_s = np.append(0, np.cumsum(doubts * (ends - starts)))
    return np.diff(np.interp(edges, np.append(starts, ends[-1]), wrong_s)) / np.diff(edges)


def _doubtful(name: str, timed: TimedEstimate) -> Iterator[Stretch]:
    starts, ends, estimate = timed
    frames = np.flatnonzero(estimate.doubts >= _DOUBTFUL)
    if not len(frames):
        return
    wrong_s = estimate.doubts * (ends - starts)
    breaks = np.flatnonzero(starts[frames[1:]] - ends[frames[:-1]] > _JOINED_S) + 1
    for run in np.split(frames, breaks):
        if ends[run[-1]] - starts[run[0]] < _SHORTEST_DOUBT_S:
            continue
        worst = run[estimate.doubts[run].argmax()]
        reason = f"the {name} could be {estimate.labels[worst]} or {estimate.rivals[worst]}"
        if name == "effective":
            reason = "it could be work or a pause"
        yield Stretch(float(starts[run[0]]), float(ends[run[-1]]), float(wrong_s[run].sum()), reason)


def _unlabelled(tracks: Labels, end_s: float) -> Iterator[Stretch]:
    segments = [Segment(s.start_s, s.end_s, "labelled") for track in tracks.values() for s in track]
    labelled: Track[str] = flatten(segments)[0]
    gap_starts = [0.0, *(segment.end_s for segment in labelled)]
    gap_ends = [*(segment.start_s for segment in labelled), end_s]
    for start_s, gap_end_s in zip(gap_starts, gap_ends, strict=True):
        if gap_end_s - start_s >= _SHORTEST_GAP_S:
            yield Stretch(start_s, gap_end_s, gap_end_s - start_s, "the model gave no label")
