"""Labels over time: segments as files give them, and tracks with no overlaps."""

import math
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from surgwf_ros.data.labels.files import MAX_SEGMENTS, check_limit
from surgwf_ros.errors import InputError

UNLABELLED = "?"  # A segment with this label hides whatever it overlaps.
TOUCHING_S = 1e-4  # Times this close differ only by rounding.
_ENDS, _STARTS = -1, 1  # What an edge adds to the count of open segments.
_MOST_OVERLAPS_DESCRIBED = 1000

LabelT = TypeVar("LabelT")  # A class's name, a confidence, a box or a set of names.
PresenceKind = Literal["instrument", "triplet"]


@dataclass(frozen=True)
class Hints:
    """What is known of a label file from outside it."""

    fps: float | None = None
    recording: str = ""  # Its file's name. With `case_id`, it picks one case from a file of several.
    case_id: str = ""
    later_parts: tuple[str, ...] = ()  # The names of the recording's other files.
    keep_frames: bool = False  # With no fps, let a frame count as a second. Otherwise refuse.

    def frame_rate(self, path: Path) -> float:
        if not self.fps and not self.keep_frames:
            raise InputError(f"{path} counts frames, so give fps")
        return self.fps or 1.0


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
        if last and last.label == label and abs(start_s - last.end_s) < TOUCHING_S:
            self.segments[-1] = Segment(last.start_s, end_s, label, last.where)
        else:
            self.segments.append(Segment(start_s, end_s, label, where))

    def at(self, times: np.ndarray, *, missing: object = "") -> np.ndarray:
        """Return the label at each time, or `missing` where there is none."""
        # The extra last item answers for index -1, which stands for no segment.
        labels = np.array([*(segment.label for segment in self), missing], dtype=object)
        ends = np.array([*(segment.end_s for segment in self), -np.inf])
        starts = [segment.start_s for segment in self]
        nudged = times + TOUCHING_S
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


class Reading(NamedTuple):
    """How a file was understood."""

    layout: str  # The tool or data set whose layout it has, or "table".
    shape: str
    unit: str


class FrameRange(NamedTuple):
    """The lowest and highest frame number in a file that does not say whether it counts from 0 or 1."""

    first: int
    last: int


@dataclass
class RawLabels:
    """One file's text, by column: a level, `label` where the level is not named, `blocking`, `box` and so on."""

    columns: dict[str, list[Segment[str]]] = field(default_factory=lambda: defaultdict(list))
    presence: dict[PresenceKind, RawPresence] = field(default_factory=dict)
    frame_s: float = 0.0  # Overlaps up to this come from counting an end frame twice.
    sampled: bool = False  # Only some frames are listed, so a gap between activities is no pause.
    unit_hint: str = ""  # How else the times could be meant, for the error if they prove far too large.
    path: Path = Path()
    reading: Reading = Reading("", "", "")  # noqa: RUF009  It is immutable.
    problems: list[str] = field(default_factory=list)  # What looks wrong, though it could be read.
    frames: FrameRange | None = None
    in_frames: bool = False  # No rate was known, so its times are frame numbers.
    # Where its unit was only inferred: by how much another likely one would stretch its times, and the fix.
    rival_unit: tuple[float, str] | None = None
    draft: str = ""  # If a model made it and nobody has reviewed it: that, and how to mark it as reviewed.
    to_check: list[str] = field(default_factory=list)  # A draft's stretches that are most worth checking.

    @property
    def end_s(self) -> float:
        """The last time that it mentions."""
        segments = (segment for column in self._segment_lists() for segment in column)
        return max((s.end_s if s.end_s < math.inf else s.start_s for s in segments), default=0.0)

    def _segment_lists(self) -> list[list[Segment[Any]]]:
        return [*self.columns.values(), *(part.segments for part in self.presence.values())]

    def check_room(self, more: int) -> None:
        """Refuse before `more` segments are added, if they would pass the limit."""
        check_limit(self.path, more + sum(map(len, self._segment_lists())), MAX_SEGMENTS, "segments")

    def retimed(self, to_seconds: Callable[[float], float]) -> "RawLabels":
        def moved(segments: list[Segment[LabelT]]) -> list[Segment[LabelT]]:
            return [s._replace(start_s=to_seconds(s.start_s), end_s=to_seconds(s.end_s)) for s in segments]

        columns = {name: moved(segments) for name, segments in self.columns.items()}
        presence = {
            kind: part._replace(segments=moved(part.segments)) for kind, part in self.presence.items()
        }
        return replace(self, columns=columns, presence=presence)


def flatten(segments: list[Segment[LabelT]], frame_s: float = 0.0) -> tuple[Track[LabelT], list[str]]:
    """Leave out the stretches in which segments disagree, and describe each."""
    ordered = _trim_shared_frames(segments, frame_s)
    if any(first.end_s > second.start_s + TOUCHING_S / 2 for first, second in pairwise(ordered)):
        return _flatten_overlapping(ordered)
    track = Track[LabelT]()
    for segment in ordered:
        if segment.label != UNLABELLED:
            track.add(*segment)
    return track, []


def _flatten_overlapping(segments: list[Segment[LabelT]]) -> tuple[Track[LabelT], list[str]]:
    track = Track[LabelT]()
    problems: list[str] = []
    open_counts: Counter[object] = Counter()  # By label.
    latest: OrderedDict[object, Segment[LabelT]] = OrderedDict()  # An open label's last segment to start.
    since_s = 0.0
    for time_s, change, index in _edges(segments):
        if time_s > since_s + TOUCHING_S / 2 and latest and UNLABELLED not in latest:
            first, *others = islice(latest.values(), 2)
            if not others:
                track.add(since_s, time_s, first.label, first.where)
            elif len(problems) < _MOST_OVERLAPS_DESCRIBED:
                problems.append(
                    f"{others[0].where}: {others[0].label!r} overlaps {first.label!r} ({first.where}) "
                    f"from {since_s:g} to {time_s:g} s; that stretch is ignored"
                )
        label = segments[index].label
        open_counts[label] += change
        if change == _STARTS:
            latest[label] = segments[index]
        elif not open_counts[label]:
            del latest[label]
        since_s = time_s
    return track, problems


def _trim_shared_frames(segments: list[Segment[LabelT]], frame_s: float) -> list[Segment[LabelT]]:
    """Sort the segments. Give a frame that ends one and starts the next to the later one."""
    ordered = sorted(segments, key=lambda segment: segment.start_s)
    for index, (first, second) in enumerate(pairwise(ordered)):
        overlap_s = first.end_s - second.start_s
        if first.start_s < second.start_s and 0 < overlap_s <= frame_s + TOUCHING_S:
            ordered[index] = first._replace(end_s=second.start_s)
    return ordered


def _edges(segments: list[Segment[LabelT]]) -> list[tuple[float, int, int]]:
    """List every start and end in order of time, ends first, each with its segment's position."""
    edges = []
    for index, segment in enumerate(segments):
        if segment.end_s > segment.start_s:
            edges.append((segment.start_s, _STARTS, index))
            edges.append((segment.end_s, _ENDS, index))
    return sorted(edges)
