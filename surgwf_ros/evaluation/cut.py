"""Cut a recording down to its effective frames, with chapters, for teaching."""

from fractions import Fraction
from pathlib import Path

import numpy as np

from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.usability import judge
from surgwf_ros.frames.view import find_view
from surgwf_ros.outputs.files import partial
from surgwf_ros.outputs.timeline import Timeline

BRIDGED_S = 10.0
_FPS = 30


def bridged_activities(timeline: Timeline) -> Track:
    """Join runs of one activity across pauses under 10 s, as the RLLS paper's labels do."""
    bridged = Track()
    for segment in timeline.tracks.get("activity", ()):
        last = bridged.segments[-1] if bridged else None
        joins = last and last.label == segment.label and segment.start_s - last.end_s < BRIDGED_S
        bridged.add(last.end_s if last and joins else segment.start_s, segment.end_s, segment.label)
    return bridged


def write_cut(recording: Recording, timeline: Timeline, path: Path) -> bool:
    """Write the cut, with a chapter for each task. Return False if no frame was effective."""
    kept = bridged_activities(timeline).segments
    if not kept:
        return False
    offsets = np.cumsum([0.0, *(s.end_s - s.start_s for s in kept)]).tolist()
    chapters, titles = Track(), timeline.tracks.get("task") or timeline.tracks["activity"]
    for index, title in enumerate(titles.at(np.array([s.start_s for s in kept]))):
        chapters.add(offsets[index], offsets[index + 1], title)
    with VideoWriter(partial(path), _FPS) as video:
        video.container.set_chapters(
            [
                {
                    "id": n,
                    "start": round(1000 * s.start_s),
                    "end": round(1000 * s.end_s),
                    "time_base": Fraction(1, 1000),
                    "metadata": {"title": s.label},
                }
                for n, s in enumerate(chapters, start=1)
            ]
        )
        index = 0
        for time_s, rgb in recording.pictures(_FPS):
            while index < len(kept) and time_s >= kept[index].end_s - 1e-3:
                index += 1
            if index == len(kept):
                break
            # The pipeline saw only some of these frames, and a bridged pause may look outside the body.
            if (
                time_s >= kept[index].start_s - 1e-3
                and not isinstance(rgb, FrameError)
                and judge(find_view(rgb).thumbnail).usable
            ):
                video.write(rgb, offsets[index] + max(0.0, time_s - kept[index].start_s))
    partial(path).replace(path)
    return True
