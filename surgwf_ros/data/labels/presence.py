"""Labels of which several may hold at once: the instruments and the triplets in view."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surgwf_ros.data.labels.tracks import PresenceKind, RawLabels, RawPresence, Track, flatten
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold


class PresenceFrames(NamedTuple):
    present: np.ndarray  # (frames, classes), bool. A frame that is not labelled is all False.
    labelled: np.ndarray  # (frames,), bool.


@dataclass(frozen=True)
class Presence:
    """Which classes are present over time. An empty set means none, and a gap means not labelled."""

    names: tuple[str, ...]  # In the label file's order.
    track: Track[frozenset[str]]
    source: str  # The file, for messages.

    def at(self, times: np.ndarray, names: Sequence[str] | None = None) -> PresenceFrames:
        """Look the times up. `names` orders the columns, so that all cases can share one order."""
        column_of = {fold(name): column for column, name in enumerate(names or self.names)}
        if differing := sorted(column_of.keys() ^ set(map(fold, self.names))):
            raise InputError(f"{self.source} and the other labels differ in the class {differing[0]!r}")
        sets = self.track.at(times, missing=None)
        present = np.zeros((len(sets), len(column_of)), bool)
        for row, found in zip(present, sets, strict=True):
            row[[column_of[fold(name)] for name in found or ()]] = True
        return PresenceFrames(present, np.array([found is not None for found in sets], bool))


def join_presence(files: Iterable[RawLabels]) -> tuple[dict[PresenceKind, Presence], list[str]]:
    """Join the files of each kind, and describe the stretches in which they disagree."""
    by_kind: dict[PresenceKind, list[RawPresence]] = defaultdict(list)
    for raw in files:
        for kind, part in raw.presence.items():
            by_kind[kind].append(part)
    joined = {}
    problems = []
    for kind, (first, *others) in by_kind.items():
        for other in others:
            if set(other.names) != set(first.names):
                raise InputError(f"{first.source} and {other.source} list different {kind}s; give only one")
        track, overlaps = flatten([segment for part in (first, *others) for segment in part.segments])
        joined[kind] = Presence(first.names, track, first.source)
        problems += overlaps
    return joined, problems
