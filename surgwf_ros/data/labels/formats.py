"""Recognise a label file's format, and hand it to that format's reader."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels import workbook
from surgwf_ros.data.labels.cases import choose_case
from surgwf_ros.data.labels.columns import Table
from surgwf_ros.data.labels.files import read_json
from surgwf_ros.data.labels.header import Role
from surgwf_ros.data.labels.layouts import headed_table, headerless_table, loosely_headed_table
from surgwf_ros.data.labels.sheets import Sheet, text_sheets
from surgwf_ros.data.labels.tables import add_table, read_table
from surgwf_ros.data.labels.tools import boris, cholect50, elan, label_studio, multibypass140, pmlr50, via
from surgwf_ros.data.labels.tracks import Hints, RawLabels
from surgwf_ros.errors import InputError

SheetReader = Callable[[Sheet, Hints], RawLabels | None]  # None means that the sheet has another format.


def read_file(path: Path, hints: Hints) -> RawLabels:
    if not path.is_file():
        raise InputError(f"{path}: no such label file")
    if path.suffix.lower() == ".json":
        labels = _read_document(read_json(path), path, hints)
    elif path.suffix.lower() in workbook.SUFFIXES:
        labels = _read_workbook(workbook.workbook_sheets(path), path, hints)
    else:
        labels = _read_sheets(text_sheets(path), path, hints)
    labels.check_room(0)
    return labels


def sheets_of(path: Path) -> list[Sheet]:
    return workbook.workbook_sheets(path) if path.suffix.lower() in workbook.SUFFIXES else text_sheets(path)


def _read_document(document: Any, path: Path, hints: Hints) -> RawLabels:
    labels = _read_by_tool(document, path, hints)
    for segments in labels.columns.values():
        for segment in segments:
            if not math.isfinite(segment.start_s + segment.end_s):
                raise InputError(f"{segment.where}: its start or end is not a finite number")
    return labels


def _read_by_tool(document: Any, path: Path, hints: Hints) -> RawLabels:
    if document == []:
        raise InputError(f"{path} holds no labels; Label Studio exports only the tasks that were submitted")
    try:
        if label_studio.is_export(document):
            return label_studio.read(document, path, hints)
        if isinstance(document, dict) and document:
            if cholect50.is_export(document):
                return cholect50.read(document, path)
            if multibypass140.is_export(document):
                return multibypass140.read(document, path)
            if pmlr50.is_boxes(document):
                return pmlr50.read_boxes(document, path, hints)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{path} lacks what its format needs ({type(error).__name__}: {error})") from None
    raise InputError(f"{path} is not MultiBypass140, CholecT50, a Label Studio timeline or PmLR50 boxes")


def _label_studio_csv(sheet: Sheet, hints: Hints) -> RawLabels | None:
    tasks = label_studio.csv_tasks(sheet)
    return None if tasks is None else _read_document(tasks, sheet.path, hints)


def _table_reader(find: Callable[[Sheet], Table | None]) -> SheetReader:
    def read(sheet: Sheet, hints: Hints) -> RawLabels | None:
        table = find(sheet)
        return None if table is None else read_table(table, hints)

    return read


# The surest signs come first, so that a guess is never tried on a file that says what it is.
_READERS: tuple[SheetReader, ...] = (
    boris.read,
    via.read,
    _label_studio_csv,
    elan.read_tier_columns,
    _table_reader(headed_table),
    _table_reader(loosely_headed_table),
    elan.read_annotations,
    _table_reader(headerless_table),
)


def _read_sheets(sheets: list[Sheet], path: Path, hints: Hints) -> RawLabels:
    for read in _READERS:
        for sheet in sheets:
            if (labels := read(sheet, hints)) is not None:
                return labels
    raise InputError(
        f"{path}: no header found; name the columns `start, end` or `frame` or `time_s`, "
        "and then phase, step, task or activity"
    )


def _read_workbook(sheets: list[Sheet], path: Path, hints: Hints) -> RawLabels:
    """Join sheets that label different levels. Sheets that label the same are cases, so choose one."""
    tables = {sheet.name: table for sheet in sheets if (table := headed_table(sheet)) is not None}
    if len(tables) > 1:
        tracks = [column.meaning.track for table in tables.values() for column in table.all(Role.LABEL)]
        if len(set(tracks)) == len(tracks):
            labels = RawLabels(path=path)
            for table in tables.values():
                add_table(labels, table, hints)
            return labels
    headed = [sheet.name for sheet in sheets if sheet.name in tables or boris.is_export(sheet)]
    if len(headed) > 1:
        chosen = choose_case(headed, hints, path, "its sheets")
        sheets = [sheet for sheet in sheets if sheet.name == chosen]
    return _read_sheets(sheets, path, hints)
