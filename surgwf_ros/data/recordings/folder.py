"""A folder of pictures whose names hold their frame numbers or their times."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from surgwf_ros.data.recordings.base import Frame, Recording
from surgwf_ros.data.recordings.names import all_numbers, clock_times, frame_numbers
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError, decode_file

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
_FASTEST_CAMERA_HZ = 1000  # A higher `fps` is the rate of a clock, whose zero is not the recording's start.


def frame_number(name: str) -> float | None:
    """Return the frame number in one file's name."""
    stem = Path(name).stem
    return float(frame_numbers([stem])[0]) if re.search(r"\d", stem) else None


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """List a folder's files of some kinds, without the hidden ones that macOS leaves beside them."""
    return [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]


def numbered_pictures(folder: Path) -> dict[float, str]:
    """Return the pictures' names by frame number, in order."""
    pictures = _pictures(folder)
    return _by_number(pictures, frame_numbers([path.stem for path in pictures]))


def _pictures(folder: Path) -> list[Path]:
    pictures = files_in(folder, PICTURE_SUFFIXES)
    if not pictures:
        raise InputError(f"{folder} holds no pictures, videos or bag")
    for path in pictures:
        if not re.search(r"\d", path.stem):
            raise InputError(f"{path}: the name holds no frame number")
    return pictures


def _by_number(pictures: list[Path], numbers: Sequence[Decimal]) -> dict[float, str]:
    found: dict[float, str] = {}
    for path, number in zip(pictures, map(float, numbers), strict=True):
        if number in found:
            raise InputError(f"{path.parent}: {found[number]} and {path.name} have the same frame number")
        found[number] = path.name
    return dict(sorted(found.items()))


def _check_order(folder: Path, names: list[str]) -> None:
    """Refuse names such as 12_900 and 13_100, whose last number alone does not count the frames."""
    alike = len({re.sub(r"\d+", "", Path(name).stem) for name in names}) == 1
    for earlier, later in pairwise(names if alike else ()):
        if all_numbers(Path(earlier).stem)[:-1] > all_numbers(Path(later).stem)[:-1]:
            raise InputError(
                f"{folder}: the last numbers of {later} and {earlier} are in another order than the rest "
                "of their names; name each frame by one number"
            )


class Folder(Recording):
    def __init__(
        self, path: Path, to_seconds: Callable[[float], float], numbered: dict[float, str] | None = None
    ) -> None:
        numbered = numbered or numbered_pictures(path)
        self._names = [(to_seconds(number), name) for number, name in numbered.items()]
        last_two = [time_s for time_s, _ in self._names[-2:]]
        duration_s = 2 * last_two[-1] - last_two[0]  # The last frame lasts as long as the one before it.
        super().__init__(path, duration_s)

    @classmethod
    def at_rate(cls, path: Path, fps: float | None) -> Self:
        """Time frame numbers by `fps`. Clock readings need none, and count from the first."""
        pictures = _pictures(path)
        stems = [picture.stem for picture in pictures]
        if times := clock_times(stems):
            first = min(times)
            return cls(path, float, _by_number(pictures, [time - first for time in times]))
        if not fps:
            raise InputError(
                f"{path}: give fps, which turns the frame numbers in its file names into seconds"
            )
        numbered = _by_number(pictures, frame_numbers(stems))
        _check_order(path, list(numbered.values()))
        zero = min(numbered) if fps > _FASTEST_CAMERA_HZ else 0
        return cls(path, lambda number: (number - zero) / fps, numbered)

    def frames(self) -> Iterator[Frame]:
        for time_s, name in self._names:
            yield Frame(time_s, partial(_load, self.path / name))


def _load(path: Path) -> np.ndarray:
    try:
        return decode_file(path.read_bytes())
    except (FrameError, OSError) as error:
        raise FrameError(f"{path.name}: {error}") from None
