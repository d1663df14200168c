"""Hindsight's labels as tracks, and as labels.csv."""

import csv
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.inference.hindsight import Hindsight
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.csv_tables import as_text
from surgwf_ros.outputs.files import partial_path
from surgwf_ros.outputs.rows import TIME_DECIMALS
from surgwf_ros.outputs.timeline import Timeline

# A phase, step or task goes on while the lens is wiped. A longer gap could hide a whole other one.
_BRIDGED_S = 30.0
_BRIDGED_LEVELS = ("phase", "step", "task")


def hindsight_tracks(parts: Iterable[Hindsight], timeline: Timeline) -> Labels:
    """Let each frame's labels stand for as long as its row of the finished `timeline` does."""
    tracks = {}
    video_ends = np.array([segment.end_s for segment in timeline.tracks["status"]])
    for part in parts:
        starts = np.array([round(time_s, TIME_DECIMALS) for time_s in part.times.tolist()])
        covering = np.searchsorted(video_ends, starts, side="right").clip(max=len(video_ends) - 1)
        ends = np.minimum(np.append(starts[1:], np.inf), video_ends[covering])
        for name, labels in part.labels().items():
            track = Track[str]()
            for start_s, end_s, label in zip(starts.tolist(), ends.tolist(), labels, strict=True):
                track.add(start_s, end_s, label)
            if track:
                tracks[name] = bridged(track, _BRIDGED_S) if name in _BRIDGED_LEVELS else track
    return tracks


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


def write_labels(path: Path, tracks: Labels, ontology: Ontology) -> None:
    """Write a row for each stretch in which no label changes. One with no label has no row."""
    columns = [*ontology.levels, *(["effective"] if "effective" in tracks else [])]
    times = [edge for track in tracks.values() for segment in track for edge in segment[:2]]
    edges = np.unique(np.round(times, TIME_DECIMALS))
    middles = (edges[:-1] + edges[1:]) / 2
    cells = zip(*(tracks.get(name, Track()).at(middles) for name in columns), strict=True)
    with partial_path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["start", "end", *columns])
        for span, labels in zip(pairwise(edges), cells, strict=True):
            if any(labels):
                writer.writerow([*(f"{edge:.{TIME_DECIMALS}f}" for edge in span), *map(as_text, labels)])
    partial_path(path).replace(path)
