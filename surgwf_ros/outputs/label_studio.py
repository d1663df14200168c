"""Write a recording and its draft as a task for Label Studio, with the labelling config."""

import json
import logging
import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np

from surgwf_ros.data.labels.drafts import MARK
from surgwf_ros.data.labels.resolve import LONGEST_PAUSE_S, Labels
from surgwf_ros.data.labels.tools.label_studio import CASE_FIELD, EXACT_TIMES_FIELD
from surgwf_ros.data.labels.tracks import TOUCHING_S, UNLABELLED, Segment, Track, flatten
from surgwf_ros.data.recordings.base import TIME_DECIMALS, Recording
from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.view import resize
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.files import partial_path
from surgwf_ros.outputs.report.charts import palette

log = logging.getLogger(__name__)
CONFIG = "config.xml"
TASKS = "tasks"  # Label Studio serves only from a folder below its document root.
_PAUSE = "idle"
_TALLEST_VIDEO = 540  # Enough to see instruments, and quick to write and to seek in.
_TIMELINE_PIXELS = 240  # Each segment has a row, and this shows about ten.


class TaskFiles(NamedTuple):
    config: Path
    task: Path
    video: Path

    @classmethod
    def of(cls, out: Path, name: str) -> "TaskFiles":
        return cls(out / CONFIG, out / TASKS / f"{name}.json", out / TASKS / f"{name}.mp4")


def labelling_config(ontology: Ontology) -> str:
    """Make a timeline for each level. The rate is each task's own, so that the two cannot disagree."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name="heading", value="$heading")
    video = {"name": "video", "value": "$video", "frameRate": "$fps", "timelineHeight": str(_TIMELINE_PIXELS)}
    ElementTree.SubElement(view, "Video", video)
    for control, names in _controls(ontology).items():
        ElementTree.SubElement(view, "Header", value=control.capitalize(), size="5")
        labels = ElementTree.SubElement(view, "TimelineLabels", name=control, toName="video")
        for name, colour in palette(names).items():
            ElementTree.SubElement(labels, "Label", value=_literal(name), background=colour)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _controls(ontology: Ontology) -> dict[str, list[str]]:
    controls = {level: ontology.names(level) for level in ontology.levels}
    if _has_pauses(ontology):
        controls["activity"] += [_PAUSE, UNLABELLED]
    if ontology.clamp:
        controls["blocking"] = ["effective", "ineffective"]
    return controls


def _has_pauses(ontology: Ontology) -> bool:
    return bool(ontology.activities) and ontology.find("activity", _PAUSE) is None


def _literal(name: str) -> str:
    """Label Studio takes $name for a field of the task. The full-width sign reads back as the same class."""
    return name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def make_task(
    name: str, labels: Labels, ontology: Ontology, rate_hz: float, *, is_draft: bool, to_check: list[str]
) -> dict[str, Any]:
    """Give the labels as a prediction, which counts as reviewed only once somebody submits it."""
    tracks = {control: labels[control] for control in _controls(ontology) if labels.get(control)}
    if _has_pauses(ontology) and "effective" in labels:
        tracks["activity"] = _with_pauses(labels)
    frames = _frames_of_edges(tracks, rate_hz)
    times = {frame: time_s for time_s, frame in reversed(frames.items())}
    exact = [
        f"{frame}={time_s}"
        for frame, time_s in sorted(times.items())
        if abs(frame / rate_hz - time_s) > TOUCHING_S
    ]
    results = list(_regions(tracks, frames))[::-1]  # The timeline shows the last region at the top.
    if lost := sum(map(len, tracks.values())) - len(results):
        log.warning(
            "%d segments are too short to show at %g Hz, and are left out; raise --rate", lost, rate_hz
        )
    data = {
        "video": f"/data/local-files/?d={TASKS}/{quote(name)}.mp4",
        "fps": rate_hz,
        CASE_FIELD: name,
        "heading": f"{name}. Most worth checking: {' '.join(to_check)}" if to_check else name,
        EXACT_TIMES_FIELD: " ".join(exact),
    }
    prediction = {"model_version": MARK if is_draft else "earlier labels", "result": results}
    return {"data": data, "predictions": [prediction] if results else []}


def _with_pauses(labels: Labels) -> Track[str]:
    """Show pauses among the activities, so that there is no second track to keep in step with them."""
    pauses = [segment._replace(label=_PAUSE) for segment in labels["effective"] if segment.label == "no"]
    known, _ = flatten([*labels.get("activity", ()), *pauses])
    gaps = [  # Left empty, these would be read back as pauses.
        Segment(before.end_s, after.start_s, UNLABELLED)
        for before, after in pairwise(known)
        if TOUCHING_S < after.start_s - before.end_s <= LONGEST_PAUSE_S
    ]
    return Track(sorted([*known, *gaps]))


def _edge(time_s: float) -> float:
    return round(time_s, TIME_DECIMALS)


def _frames_of_edges(tracks: Labels, rate_hz: float) -> dict[float, int]:
    """Count the frames before each start and end, in order. Two that would share a count are set one apart."""
    edges = sorted({_edge(edge) for track in tracks.values() for segment in track for edge in segment[:2]})
    frames = {}
    last = -1
    for time_s in edges:
        nearest = round(time_s * rate_hz)
        last = frames[time_s] = min(max(nearest, last + 1), nearest + 1)
    return frames


def _regions(tracks: Labels, frames: dict[float, int]) -> Iterator[dict[str, Any]]:
    """Label Studio counts frames from 1, and includes a range's last frame."""
    for control, track in tracks.items():
        for number, segment in enumerate(track):
            first = frames[_edge(segment.start_s)] + 1
            last = frames[_edge(segment.end_s)]
            if first <= last:
                value = {
                    "ranges": [{"start": first, "end": last}],
                    "timelinelabels": [_literal(segment.label)],
                }
                yield {
                    "id": f"{control}-{number}",
                    "type": "timelinelabels",
                    "from_name": control,
                    "to_name": "video",
                    "value": value,
                }


