"""Whole operations as runs of one level's classes, which the forecast learns from and is scored on."""

import logging
from collections.abc import Sequence
from itertools import pairwise

from surgwf_ros.data.dataset import Dataset
from surgwf_ros.data.labels.resolve import LONGEST_PAUSE_S
from surgwf_ros.data.labels.tracks import Track

log = logging.getLogger(__name__)
_LEAST_LABELLED_SHARE = 0.5  # A recording often runs on before and after its operation, but not for longer.


def training_timelines(dataset: Dataset, level: str) -> list[Track[str]]:
    """Return the level's labels in each train and val case, recorded or not, that is labelled throughout."""
    if dataset.unrecorded:
        log.info("%d cases have no recording, so they add only to the forecast", len(dataset.unrecorded))
    found = [
        (case.id, case.labels.get(level), case.open().duration_s) for case in dataset.split("train", "val")
    ]
    found += [(case.id, case.labels.get(level), 0.0) for case in dataset.unrecorded]
    timelines = []
    for case_id, track, duration_s in found:
        if track and is_whole(track, duration_s):
            timelines.append(track)
        else:
            log.warning("case %s is left out of the forecast: less than half of it has a %s", case_id, level)
    return timelines


def is_whole(track: Track[str], duration_s: float) -> bool:
    """Whether the labels, with their pauses, cover enough of the recording to stand for an operation."""
    span_s = track.segments[-1].end_s - track.segments[0].start_s
    gaps_s = [later.start_s - earlier.end_s for earlier, later in pairwise(track)]
    labelled_s = span_s - sum(gap_s for gap_s in gaps_s if gap_s > LONGEST_PAUSE_S)
    return labelled_s >= _LEAST_LABELLED_SHARE * max(span_s, duration_s)


def without_gaps(track: Track[str]) -> Track[str]:
    """Let each label stand until the next begins, as the monitor holds a step through a pause."""
    visits = Track[str]()
    ends_s = [segment.start_s for segment in track.segments[1:]] + [
        segment.end_s for segment in track.segments[-1:]
    ]
    for segment, end_s in zip(track, ends_s, strict=True):
        visits.add(segment.start_s, end_s, segment.label)
    return visits


def visit_table(track: Track[str], names: Sequence[str]) -> list[tuple[int, float]]:
    """List each visit's class, as its position in `names`, and its seconds."""
    return [(names.index(visit.label), visit.end_s - visit.start_s) for visit in without_gaps(track)]
