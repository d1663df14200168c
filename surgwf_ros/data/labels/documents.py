"""JSON label files: MultiBypass140, CholecT50, Label Studio and PmLR50's boxes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.sheets import read_text
from surgwf_ros.data.labels.tracks import UNLABELLED, NeedsFps, RawLabels, Segment
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import LEVELS, PLURALS

# Where a frame has several triplets, the first of these instruments that acts is the main one.
_MAIN_FIRST = ("clipper", "scissors", "hook", "bipolar", "irrigator", "grasper")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def read_document(path: Path, fps: float | None, recording: str = "") -> RawLabels:
    document = read_json(path)
    try:
        if next(_having(document, "timelinelabels"), None):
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


def _having(node: Any, key: str) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and key in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            if isinstance(child, dict | list):
                yield from _having(child, key)


def _frame_s(fps: float | None, path: Path) -> float:
    if not fps:
        raise NeedsFps(path)
    return 1 / fps


def _multibypass(document: dict[str, Any], path: Path) -> RawLabels:
    labels = RawLabels()
    for level in LEVELS:
        for number, entry in enumerate(document.get(PLURALS[level], ()), start=1):
            # These two lie over the phases and steps: one hides them, and one marks an adverse event.
            name = UNLABELLED if entry["label_name"] == "out_of_body" else entry["label_name"]
            if name != "severe_index":
                where = f"{path}, {level} {number}"
                labels.columns[level].append(Segment(entry["start"] / 1000, entry["end"] / 1000, name, where))
    return labels


def _cholect50(document: dict[str, Any], path: Path) -> RawLabels:
    labels, names, frame_s = (
        RawLabels(sampled=True),
        document["categories"],
        1 / float(document.get("fps", 1)),
    )
    for frame, rows in document["annotations"].items():
        span, where = (int(frame) * frame_s, (int(frame) + 1) * frame_s), f"{path}, frame {frame}"
        triplets = [names["triplet"][str(int(row[0]))] for row in rows if row[0] >= 0]
        acting = [triplet for triplet in triplets if "null_verb" not in triplet]
        main = min(
            acting, key=lambda triplet: (_MAIN_FIRST.index(triplet.split(",")[0]), triplet), default="idle"
        )
        labels.columns["activity"].append(Segment(*span, main, where))
        if rows and rows[0][-1] >= 0:
            labels.columns["phase"].append(Segment(*span, str(int(rows[0][-1])), where))
    return labels


def _label_studio(document: Any, path: Path, fps: float | None, recording: str) -> RawLabels:
    if isinstance(document, list) and len(document) > 1:
        stem = re.compile(rf"(?<![A-Za-z0-9]){re.escape(Path(recording).stem)}\.\w+")
        document = [
            task for task in document if recording and stem.search(str(task.get("data") or task.get("video")))
        ]
        if len(document) != 1:
            raise InputError(f"{path} holds several tasks, and not just one for the video {recording!r}")
    stated = re.search(r'framerate=\\"([\d.]+)', json.dumps(document), re.IGNORECASE)
    labels = RawLabels(frame_s=_frame_s(float(stated[1]) if stated else fps, path))
    for task in document if isinstance(document, list) else [document]:
        for part in task.get("annotations", [task.get("annotation", task)]):  # Not its drafts or predictions.
            regions = () if part.get("was_cancelled") else _having(part, "timelinelabels")
            for number, region in enumerate(regions, start=1):
                labels.columns["label"] += [
                    Segment(
                        (span["start"] - 1) * labels.frame_s,
                        span["end"] * labels.frame_s,
                        name,
                        f"{path}, region {number}",
                    )
                    for span in region["ranges"]
                    for name in region["timelinelabels"]
                ]
    labels.frame_s = 0.0
    return labels


def _boxes(document: dict[str, Any], path: Path, fps: float | None) -> RawLabels:
    labels, frame_s = RawLabels(), _frame_s(fps, path)
    for frame, corners in document.items():
        if corners:
            box = " ".join(str(float(value)) for corner in corners for value in corner)
            labels.columns["box"].append(
                Segment(int(frame) * frame_s, (int(frame) + 1) * frame_s, box, f"{path}, frame {frame}")
            )
    return labels
