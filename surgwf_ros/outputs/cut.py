"""Cut a recording down to its effective frames, with chapters, for teaching."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Segment, Track
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.palette import Palette
from surgwf_ros.frames.usability import judge
from surgwf_ros.frames.view import find_view
from surgwf_ros.outputs.files import partial_path
from surgwf_ros.outputs.hindsight import bridged

if TYPE_CHECKING:
    from av.container.core import Chapter

BRIDGED_S = 10.0
_TITLE = "Effective frames, model-labelled with hindsight"
_FPS = 30  # The cut is for watching, so it has more frames than the pipeline saw.
_ROUNDING_S = 1e-3  # The timeline's times are rounded to this, and the recording's are not.


def bridged_activities(labels: Labels) -> Track[str]:
    """Join runs of one activity across pauses under 10 s, as the RLLS paper's labels do."""
    return bridged(labels.get("activity", Track()), BRIDGED_S)


def write_cut(recording: Recording, labels: Labels, path: Path, palettes: Sequence[Palette]) -> bool:
    """Write the cut from hindsight's labels, with a chapter for each task. Return False if it would be empty."""
    clips = bridged_activities(labels).segments
    if not clips:
        return False
    # Where each clip starts in the cut, and then where the last one ends.
    offsets = np.cumsum([0.0, *(clip.end_s - clip.start_s for clip in clips)]).tolist()
    shown = [palette for palette in palettes if palette.is_usual]
    with VideoWriter(partial_path(path), _FPS) as video:
        video.container.metadata["title"] = _TITLE
        video.container.set_chapters(_chapters(labels, clips, offsets))
        for index, time_s, rgb in _frames_in(clips, recording):
            # The pipeline saw only some of these frames, and a bridged pause may look outside the body.
            if judge(find_view(rgb).thumbnail, shown).usable:
                video.write(rgb, offsets[index] + max(0.0, time_s - clips[index].start_s))
    partial_path(path).replace(path)
    return True


def _chapters(labels: Labels, clips: list[Segment[str]], offsets: list[float]) -> list["Chapter"]:
    titles = labels.get("task") or labels["activity"]
    chapters = Track[str]()
    for index, title in enumerate(titles.at(np.array([clip.start_s for clip in clips]))):
        chapters.add(offsets[index], offsets[index + 1], title)
    return [
        {
            "id": number,
            "start": round(1000 * chapter.start_s),
            "end": round(1000 * chapter.end_s),
            "time_base": Fraction(1, 1000),
            "metadata": {"title": chapter.label},
        }
        for number, chapter in enumerate(chapters, start=1)
    ]


def _frames_in(clips: list[Segment[str]], recording: Recording) -> Iterator[tuple[int, float, np.ndarray]]:
    """Yield the clip's index, the time and the picture of each decodable frame that lies in a clip."""
    index = 0
    for time_s, rgb in recording.pictures(_FPS):
        while index < len(clips) and time_s >= clips[index].end_s - _ROUNDING_S:
            index += 1
        if index == len(clips):
            return
        if time_s >= clips[index].start_s - _ROUNDING_S and not isinstance(rgb, FrameError):
            yield index, time_s, rgb
