"""Where a draft is likeliest to be wrong."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Segment, Track, flatten
from surgwf_ros.inference.hindsight import Estimate
from surgwf_ros.outputs.wording import clock_time

_BLOCK_S = 30.0  # One frame's doubt is mostly noise, and this much video is one viewing.
_LEAST_DOUBT = 0.02  # In a block, it is about half a second of frames that contradict the draft.
_MOST_BLOCKS = 10  # Five minutes of video.
_SHORTEST_GAP_S = 10.0  # Shorter gaps are mostly a wiped lens, and are quick to fill in passing.
_MOST_STRETCHES = 10


class TimedEstimate(NamedTuple):
    """One track's frames: the time that each stands for, and what hindsight makes of it."""

    starts: np.ndarray
    ends: np.ndarray
    estimate: Estimate


class Stretch(NamedTuple):
    start_s: float
    end_s: float
    doubted_s: float  # Its length, weighted by doubt. Time with no label counts in full.
    reason: str

    def __str__(self) -> str:
        return f"{clock_time(self.start_s)} to {clock_time(self.end_s)}: {self.reason}"


def stretches_to_check(estimates: dict[str, TimedEstimate], tracks: Labels, end_s: float) -> list[Stretch]:
    """List the most doubted blocks of time and the gaps in the labels, the weightiest first."""
    found = [*_joined(_doubted_blocks(estimates, end_s)), *_unlabelled(tracks, end_s)]
    return sorted(found, key=lambda stretch: stretch.doubted_s, reverse=True)[:_MOST_STRETCHES]


def mean_doubts(estimates: Sequence[TimedEstimate], edges: np.ndarray) -> np.ndarray:
    """Between each two edges, return the mean doubt of whichever track is least sure of a frame."""
    if not estimates:
        return np.zeros(max(len(edges) - 1, 0))
    starts, ends, _ = estimates[0]  # All bundles see the same frames.
    doubts = np.max([timed.estimate.doubts for timed in estimates], axis=0)
    doubted_s = np.append(0, np.cumsum(doubts * (ends - starts)))
    return np.diff(np.interp(edges, np.append(starts, ends[-1]), doubted_s)) / np.diff(edges)


def _doubted_blocks(estimates: dict[str, TimedEstimate], end_s: float) -> list[Stretch]:
    """Return the most doubted blocks in order of time, each with the reason from its most doubted track."""
    blocks: dict[int, Stretch] = {}
    for name, (starts, ends, estimate) in estimates.items():
        doubted_s = estimate.doubts * (ends - starts)
        numbers = (starts // _BLOCK_S).astype(int)
        totals_s = np.bincount(numbers, doubted_s)
        for number in np.argsort(-totals_s)[:_MOST_BLOCKS].tolist():
            total_s = float(totals_s[number])
            if total_s > (blocks[number].doubted_s if number in blocks else _LEAST_DOUBT * _BLOCK_S):
                reason = _reason(name, estimate, np.where(numbers == number, doubted_s, 0))
                start_s = number * _BLOCK_S
                blocks[number] = Stretch(start_s, min(start_s + _BLOCK_S, end_s), total_s, reason)
    return sorted(nlargest(_MOST_BLOCKS, blocks.values(), key=lambda block: block.doubted_s))


def _reason(name: str, estimate: Estimate, weights: np.ndarray) -> str:
    if name == "effective":
        return "work and pauses could be mixed up"
    pairs: dict[tuple[str, str], float] = defaultdict(float)
    for frame in np.flatnonzero(weights):
        pairs[estimate.labels[frame], estimate.rivals[frame]] += weights[frame]
    label, rival = max(pairs, key=pairs.__getitem__)
    return f"the {name} {label} could be {rival}"


def _joined(blocks: list[Stretch]) -> list[Stretch]:
    joined: list[Stretch] = []
    for block in blocks:
        if joined and joined[-1].end_s == block.start_s and joined[-1].reason == block.reason:
            last = joined.pop()
            joined.append(last._replace(end_s=block.end_s, doubted_s=last.doubted_s + block.doubted_s))
        else:
            joined.append(block)
    return joined


def _unlabelled(tracks: Labels, end_s: float) -> Iterator[Stretch]:
    segments = [Segment(s.start_s, s.end_s, "labelled") for track in tracks.values() for s in track]
    labelled: Track[str] = flatten(segments)[0]
    gap_starts = [0.0, *(segment.end_s for segment in labelled)]
    gap_ends = [*(segment.start_s for segment in labelled), end_s]
    for start_s, gap_end_s in zip(gap_starts, gap_ends, strict=True):
        if gap_end_s - start_s >= _SHORTEST_GAP_S:
            yield Stretch(start_s, gap_end_s, gap_end_s - start_s, "the model gave no label")
