"""ELAN's tab-delimited exports: a row for each annotation, or a column for each tier."""

import re
from dataclasses import replace

import numpy as np

from surgwf_ros.data.labels.columns import Column, Table, read_columns
from surgwf_ros.data.labels.header import ANY_LEVEL, OTHER, Meaning, Role, level_of, meaning_of
from surgwf_ros.data.labels.layouts import table_under
from surgwf_ros.data.labels.sheets import SPACES, Row, Sheet
from surgwf_ros.data.labels.tables import read_table
from surgwf_ros.data.labels.times import BadTime, TimeReader, is_time
from surgwf_ros.data.labels.tracks import Hints, RawLabels
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold

_TIME_TITLE = re.compile("(begintime|endtime|duration)(hhmmssms|ssmsec|msec|pal|ntsc|pal50)")
_TIMECODE = re.compile(r"\d+(:\d\d){2}[:;]\d\d")
_ROUNDING_S = 0.05
# With no header, whole numbers are milliseconds, unless a spreadsheet has saved 60.0 as 60.
# The usual annotation's length tells which, unless it is between these.
_TOO_SHORT_FOR_MS = 500
_TOO_LONG_FOR_S = 3000


def read_tier_columns(sheet: Sheet, hints: Hints) -> RawLabels | None:
    for row in sheet.top:
        # Its titles have a dash before the format, which sets them apart from a typed "Duration (msec)".
        if any(" - " in title and _TIME_TITLE.fullmatch(fold(title)) for title in row.cells):
            return _labels(_by_tier_columns(sheet, row), hints)
    return None


def read_annotations(sheet: Sheet, hints: Hints) -> RawLabels | None:
    rows = [row for row in sheet.top if not row.is_comment]
    table = None if sheet.separator == SPACES else _by_annotation(sheet, rows)
    return None if table is None else _labels(table, hints)


def _labels(table: Table, hints: Hints) -> RawLabels:
    return read_table(replace(table, layout="ELAN"), hints)


def _by_tier_columns(sheet: Sheet, header: Row) -> Table:
    meanings = [meaning_of(title) for title in header.cells]
    tiers = [
        column
        for column, title in enumerate(header.cells)
        if meanings[column] == OTHER and not _TIME_TITLE.fullmatch(fold(title))
    ]
    for column in tiers:
        if level := level_of(header.cells[column]):
            meanings[column] = Meaning(Role.LABEL, track=level)
    roles = {meaning.role for meaning in meanings}
    if Role.START not in roles:
        raise InputError(f"{sheet.path}: export the begin and end times as hh:mm:ss.ms, ss.msec or msec")
    if Role.LABEL not in roles and len(tiers) == 1:
        meanings[tiers[0]] = ANY_LEVEL
    table = table_under(sheet, header, meanings)
    if not table.all(Role.LABEL):
        raise InputError(f"{sheet.path}: name the tiers that hold labels phase, step, task or activity")
    return table


def _by_annotation(sheet: Sheet, rows: list[Row]) -> Table | None:
    """Read rows of tier, participant if exported, times in one or more formats, value, and file if exported."""
    first = next((row for row in rows if len(row.cells) > 2), None)
    if first is None or is_time(first.cells[0]):
        return None
    begin = 1 if is_time(first.cells[1]) else 2
    if not is_time(first.cell(begin)) or not is_time(first.cell(begin + 1)):
        return None
    width = max(len(row.cells) for row in rows)
    titles = [f"column {number + 1}" for number in range(width)]
    table = read_columns(sheet, first.number, titles, [OTHER] * width)
    table = table.take(row for row, cell in enumerate(table.columns[begin].cells) if cell)  # Not remarks.
    tier, *_ = columns = table.columns
    files = [column for column in columns if column.cells[0].endswith(".eaf")]
    *times, value = [column for column in columns[begin:width] if not any(column is file for file in files)]
    if len(times) < 2 or not all(is_time(cell) for column in times for cell in column.cells):
        return None
    start, end = _begin_and_end(table, times)
    cases = [replace(file, meaning=Meaning(Role.CASE)) for file in files[:1]]
    roled = [replace(tier, meaning=Meaning(Role.TIER)), replace(value, meaning=ANY_LEVEL)]
    return replace(table, columns=[*cases, *roled, start, end])


def _begin_and_end(table: Table, times: list[Column]) -> tuple[Column, Column]:
    """The times are the begin in each format, then the end, then perhaps the duration."""
    times = [column for column in times if not _TIMECODE.fullmatch(column.cells[0])]
    reader = TimeReader((column.cells for column in times), 1.0)
    try:
        values = [reader.column(column.cells, "s") for column in times]
    except BadTime as error:
        raise table.error(error.row, str(error)) from None
    for groups in (3, 2):
        formats, rest = divmod(len(times), groups)
        if rest or not formats or not all(_same(values[0], other) for other in values[1:formats]):
            continue
        lengths = values[formats] - values[0]
        if groups == 2 or np.allclose(values[2 * formats], lengths, rtol=0, atol=_ROUNDING_S):
            start, end = times[0], times[formats]
            is_whole = formats == 1 and start.integers is not None and end.integers is not None
            unit = _unit_of_whole_numbers(table, lengths) if is_whole else "s"
            return replace(start, meaning=Meaning(Role.START, unit)), replace(
                end, meaning=Meaning(Role.END, unit)
            )
    raise InputError(f"{table.path}: export both the begin and the end time, as hh:mm:ss.ms or ss.msec")


def _same(seconds: np.ndarray, other: np.ndarray) -> bool:
    return any(np.allclose(seconds, other / per_second, rtol=0, atol=_ROUNDING_S) for per_second in (1, 1000))


def _unit_of_whole_numbers(table: Table, lengths: np.ndarray) -> str:
    usual = np.median(lengths)
    if usual >= _TOO_LONG_FOR_S:
        return "ms"
    if usual < _TOO_SHORT_FOR_MS and level_of(table.columns[0].cells[0]):
        return "s"
    raise InputError(
        f"{table.path} has no header, and the unit of its times is unclear; "
        "name the columns, or in ELAN export the times as hh:mm:ss.ms"
    )
