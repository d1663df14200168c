"""One operation in several video files."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from surgwf_ros.data.recordings.base import TIME_DECIMALS, Due, Frame, Recording


class Joined(Recording):
    """Each part starts where the one before it ends."""

    def __init__(self, path: Path, parts: Sequence[Recording]) -> None:
        super().__init__(path, sum(part.rough_duration_s for part in parts))
        self._parts = parts

    def _measure_duration_s(self) -> float:
        return sum(part.duration_s for part in self._parts)

    def frames(self) -> Iterator[Frame]:
        return self.due_frames(lambda _: True)

    def due_frames(self, due: Due) -> Iterator[Frame]:
        start_s = 0.0
        for part in self._parts:
            for frame in part.due_frames(partial(_due_in_part, due, start_s)):
                yield frame._replace(time_s=round(start_s + frame.time_s, TIME_DECIMALS))
            start_s += part.duration_s
            for problem in part.problems:  # The part has logged them.
                if (named := f"{part.path.name}: {problem}") not in self.problems:
                    self.problems.append(named)


def _due_in_part(due: Due, start_s: float, time_s: float) -> bool:
    return due(start_s + time_s)