def write_task(
    files: TaskFiles, config: str, task: dict[str, Any], recording: Recording, *, overwrite: bool
) -> None:
    """Add a task to a folder, which may hold others of the same ontology."""
    if not overwrite and files.config.exists() and files.config.read_text(encoding="utf-8") != config:
        raise InputError(f"{files.config} is of another ontology; pass --overwrite or choose another --out")
    files.task.parent.mkdir(parents=True, exist_ok=True)
    try:
        with VideoWriter(partial_path(files.video), task["data"]["fps"]) as video:
            for time_s, rgb in _steady_pictures(recording, task["data"]["fps"]):
                video.write(rgb, time_s)
        files.task.unlink(missing_ok=True)  # An earlier task must never stand beside this video.
        partial_path(files.video).replace(files.video)
    finally:
        partial_path(files.video).unlink(missing_ok=True)
    files.task.write_text(json.dumps(task), encoding="utf-8")
    files.config.write_text(config, encoding="utf-8")


def _steady_pictures(recording: Recording, rate_hz: float) -> Iterator[tuple[float, np.ndarray]]:
    """Yield a picture for every step of time from 0, so that a browser's time is the recording's."""
    frame = 0
    held = None
    with recording.progress(recording.path.name) as reached:
        for time_s, rgb in recording.pictures(rate_hz):
            if isinstance(rgb, FrameError):
                continue
            picture = _shrunk(rgb)
            while frame < round(time_s * rate_hz):
                yield frame / rate_hz, picture if held is None else held
                frame += 1
            held = picture
            reached(time_s)
    assert held is not None, "a recording with no picture is refused as it is read"
    for last in range(frame, max(frame + 1, math.ceil(recording.duration_s * rate_hz - TOUCHING_S))):
        yield last / rate_hz, held


def _shrunk(rgb: np.ndarray) -> np.ndarray:
    height, width = rgb.shape[:2]
    if height <= _TALLEST_VIDEO:
        return rgb
    return resize(rgb, round(width * _TALLEST_VIDEO / height), _TALLEST_VIDEO)
