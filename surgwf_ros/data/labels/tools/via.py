"""The CSV exports of VIA 3, the VGG Image Annotator: temporal segments, and the whole project."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from surgwf_ros.data.labels.columns import Column, Table, read_columns
from surgwf_ros.data.labels.files import check_json_size, parse_json, read_text
from surgwf_ros.data.labels.header import ANY_LEVEL, OTHER, Meaning, Role
from surgwf_ros.data.labels.sheets import Sheet
from surgwf_ros.data.labels.tables import read_table
from surgwf_ros.data.labels.tracks import Hints, RawLabels
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold

_MEANINGS = {
    "file_list": Meaning(Role.CASE),
    "start": Meaning(Role.START, "s"),
    "end": Meaning(Role.END, "s"),
    "attribute": Meaning(Role.TIER),
    "value": ANY_LEVEL,
}
_NO_VALUE = ("", "_DEFAULT")


def read(sheet: Sheet, hints: Hints) -> RawLabels | None:
    header = next((row for row in sheet.top if {"filelist", "metadata"} <= set(map(fold, row.cells))), None)
    if header is None:
        return None
    source = read_columns(sheet, header.number + 1, header.cells, [OTHER] * len(header.cells))
    cells = {fold(column.title): column.cells for column in source.columns}
    check_json_size("".join(cells["metadata"]), sheet.path)
    attributes = _attributes(sheet.path) if "temporalcoordinates" in cells else {}
    numbers = []
    rows = []
    for row, number in enumerate(source.numbers):
        try:
            found = list(_entries({title: column[row] for title, column in cells.items()}, attributes))
        except (InputError, KeyError, TypeError, AttributeError):
            raise source.error(row, "it is not as VIA writes a temporal segment") from None
        rows += found
        numbers += [number] * len(found)
    columns = [
        Column(title, meaning, [row[position] for row in rows])
        for position, (title, meaning) in enumerate(_MEANINGS.items())
    ]
    return read_table(Table(sheet.path, np.array(numbers, int), columns, layout="VIA"), hints)


def _attributes(path: Path) -> Any:
    """Read the comment that gives the names of the attributes and their options, by id."""
    comment = re.search(r"^# ATTRIBUTES? = (\{.*\})", read_text(path), re.MULTILINE)
    if comment is None:
        raise InputError(f"{path} has lost its `# ATTRIBUTE` line; export it from VIA again")
    return parse_json(comment[1], path)


def _entries(cells: dict[str, str], attributes: Any) -> Iterator[tuple[str, ...]]:
    """Yield a row for each attribute of a segment. A box on one frame is no segment."""
    if not cells["metadata"]:  # A remark that someone added.
        return
    if "temporalcoordinates" in cells:
        times = [str(time_s) for time_s in parse_json(cells["temporalcoordinates"], "")]
    else:
        times = [cells["temporalsegmentstart"], cells["temporalsegmentend"]]
    if len(times) != 2:
        return
    files = cells["filelist"].strip('[]"')
    for key, value in parse_json(cells["metadata"], "").items():
        attribute = attributes.get(key, key)
        if isinstance(attribute, dict):
            value = attribute.get("options", {}).get(value, value)
            attribute = attribute["aname"]
        if value not in _NO_VALUE:
            yield files, *times, str(attribute), str(value)
