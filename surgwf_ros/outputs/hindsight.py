"""Hindsight's labels as a draft to correct, and as labels.csv."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surgwf_ros.data.labels.drafts import CHECK_COLUMN, MARK
from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.inference.hindsight import Hindsight
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs import checksum
from surgwf_ros.outputs.csv_tables import as_text, number_cell
from surgwf_ros.outputs.doubts import Stretch, TimedEstimate, mean_doubts, stretches_to_check
from surgwf_ros.outputs.files import partial_path
from surgwf_ros.outputs.rows import TIME_DECIMALS
from surgwf_ros.outputs.timeline import Timeline

# A phase, step or task goes on while the lens is wiped. A longer gap could hide a whole other one.
_BRIDGED_S = 30.0
_BRIDGED_LEVELS = ("phase", "step", "task")
DOUBT_COLUMN = "doubt"
_DOUBT_DECIMALS = 3


@dataclass(frozen=True)
class Draft:
    tracks: Labels
    estimates: dict[str, TimedEstimate]  # By track.
    to_check: list[Stretch]


def make_draft(parts: Iterable[Hindsight], timeline: Timeline) -> Draft:
    """Let each frame's labels stand for as long as its row of the finished `timeline` does."""
    tracks = {}
    estimates = {}
    video_ends = np.array([segment.end_s for segment in timeline.tracks["status"]])
    for part in parts:
        starts = np.array([round(time_s, TIME_DECIMALS) for time_s in part.times.tolist()])
        covering = np.searchsorted(video_ends, starts, side="right").clip(max=len(video_ends) - 1)
        ends = np.minimum(np.append(starts[1:], np.inf), video_ends[covering])
        for name, estimate in part.estimates().items():
            estimates[name] = TimedEstimate(starts, ends, estimate)
            track = Track[str]()
            for start_s, end_s, label in zip(starts.tolist(), ends.tolist(), estimate.labels, strict=True):
                track.add(start_s, end_s, label)
            if track:
                tracks[name] = bridged(track, _BRIDGED_S) if name in _BRIDGED_LEVELS else track
    return Draft(tracks, estimates, stretches_to_check(estimates, tracks, timeline.end_s))


def bridged(track: Track[str], gap_s: float) -> Track[str]:
    """Join the runs of one label that are less than `gap_s` apart."""
    joined = Track[str]()
    for segment in track:
        start_s = segment.start_s
        if joined:
            last = joined.segments[-1]
            if last.label == segment.label and start_s - last.end_s < gap_s:
                start_s = last.end_s
        joined.add(start_s, segment.end_s, segment.label)
    return joined


def write_draft(path: Path, draft: Draft, ontology: Ontology) -> None:
    """Write a row for each stretch in which no label changes. One with no label has no row."""
    tracks = draft.tracks
    columns = [*ontology.levels, *(["effective"] if "effective" in tracks else [])]
    times = [edge for track in tracks.values() for segment in track for edge in segment[:2]]
    edges = np.unique(np.round(times, TIME_DECIMALS))
    middles = (edges[:-1] + edges[1:]) / 2
    labels = list(zip(*(tracks.get(name, Track()).at(middles) for name in columns), strict=True))
    kept = [row for row, cells in enumerate(labels) if any(cells)]
    doubts = mean_doubts(list(draft.estimates.values()), edges)
    notes = _notes_by_row(draft.to_check, edges[kept])
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["start", "end", *columns, "source", DOUBT_COLUMN, CHECK_COLUMN, checksum.COLUMN])
    for number, row in enumerate(kept):
        span = [number_cell(edge, TIME_DECIMALS) for edge in edges[row : row + 2]]
        doubt = number_cell(doubts[row], _DOUBT_DECIMALS)
        writer.writerow([*span, *map(as_text, labels[row]), MARK, doubt, " ".join(notes[number]), ""])
    checksum.check_unedited(path)
    partial_path(path).write_bytes(checksum.with_checksum(text.getvalue().encode()))
    partial_path(path).replace(path)


def _notes_by_row(stretches: list[Stretch], row_starts: np.ndarray) -> dict[int, list[str]]:
    """Put each stretch, with its rank, in the last row that has begun when it starts."""
    notes = defaultdict(list)
    for rank, stretch in enumerate(stretches, start=1):
        begun = int(np.searchsorted(row_starts, round(stretch.start_s, TIME_DECIMALS), side="right"))
        notes[max(begun - 1, 0)].append(f"({rank}) {stretch}")
    return notes
