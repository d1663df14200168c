"""Labels over time: segments as files give them, and tracks with no overlaps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from surgwf_ros.errors import InputError

UNLABELLED = "?"  # A segment with this label hides whatever it overlaps.
_TOUCHING_S = 1e-4


class NeedsFps(InputError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} counts frames, so give fps")


class Segment(NamedTuple):
    start_s: float
    end_s: float
    label: str
    where: str = ""  # The file and row, for messages.


@dataclass
class Track:
    """Segments in order, with gaps where nothing is labelled."""

    segments: list[Segment] = field(default_factory=list)

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def add(self, start_s: float, end_s: float, label: str, where: str = "") -> None:
        """Append a segment, joining it to the last if it continues it. An empty label adds nothing."""
        if not label or end_s <= start_s:
            return
        last = self.segments[-1] if self.segments else None
        if last and last.label == label and abs(start_s - last.end_s) < _TOUCHING_S:
            self.segments[-1] = Segment(last.start_s, end_s, label, last.where)
        else:
            self.segments.append(Segment(start_s, end_s, label, where))

    def at(self, times: np.ndarray) -> np.ndarray:
        """Return the label at each time, or an empty string."""
        labels = np.array([*(s.label for s in self), ""], dtype=object)
        ends = np.array([*(s.end_s for s in self), -np.inf])
        index = np.searchsorted([s.start_s for s in self], times + _TOUCHING_S, side="right") - 1
        return labels[np.where(times + _TOUCHING_S < ends[index], index, -1)]

    def map(self, rename: Callable[[Segment], str]) -> "Track":
        track = Track()
        for segment in self:
            track.add(segment.start_s, segment.end_s, rename(segment), segment.where)
        return track


@dataclass
class RawLabels:
    """What files say, by column: a level, `label` where the level is not named, `blocking`, `box` and so on."""

    columns: dict[str, list[Segment]] = field(default_factory=lambda: defaultdict(list))
    frame_s: float = 0.0  # Overlaps up to this come from counting an end frame twice.
    sampled: bool = False  # Only some frames are listed, so a gap between activities is no pause.
    unit_doubt: str = ""  # How else the times could be meant.

    def warped(self, to_seconds: Callable[[float], float]) -> "RawLabels":
        columns = {
            name: [s._replace(start_s=to_seconds(s.start_s), end_s=to_seconds(s.end_s)) for s in segments]
            for name, segments in self.columns.items()
        }
        return replace(self, columns=columns, frame_s=0.0)


def flatten(segments: list[Segment], frame_s: float = 0.0) -> tuple[Track, list[str]]:
    """Leave out the stretches in which segments disagree, and describe each."""
    ordered = sorted(segments, key=lambda s: s.start_s)
    for i, (first, second) in enumerate(pairwise(ordered)):
        if first.start_s < second.start_s and 0 < first.end_s - second.start_s <= frame_s + _TOUCHING_S:
            ordered[i] = first._replace(end_s=second.start_s)
    edges = sorted(
        (t, step, s) for s in ordered if s.end_s > s.start_s for t, step in ((s.start_s, 1), (s.end_s, -1))
    )
    track, problems, since_s = Track(), [], 0.0
    open_segments: Counter[Segment] = Counter()
    for time_s, step, segment in edges:
        labels = {s.label: s for s in open_segments}
        if time_s > since_s + _TOUCHING_S / 2 and labels and UNLABELLED not in labels:
            first, *others = labels.values()
            if others:
                problems.append(
                    f"{others[0].where}: {others[0].label!r} overlaps {first.label!r} ({first.where}) "
                    f"from {since_s:g} to {time_s:g} s; that stretch is ignored"
                )
            else:
                track.add(since_s, time_s, first.label, first.where)
        open_segments[segment] += step
        if not open_segments[segment]:
            del open_segments[segment]
        since_s = time_s
    return track, problems
