"""Open a recording of any kind."""

import logging
from collections.abc import Sequence
from pathlib import Path

from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.folder import PICTURE_SUFFIXES, Folder, files_in
from surgwf_ros.data.recordings.joined import Joined
from surgwf_ros.data.recordings.names import BAG_SUFFIXES, parts_in_order
from surgwf_ros.errors import InputError

log = logging.getLogger(__name__)
# Only these are looked for in a folder. A file that is named directly may have any suffix.
_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".mxf"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".vob", ".h264", ".h265", ".264", ".265", ".hevc"),
}


def is_bag(path: Path) -> bool:
    return bool(files_in(path, BAG_SUFFIXES)) if path.is_dir() else path.suffix.lower() in BAG_SUFFIXES


def open_recording(
    path: Path | Sequence[Path], *, topic: str | None = None, fps: float | None = None
) -> Recording:
    """Open a bag, a video or a frame folder, or one operation's bags or videos in the order given.

    A folder of videos is one operation too. `fps` applies only where frames have no times of their own.
    """
    paths = [_checked(part) for part in ([path] if isinstance(path, Path) else path)]
    if not paths:
        raise InputError("a recording needs at least one file")
    if len({part.resolve() for part in paths}) < len(paths):
        raise InputError(f"{paths[0]}: one of the recording's parts is listed twice")
    if all(map(is_bag, paths)):
        from surgwf_ros.data.recordings.topic import BagRecording

        return BagRecording(paths, topic)
    if len(paths) == 1 and paths[0].is_dir():
        return _open_folder(paths[0], fps)
    if other := next((part for part in paths if part.is_dir() or is_bag(part)), None):
        raise InputError(f"{other}: the parts of one recording must be all video files or all bags")
    videos = _open_videos(paths, fps)
    return Joined(paths[0], videos) if len(videos) > 1 else videos[0]


def _checked(path: Path) -> Path:
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty")
    return path


def _open_videos(paths: Sequence[Path], fps: float | None) -> list[Recording]:
    from surgwf_ros.data.recordings.video import Video

    return [Video(_checked(path), fps) for path in paths]


def _open_folder(folder: Path, fps: float | None) -> Recording:
    videos = files_in(folder, _VIDEO_SUFFIXES)
    # Recorders save snapshots beside their videos, and people leave a video among the frames cut from it.
    holds_its_frames = len(videos) == 1 and fps and files_in(folder, PICTURE_SUFFIXES)
    if not videos or holds_its_frames:
        return Folder.at_rate(folder, fps)
    parts, problems = parts_in_order(folder, videos)
    log.info("%s: reading %s as one operation", folder, ", ".join(part.name for part in parts))
    recording = Joined(folder, _open_videos(parts, fps))
    for problem in problems:
        recording.report(problem)
    return recording
