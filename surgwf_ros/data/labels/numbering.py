"""Decide whether a case's frame numbers count from 0 or from 1, and move their times to match."""

from collections.abc import Sequence
from typing import NamedTuple

from surgwf_ros.data.labels.tracks import TOUCHING_S, FrameRange, RawLabels
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.folder import PICTURE_SUFFIXES, Folder, files_in, numbered_pictures
from surgwf_ros.data.recordings.names import clock_times


class Pictures(NamedTuple):
    """The numbers in a frame folder's names, and the time of its first picture."""

    numbers: FrameRange
    first_s: float


def numbered_folder(recording: Recording) -> Pictures | None:
    """Describe the recording, if it is a folder whose pictures are named by frame number."""
    if not isinstance(recording, Folder):
        return None
    if clock_times([path.stem for path in files_in(recording.path, PICTURE_SUFFIXES)]):
        return None
    numbers = list(numbered_pictures(recording.path))
    return Pictures(FrameRange(int(numbers[0]), int(numbers[-1])), next(recording.frames()).time_s)


def align_frames(
    files: Sequence[RawLabels], *, first_frame: int | None = None, pictures: Pictures | None = None
) -> list[RawLabels]:
    """Return the files with their frames at the right times. `first_frame` overrides what they show."""
    ranges = [raw.frames for raw in files if raw.frames]
    aligned = []
    for raw in files:
        if raw.frames is None:
            aligned.append(raw)
        elif pictures:
            aligned.append(_onto_pictures(raw, raw.frames, pictures, first_frame))
        else:
            counts_from_one = _counts_from_one(raw.frames, ranges) if first_frame is None else first_frame
            aligned.append(_shifted(raw, -raw.frame_s, "from 1") if counts_from_one else raw)
    return aligned


def _counts_from_one(own: FrameRange, ranges: list[FrameRange]) -> bool:
    if own.first == 1:  # Unless another file has the same frames and frame 0 too.
        return FrameRange(0, own.last) not in ranges
    return min(other.first for other in ranges) == 1


def _onto_pictures(raw: RawLabels, own: FrameRange, pictures: Pictures, first_frame: int | None) -> RawLabels:
    """Give a frame the time of the picture with its number, unless all the labels' numbers are one off."""
    first, last = pictures.numbers
    ahead = own.first - first
    if first_frame is not None:
        ahead = first_frame - first if first in (0, 1) else 0
    elif {own.first, first} != {0, 1} or own.last - last != ahead:
        ahead = 0
    shift_s = pictures.first_s - (first + ahead) * raw.frame_s
    return _shifted(raw, shift_s, f"from {first + ahead}") if abs(shift_s) > TOUCHING_S else raw


def _shifted(raw: RawLabels, shift_s: float, note: str) -> RawLabels:
    shifted = raw.retimed(lambda time_s: max(time_s + shift_s, 0.0))
    shifted.reading = raw.reading._replace(unit=f"{raw.reading.unit}, {note}")
    return shifted
