"""Join a case's label files, and check them against its ontology and its recording."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.formats import read_file
from surgwf_ros.data.labels.numbering import align_frames, numbered_folder
from surgwf_ros.data.labels.presence import Presence, join_presence
from surgwf_ros.data.labels.tracks import (
    Hints,
    PresenceKind,
    RawLabels,
    Reading,
    Segment,
    Track,
    flatten,
)
from surgwf_ros.data.labels.values import CONFIDENCE_COLUMNS, DROPPED, IDLE, Box, Value, parse_label
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import Ontology

log = logging.getLogger(__name__)
# Names by level, plus `effective` (yes or no) and `blocking` (effective or ineffective).
Labels = dict[str, Track[str]]

LONGEST_PAUSE_S = 120.0  # A longer gap between activities is taken as not labelled.
# Typed times are rounded, so labels may run a little past the recording's end.
_OVERRUN_KEPT_S = 1
_OVERRUN_REPORTED_S = 2
_WRONG_UNIT_FACTOR = 4  # Labels this many times as long as the recording are in another unit.
_MOST_WARNINGS = 5
_EXACT_FIT_S = 0.5  # Labels that end this close to the recording's end were made for all of it.


@dataclass(frozen=True)
class Annotations:
    """All that a case's label files say."""

    labels: Labels
    boxes: Track[Box]
    confidences: dict[str, Track[float]]  # By level.
    presence: dict[PresenceKind, Presence]
    readings: dict[Path, Reading]  # How each file was understood.
    problems: list[str]  # What was ignored, and why.
    drafts: list[str]  # What is to be said of each file that is an unreviewed draft.


def read_labels(path: Path, fps: float | None, recording: str = "") -> RawLabels:
    """Read one file by itself."""
    (raw,) = align_frames([read_file(path, Hints(fps, recording))])
    return raw


def read_recording_labels(
    paths: Sequence[Path],
    recording: Recording,
    parts: Sequence[Path],
    *,
    case_id: str = "",
    fps: float | None = None,
    first_frame: int | None = None,
) -> list[RawLabels]:
    """Read the files of the recording made of `parts`, with their frame numbers matched to each other and to it."""
    hints = Hints(fps, recording.path.name, case_id, tuple(part.name for part in parts[1:]))
    files = [read_file(path, hints) for path in paths]
    pictures = numbered_folder(recording) if any(raw.frames for raw in files) else None
    return align_frames(files, first_frame=first_frame, pictures=pictures)


def resolve(
    files: Iterable[RawLabels], ontology: Ontology | None, *, duration_s: float = 0.0, first_label: int = 0
) -> Labels:
    """Give every label its ontology's name. With no ontology, names stay as they are."""
    return resolve_annotations(files, ontology, duration_s=duration_s, first_label=first_label).labels


def resolve_annotations(
    files: Iterable[RawLabels], ontology: Ontology | None, *, duration_s: float = 0.0, first_label: int = 0
) -> Annotations:
    """Do as `resolve`, and keep the boxes and confidences too."""
    files = list(files)
    presence, problems = join_presence(files)
    columns: dict[str, list[Segment[Any]]] = defaultdict(list)  # A column's name decides its values' type.
    for raw in files:
        problems += raw.problems + _check_duration(raw, duration_s)
        for name, segment in _parse_segments(raw, ontology, duration_s, first_label):
            columns[name].append(segment)

    frame_s = max((raw.frame_s for raw in files), default=0.0)
    tracks = {}
    for name, segments in columns.items():
        tracks[name], overlaps = flatten(segments, frame_s)
        problems += overlaps
    _warn(problems)

    if "activity" in tracks and "effective" not in tracks:
        sampled = any(raw.sampled for raw in files)
        tracks["effective"] = _effective(tracks["activity"], columns["activity"], gaps_are_pauses=not sampled)
    boxes = tracks.pop("box", Track())
    confidences = {level: tracks.pop(name) for name, level in CONFIDENCE_COLUMNS.items() if name in tracks}
    labels = {name: _without_idle(track) for name, track in tracks.items()}
    readings = {raw.path: raw.reading for raw in files}
    drafts = [raw.draft for raw in files if raw.draft]
    return Annotations(labels, boxes, confidences, presence, readings, problems, drafts)


def _parse_segments(
    raw: RawLabels, ontology: Ontology | None, duration_s: float, first_label: int
) -> Iterable[tuple[str, Segment[Value]]]:
    """Yield each segment that says something within the recording, after the name of its track."""
    latest_s = duration_s + _OVERRUN_KEPT_S if duration_s else math.inf
    parse = cache(lambda column, text: parse_label(column, text, ontology, first_label))
    for column, segments in raw.columns.items():
        for segment in segments:
            try:
                name, value = parse(column, segment.label)
            except InputError as error:
                raise InputError(f"{segment.where}: {error}") from None
            end_s = min(segment.end_s, latest_s)
            if value != DROPPED and end_s > segment.start_s:
                yield name, Segment(segment.start_s, end_s, value, segment.where)


def check_unit(raw: RawLabels, duration_s: float) -> None:
    """Refuse a file whose unit was only inferred, if the length of what it labels shows another."""
    if not duration_s or not (raw.unit_hint or raw.rival_unit):
        return
    end_s = raw.end_s
    misfit = f"{raw.path}: labels run to {end_s:g} s, but the case lasts {duration_s:g} s"
    if raw.unit_hint and end_s > _WRONG_UNIT_FACTOR * duration_s:
        raise InputError(f"{misfit}: {raw.unit_hint}")
    if raw.rival_unit:
        stretch, fix = raw.rival_unit
        if stretch >= _WRONG_UNIT_FACTOR:  # So far apart, a rough fit tells the two units apart.
            rival_fits = duration_s / 2 < end_s * stretch <= duration_s + _OVERRUN_REPORTED_S
        else:
            misses = abs(end_s - duration_s) > _OVERRUN_REPORTED_S
            rival_fits = misses and abs(end_s * stretch - duration_s) <= _EXACT_FIT_S
        if rival_fits:
            raise InputError(f"{misfit}: {fix}")


def _check_duration(raw: RawLabels, duration_s: float) -> list[str]:
    """Describe labels that run past the recording's end, and refuse them if their unit seems wrong."""
    check_unit(raw, duration_s)
    if not duration_s or raw.end_s <= duration_s + _OVERRUN_REPORTED_S:
        return []
    return [f"{raw.path}: labels run to {raw.end_s:g} s, past the recording's end at {duration_s:g} s"]


def _warn(problems: list[str]) -> None:
    for problem in problems[:_MOST_WARNINGS]:
        log.warning("%s", problem)
    if len(problems) > _MOST_WARNINGS:
        log.warning("and %d more such problems", len(problems) - _MOST_WARNINGS)


def _effective(activities: Track[str], typed: list[Segment[str]], *, gaps_are_pauses: bool) -> Track[str]:
    """Mark activities as effective, and idle time and short gaps between the `typed` segments as not."""
    states = [segment._replace(label="no" if segment.label == IDLE else "yes") for segment in activities]
    if gaps_are_pauses:
        covered_s = min(segment.start_s for segment in typed)
        for segment in sorted(typed):
            if 0 < segment.start_s - covered_s <= LONGEST_PAUSE_S:
                states.append(Segment(covered_s, segment.start_s, "no"))
            covered_s = max(covered_s, segment.end_s)
    track, _ = flatten(states)
    return track


def _without_idle(track: Track[str]) -> Track[str]:
    return track.map(lambda segment: DROPPED if segment.label == IDLE else segment.label)
