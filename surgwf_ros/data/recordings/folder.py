"""A folder of pictures whose names hold their frame numbers."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from surgwf_ros.data.recordings.base import Frame, Recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError, decode_file

_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}


def frame_number(name: str) -> float | None:
    """Return the last number in a file's name."""
    numbers = re.findall(r"\d+(?:\.\d+)?", Path(name).stem)
    return float(numbers[-1]) if numbers else None


def numbered_pictures(folder: Path) -> dict[float, str]:
    """Return the pictures' names by frame number, in order."""
    found: dict[float, str] = {}
    for path in folder.iterdir():
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith("."):
            number = frame_number(path.name)
            if number is None:
                raise InputError(f"{path}: the name holds no frame number")
            if number in found:
                raise InputError(f"{folder}: {found[number]} and {path.name} have the same frame number")
            found[number] = path.name
    if not found:
        raise InputError(f"{folder} holds neither pictures nor a bag")
    return dict(sorted(found.items()))


class Folder(Recording):
    def __init__(self, path: Path, to_seconds: Callable[[float], float] | None) -> None:
        numbered = numbered_pictures(path)
        if to_seconds is None:
            raise InputError(
                f"{path}: give fps, which turns the frame numbers in its file names into seconds"
            )
        self._names = [(to_seconds(number), name) for number, name in numbered.items()]
        last_two = [time_s for time_s, _ in self._names[-2:]]
        duration_s = 2 * last_two[-1] - last_two[0]  # The last frame lasts as long as the one before it.
        super().__init__(path, duration_s)

    def frames(self) -> Iterator[Frame]:
        for time_s, name in self._names:
            yield Frame(time_s, partial(_load, self.path / name))


def _load(path: Path) -> np.ndarray:
    try:
        return decode_file(path.read_bytes())
    except (FrameError, OSError) as error:
        raise FrameError(f"{path.name}: {error}") from None
