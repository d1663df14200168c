"""Read a CSV, text or xlsx file as rows of text."""

import csv
import datetime
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from surgwf_ros.errors import InputError

MAX_BYTES = 200_000_000
Rows = Iterator[tuple[int, list[str]]]  # Each with its number in the file.


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for a label file")
    text = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if text is None:
        raise InputError(f"{path} is not text; save it as CSV or xlsx")
    return str(text)


def candidate_tables(path: Path) -> Iterator[Rows]:
    """Yield the ways to read a file as a table: each sheet, or each separator."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        yield from _sheets(path)
        return
    text = read_text(path)
    for separator in "\t;,|":
        yield _split(path, text, separator)
    yield ((number, line.split()) for number, line in enumerate(text.splitlines(), start=1))


def _split(path: Path, text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}: {error}") from None


def _sheets(path: Path) -> Iterator[Rows]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own.
        raise InputError(f"{path} is not a readable xlsx file ({error})") from None
    for sheet in book.worksheets:
        yield _sheet_rows(sheet)


def _sheet_rows(sheet: Any) -> Rows:
    # A merged block stores its value in its top cell only. Repeat it down the block's first column.
    merged = {
        position: sheet.cell(block.min_row, block.min_col)
        for block in sheet.merged_cells.ranges
        for position in block.left
    }
    for number, row in enumerate(sheet.iter_rows(min_row=1, min_col=1), start=1):
        cells = [merged.get((number, column), cell) for column, cell in enumerate(row, start=1)]
        yield number, [_as_typed(cell) for cell in cells]


def _as_typed(cell: Any) -> str:
    """Return a cell as it was typed. A spreadsheet stores a typed 12:30 as hours, but shows no seconds."""
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        total_minutes, seconds = divmod(value.total_seconds(), 60)
        hours, minutes = divmod(int(total_minutes), 60)
        shows_seconds = re.search("s", cell.number_format, re.IGNORECASE)
        return f"{hours}:{minutes:02}:{seconds:06.3f}" if shows_seconds else f"{hours}:{minutes:02}"
    return "" if value is None else str(value).strip()
