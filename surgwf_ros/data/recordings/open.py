"""Open a recording of any kind."""

from pathlib import Path

from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.folder import Folder
from surgwf_ros.errors import InputError

_BAG_SUFFIXES = (".bag", ".mcap", ".db3")


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return any(file.suffix in (*_BAG_SUFFIXES, ".zstd") for file in path.iterdir())
    return path.suffix in _BAG_SUFFIXES


def open_recording(path: Path, *, topic: str | None = None, fps: float | None = None) -> Recording:
    """Open a bag, a video or a frame folder. `fps` applies to a folder's file names only."""
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty")
    if is_bag(path):
        from surgwf_ros.data.recordings.bag import BagRecording

        return BagRecording(path, topic)
    if path.is_dir():
        return Folder(path, (lambda number: number / fps) if fps else None)
    from surgwf_ros.data.recordings.video import Video

    return Video(path)
