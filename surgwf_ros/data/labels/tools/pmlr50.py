"""PmLR50's label files: a column of numbers for the phases or for blocking, and boxes as JSON."""

from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.columns import read_columns
from surgwf_ros.data.labels.header import Meaning, Role
from surgwf_ros.data.labels.shapes import Shape
from surgwf_ros.data.labels.sheets import text_sheets
from surgwf_ros.data.labels.tables import read_table
from surgwf_ros.data.labels.times import is_time
from surgwf_ros.data.labels.tracks import Hints, RawLabels, Reading, Segment

# Whatever a file's header says, its folder names its column. A blocking label of 1 means ineffective.
_TRACKS = {"phase_annotations": "phase", "blocking_annotations": "blocking_ineffective"}
_READING = Reading("PmLR50", Shape.SAMPLES, "frames")


def read_column(path: Path) -> RawLabels:
    """Read `frame label` rows. A frame counts as a second."""
    sheet = text_sheets(path)[-1]  # Split by white space.
    first_row = next((row.number for row in sheet.top if is_time(row.cells[0])), 1)
    meanings = [Meaning(Role.POINT, "frame"), Meaning(Role.LABEL, track=_TRACKS[path.parent.name])]
    labels = read_table(read_columns(sheet, first_row, ["frame", "label"], meanings), Hints(fps=1))
    labels.reading = _READING
    return labels


def is_boxes(document: dict[str, Any]) -> bool:
    return all(key.isdigit() for key in document)


def read_boxes(document: dict[str, Any], path: Path, hints: Hints) -> RawLabels:
    labels = RawLabels(path=path, reading=_READING, in_frames=not hints.fps)
    fps = hints.frame_rate(path)
    for frame, corners in document.items():
        if corners:
            cell = " ".join(str(float(value)) for corner in corners for value in corner)
            where = f"{path}, frame {frame}"
            labels.columns["box"].append(Segment(int(frame) / fps, (int(frame) + 1) / fps, cell, where))
    return labels
