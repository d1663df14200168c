"""The sheets of an xlsx file, with each cell as it was typed."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.files import MAX_BYTES, MAX_CELLS, MAX_ROWS, check_limit
from surgwf_ros.data.labels.sheets import Sheet
from surgwf_ros.errors import InputError

SUFFIXES = (".xlsx", ".xlsm")
MAX_ELEMENTS = 2_000_000  # Of XML. A cell takes two, and the parser may hold a whole row of them.
MAX_OTHER_ELEMENTS = 200_000  # Outside the cells and their text. Each, such as a style, costs far more.
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)""")
_DAY_ZERO = datetime.datetime(1899, 12, 31)  # A time of 24 hours or more may be stored as a date after this.


class WorkbookSheet(Sheet):
    def __init__(self, path: Path, name: str, rows: list[list[str]]) -> None:
        super().__init__(path, name)
        self._rows = rows

    def _cells(self, first: int, width: int) -> Iterator[tuple[int, list[str]]]:
        return enumerate(self._rows[first - 1 :], start=first)


class _Budget:
    """What a workbook has taken so far. Empty cells count, as they are filled in up to the last used one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows = 0
        self._cells = 0
        self._characters = 0

    def spend(self, *, rows: int, cells: int, characters: int) -> None:
        self._rows += rows
        self._cells += cells
        self._characters += characters
        check_limit(self._path, self._rows, MAX_ROWS, "rows")
        check_limit(self._path, self._cells, MAX_CELLS, "cells")
        check_limit(self._path, self._characters, MAX_BYTES, "characters")


def workbook_sheets(path: Path) -> list[Sheet]:
    """Return the sheets that are not hidden."""
    import openpyxl  # It is slow to import.

    budget = _Budget(path)
    try:
        _check_size(path)
        # openpyxl warns of each feature that it does not keep, such as a drop-down list.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [WorkbookSheet(path, sheet.title, _read_rows(sheet, budget)) for sheet in visible]
    except InputError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own.
        raise InputError(f"{path} is not a readable xlsx file ({error})") from None


def _check_size(path: Path) -> None:
    check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        check_limit(path, sum(part.file_size for part in parts), MAX_BYTES, "bytes when unpacked")
        elements = 0
        other_elements = 0
        for part in parts:
            if part.filename.startswith("xl/media/"):
                continue
            with archive.open(part) as file:
                xml = file.read(part.file_size)  # With no size, a false entry could unpack to any length.
            count = xml.count(b"<") - xml.count(b"</")
            elements += count
            if not re.match("xl/(worksheets/|sharedStrings|calcChain)", part.filename):
                other_elements += count
    check_limit(path, elements, MAX_ELEMENTS, "XML elements; save the sheet as CSV")
    check_limit(path, other_elements, MAX_OTHER_ELEMENTS, "styles and other parts; save the sheet as CSV")


def _read_rows(sheet: Any, budget: _Budget) -> list[list[str]]:
    sheet.reset_dimensions()  # The stated ones may be too small, or the whole grid.
    rows = []
    for cells in sheet.iter_rows():
        row = [_as_typed(cell) for cell in cells]
        budget.spend(rows=1, cells=len(row), characters=sum(map(len, row)))
        rows.append(row)
    _fill_merged(sheet, rows, budget)
    return rows


def _fill_merged(sheet: Any, rows: list[list[str]], budget: _Budget) -> None:
    """Repeat a merged block's value, which only its top cell stores, down its first column."""
    from openpyxl.utils import range_boundaries

    # openpyxl lists merged blocks only in the mode that makes an object of every cell that they span.
    with sheet._get_source() as source:
        blocks = _MERGED.findall(source.read())
    for block in blocks:
        left, top, _, bottom = range_boundaries(block.decode())
        if top > len(rows) or left > len(rows[top - 1]):
            continue
        value = rows[top - 1][left - 1]
        for row in rows[top:bottom]:
            budget.spend(rows=0, cells=left, characters=len(value))
            if any(row):
                row += [""] * (left - len(row))
                row[left - 1] = value


def _as_typed(cell: Any) -> str:
    """Return a cell as it was typed. A spreadsheet stores a typed 12:30 as hours, but shows no seconds."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_DAY_ZERO, value)
    if isinstance(value, datetime.datetime) and value.year <= _DAY_ZERO.year + 1:
        value -= _DAY_ZERO
    if isinstance(value, datetime.timedelta):
        total_minutes, seconds = divmod(value.total_seconds(), 60)
        hours, minutes = divmod(int(total_minutes), 60)
        shows_seconds = seconds or re.search("s", cell.number_format, re.IGNORECASE)
        return f"{hours}:{minutes:02}:{seconds:06.3f}" if shows_seconds else f"{hours}:{minutes:02}"
    return "" if value is None else str(value).strip()
