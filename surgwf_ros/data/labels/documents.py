"""JSON label files: MultiBypass140, CholecT50, Label Studio and PmLR50's boxes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.sheets import read_text
from surgwf_ros.data.labels.tracks import UNLABELLED, LabelT, NeedsFps, RawLabels, RawPresence, Segment
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import LEVELS, PLURALS

# Where a frame has several triplets, the first of these instruments that acts is the main one.
_MAIN_FIRST = ("clipper", "scissors", "hook", "bipolar", "irrigator", "grasper")
# The columns of a CholecT50 row. A negative id means none.
_TRIPLET_ID, _PHASE_ID = 0, -1


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def read_document(path: Path, fps: float | None, recording: str = "") -> RawLabels:
    document = read_json(path)
    try:
        if next(_objects_with_key(document, "timelinelabels"), None):
            return _label_studio(document, path, fps, recording)
        if isinstance(document, dict) and document:
            if {"annotations", "categories"} <= document.keys():
                return _cholect50(document, path)
            if document.keys() & PLURALS.values():
                return _multibypass(document, path)
            if all(key.isdigit() for key in document):
                return _boxes(document, path, fps)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} lacks what its format needs ({type(error).__name__}: {error})") from None
    raise InputError(f"{path} is not MultiBypass140, CholecT50, a Label Studio timeline or PmLR50 boxes")


def _objects_with_key(node: Any, key: str) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and key in node:
        yield node
    elif isinstance(node, dict | list):
        children = node.values() if isinstance(node, dict) else node
        for child in children:
            if isinstance(child, dict | list):
                yield from _objects_with_key(child, key)


def _frame_s(fps: float | None, path: Path) -> float:
    if not fps:
        raise NeedsFps(path)
    return 1 / fps


def _multibypass(document: dict[str, Any], path: Path) -> RawLabels:
    labels = RawLabels()
    for level in LEVELS:
        for number, entry in enumerate(document.get(PLURALS[level], ()), start=1):
            name = entry["label_name"]
            if name == "severe_index":  # It marks an adverse event, and lies over the phases and steps.
                continue
            if name == "out_of_body":  # It lies over them too, and hides them.
                name = UNLABELLED
            start_s = entry["start"] / 1000
            end_s = entry["end"] / 1000
            labels.columns[level].append(Segment(start_s, end_s, name, f"{path}, {level} {number}"))
    return labels


def _one_frame(frame: str, frame_s: float, label: LabelT, path: Path) -> Segment[LabelT]:
    number = int(frame)
    return Segment(number * frame_s, (number + 1) * frame_s, label, f"{path}, frame {frame}")


def _cholect50(document: dict[str, Any], path: Path) -> RawLabels:
    labels = RawLabels(sampled=True)
    names = document["categories"]
    frame_s = 1 / float(document.get("fps", 1))
    triplet_names = tuple(names["triplet"][key] for key in sorted(names["triplet"], key=int))
    instrument_names = tuple(dict.fromkeys(map(_instrument, triplet_names)))
    all_triplets = labels.presence["triplet"] = RawPresence(triplet_names, [], str(path))
    all_instruments = labels.presence["instrument"] = RawPresence(instrument_names, [], str(path))
    for frame, rows in document["annotations"].items():
        triplets = [names["triplet"][str(int(row[_TRIPLET_ID]))] for row in rows if row[_TRIPLET_ID] >= 0]
        labels.columns["activity"].append(_one_frame(frame, frame_s, _main_triplet(triplets), path))
        all_triplets.segments.append(_one_frame(frame, frame_s, frozenset(triplets), path))
        instruments = frozenset(map(_instrument, triplets))
        all_instruments.segments.append(_one_frame(frame, frame_s, instruments, path))
        if rows and rows[0][_PHASE_ID] >= 0:
            phase = str(int(rows[0][_PHASE_ID]))
            labels.columns["phase"].append(_one_frame(frame, frame_s, phase, path))
    return labels


def _instrument(triplet: str) -> str:
    return triplet.split(",")[0]


def _main_triplet(triplets: list[str]) -> str:
    def rank(triplet: str) -> tuple[int, str]:
        return _MAIN_FIRST.index(_instrument(triplet)), triplet

    acting = [triplet for triplet in triplets if "null_verb" not in triplet]
    return min(acting, key=rank, default="idle")


def _label_studio(document: Any, path: Path, fps: float | None, recording: str) -> RawLabels:
    task = _label_studio_task(document, path, recording)
    stated_fps = re.search(r'framerate=\\"([\d.]+)', json.dumps(task), re.IGNORECASE)
    frame_s = _frame_s(float(stated_fps[1]) if stated_fps else fps, path)
    labels = RawLabels()
    # A task also holds drafts and predictions, which are not labels.
    for annotation in task.get("annotations", [task.get("annotation", task)]):
        if annotation.get("was_cancelled"):
            continue
        for number, region in enumerate(_objects_with_key(annotation, "timelinelabels"), start=1):
            labels.columns["label"] += _region_segments(region, frame_s, f"{path}, region {number}")
    return labels


def _label_studio_task(document: Any, path: Path, recording: str) -> Any:
    """Return the export's only task, or the one that names the recording's file."""
    tasks = document if isinstance(document, list) else [document]
    if len(tasks) == 1:
        return tasks[0]
    file_name = re.compile(rf"(?<![A-Za-z0-9]){re.escape(Path(recording).stem)}\.\w+")
    matches = [
        task for task in tasks if recording and file_name.search(str(task.get("data") or task.get("video")))
    ]
    if len(matches) != 1:
        raise InputError(f"{path} holds several tasks, and not just one for the video {recording!r}")
    return matches[0]


def _region_segments(region: dict[str, Any], frame_s: float, where: str) -> list[Segment[str]]:
    """Label Studio counts frames from 1, and includes a range's last frame."""
    return [
        Segment((frames["start"] - 1) * frame_s, frames["end"] * frame_s, name, where)
        for frames in region["ranges"]
        for name in region["timelinelabels"]
    ]


def _boxes(document: dict[str, Any], path: Path, fps: float | None) -> RawLabels:
    labels = RawLabels()
    frame_s = _frame_s(fps, path)
    for frame, corners in document.items():
        if corners:
            cell = " ".join(str(float(value)) for corner in corners for value in corner)
            labels.columns["box"].append(_one_frame(frame, frame_s, cell, path))
    return labels
