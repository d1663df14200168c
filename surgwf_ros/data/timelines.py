"""Whole operations as runs of one level's classes, which the forecast learns from and is scored on."""

from surgwf_ros.data.labels.tracks import Track


def without_gaps(track: Track[str]) -> Track[str]:
    """Let each label stand until the next begins, as the monitor holds a step through a pause."""
    visits = Track[str]()
    ends_s = [segment.start_s for segment in track.segments[1:]] + [
        segment.end_s for segment in track.segments[-1:]
    ]
    for segment, end_s in zip(track, ends_s, strict=True):
        visits.add(segment.start_s, end_s, segment.label)
    return visits
