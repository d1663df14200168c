"""Labels over time: segments as files give them, and tracks with no overlaps."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from surgwf_ros.errors import InputError

UNLABELLED = "?"  # A segment with this label hides whatever it overlaps.
_TOUCHING_S = 1e-4  # Times this close differ only by rounding.
_ENDS, _STARTS = -1, 1  # What an edge adds to the count of open segments.

LabelT = TypeVar("LabelT")  # A class's name, a confidence, a box or a set of names.
PresenceKind = Literal["instrument", "triplet"]


class NeedsFps(InputError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} counts frames, so give fps")


class Segment(NamedTuple, Generic[LabelT]):
    start_s: float
    end_s: float
    label: LabelT
    where: str = ""  # The file and row, for messages.


@dataclass
class Track(Generic[LabelT]):
    """Segments in order, with gaps where nothing is labelled."""

    segments: list[Segment[LabelT]] = field(default_factory=list)

    def __iter__(self) -> Iterator[Segment[LabelT]]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def add(self, start_s: float, end_s: float, label: LabelT, where: str = "") -> None:
        """Append a segment, joining it to the last if it continues it. An empty name adds nothing."""
        if label == "" or end_s <= start_s:
            return
        last = self.segments[-1] if self.segments else None
        if last and last.label == label and abs(start_s - last.end_s) < _TOUCHING_S:
            self.segments[-1] = Segment(last.start_s, end_s, label, last.where)
        else:
            self.segments.append(Segment(start_s, end_s, label, where))

    def at(self, times: np.ndarray, *, missing: object = "") -> np.ndarray:
        """Return the label at each time, or `missing` where there is none."""
        # The extra last item answers for index -1, which stands for no segment.
        labels = np.array([*(segment.label for segment in self), missing], dtype=object)
        ends = np.array([*(segment.end_s for segment in self), -np.inf])
        starts = [segment.start_s for segment in self]
        nudged = times + _TOUCHING_S
        latest_started = np.searchsorted(starts, nudged, side="right") - 1
        return labels[np.where(nudged < ends[latest_started], latest_started, -1)]

    def map(self, rename: Callable[[Segment[LabelT]], str]) -> "Track[str]":
        track = Track[str]()
        for segment in self:
            track.add(segment.start_s, segment.end_s, rename(segment), segment.where)
        return track


class RawPresence(NamedTuple):
    """One file's classes of one kind, and the set of them that is present in each stretch."""

    names: tuple[str, ...]
    segments: list[Segment[frozenset[str]]]
    source: str


@dataclass
class RawLabels:
    """One file's text, by column: a level, `label` where the level is not named, `blocking`, `box` and so on."""

    columns: dict[str, list[Segment[str]]] = field(default_factory=lambda: defaultdict(list))
    presence: dict[PresenceKind, RawPresence] = field(default_factory=dict)
    frame_s: float = 0.0  # Overlaps up to this come from counting an end frame twice.
    sampled: bool = False  # Only some frames are listed, so a gap between activities is no pause.
    unit_hint: str = ""  # How else the times could be meant, for the error if they prove far too large.

    def retimed(self, to_seconds: Callable[[float], float]) -> "RawLabels":
        columns = {
            name: [
                segment._replace(start_s=to_seconds(segment.start_s), end_s=to_seconds(segment.end_s))
                for segment in segments
            ]
            for name, segments in self.columns.items()
        }
        return replace(self, columns=columns, frame_s=0.0)


def flatten(segments: list[Segment[LabelT]], frame_s: float = 0.0) -> tuple[Track[LabelT], list[str]]:
    """Leave out the stretches in which segments disagree, and describe each."""
    track = Track[LabelT]()
    problems = []
    open_segments: Counter[Segment[LabelT]] = Counter()
    since_s = 0.0
    for time_s, change, segment in _edges(_trim_shared_frames(segments, frame_s)):
        by_label = {candidate.label: candidate for candidate in open_segments}
        if time_s > since_s + _TOUCHING_S / 2 and by_label and UNLABELLED not in by_label:
            first, *others = by_label.values()
            if others:
                problems.append(
                    f"{others[0].where}: {others[0].label!r} overlaps {first.label!r} ({first.where}) "
                    f"from {since_s:g} to {time_s:g} s; that stretch is ignored"
                )
            else:
                track.add(since_s, time_s, first.label, first.where)
        open_segments[segment] += change
        if not open_segments[segment]:
            del open_segments[segment]
        since_s = time_s
    return track, problems


def _trim_shared_frames(segments: list[Segment[LabelT]], frame_s: float) -> list[Segment[LabelT]]:
    """Sort the segments. Give a frame that ends one and starts the next to the later one."""
    ordered = sorted(segments, key=lambda segment: segment.start_s)
    for index, (first, second) in enumerate(pairwise(ordered)):
        overlap_s = first.end_s - second.start_s
        if first.start_s < second.start_s and 0 < overlap_s <= frame_s + _TOUCHING_S:
            ordered[index] = first._replace(end_s=second.start_s)
    return ordered


def _edges(segments: list[Segment[LabelT]]) -> list[tuple[float, int, Segment[LabelT]]]:
    """List every start and end in order of time, ends first."""
    edges = []
    for segment in segments:
        if segment.end_s > segment.start_s:
            edges.append((segment.start_s, _STARTS, segment))
            edges.append((segment.end_s, _ENDS, segment))

    def order(edge: tuple[float, int, Segment[LabelT]]) -> tuple[float, int, float, float, str, str]:
        time_s, change, segment = edge
        return time_s, change, segment.start_s, segment.end_s, str(segment.label), segment.where

    return sorted(edges, key=order)
