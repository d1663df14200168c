"""MultiBypass140's JSON: segments of phases and steps, in milliseconds."""

from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.tracks import UNLABELLED, RawLabels, Reading, Segment
from surgwf_ros.ontology import LEVELS, PLURALS


def is_export(document: dict[str, Any]) -> bool:
    return bool(document.keys() & PLURALS.values())


def read(document: dict[str, Any], path: Path) -> RawLabels:
    labels = RawLabels(path=path, reading=Reading("MultiBypass140", "segments", "milliseconds"))
    for level in LEVELS:
        for number, entry in enumerate(document.get(PLURALS[level], ()), start=1):
            name = entry["label_name"].strip()
            if name == "severe_index":  # It marks an adverse event, and lies over the phases and steps.
                continue
            if name == "out_of_body":  # It lies over them too, and hides them.
                name = UNLABELLED
            start_s = float(entry["start"]) / 1000
            end_s = float(entry["end"]) / 1000
            labels.columns[level].append(Segment(start_s, end_s, name, f"{path}, {level} {number}"))
    return labels
