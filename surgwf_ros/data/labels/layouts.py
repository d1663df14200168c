"""Find the table in a sheet, and give each column its role: by its header, or by its place if there is none."""

import re
from collections.abc import Sequence
from dataclasses import replace

from surgwf_ros.data.labels.columns import Column, Table, read_columns
from surgwf_ros.data.labels.header import (
    ANY_LEVEL,
    START_WORDS,
    STOP_WORDS,
    TIME_ROLES,
    Meaning,
    Role,
    is_likely_label,
    meaning_of,
    unit_of,
)
from surgwf_ros.data.labels.sheets import SPACES, Row, Sheet
from surgwf_ros.data.labels.times import is_picture, is_time
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import LEVELS, TRIPLET, fold

FLAGS = dict.fromkeys(("0", "0.0", "false", "no"), False) | dict.fromkeys(("1", "1.0", "true", "yes"), True)
_CHOLEC80_INSTRUMENTS = {"grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimenbag"}
_EVENT_WORDS = {*START_WORDS, *STOP_WORDS, "point"}
_EVENT_TITLES = ("state", "status", "event", "type")  # Under other titles, on and off describe a device.
_HOURS_AND_MINUTES = re.compile(r"h:m+\b(?!:)", re.IGNORECASE)
_FRAME_COUNTERS = ("", "index", "idx", "img")  # Over the first of two columns, these number the frames.
_TOTAL_WORDS = ("total", "totals", "sum")
_NO_TIME = re.compile(r"[-–—/]+|n/?a", re.IGNORECASE)  # How people mark what was not filmed.


def headed_table(sheet: Sheet) -> Table | None:
    """Read the table under a header that names a time and a kind of label."""
    for row in sheet.top:
        roles = {meaning_of(title).role for title in row.cells}
        if not row.is_comment and Role.LABEL in roles and roles & {Role.START, Role.POINT}:
            return table_under(sheet, row)
    return None


def loosely_headed_table(sheet: Sheet) -> Table | None:
    """Read a table whose header is a comment, or names only its times in words that are known."""
    for row, below in zip(sheet.top, sheet.top[1:], strict=False):
        roles = [meaning_of(title).role for title in row.cells]
        timed = [column for column, role in enumerate(roles) if role in (Role.START, Role.POINT)]
        if not timed or len(roles) < 2 or any(map(is_time, row.cells)):
            continue
        if is_time(below.cell(timed[0])) or unit_of(below.cell(timed[0])):
            table = table_under(sheet, row)
            if table.all(Role.LABEL) or table.all(Role.INSTRUMENT):
                return table
    return None


def headerless_table(sheet: Sheet) -> Table | None:
    """Read rows of `time label` or `start end label`."""
    above: list[str] = []
    for row in sheet.top:
        if row.is_comment:
            continue
        times = 2 if is_time(row.cell(1)) and len(row.cells) > 2 else 1
        has_spaced_name = sheet.separator == SPACES and not is_time(row.cell(times))
        if is_time(row.cells[0]) and (len(row.cells) == times + 1 or (has_spaced_name and row.cell(times))):
            is_clock = ":" in row.cells[0] and not any(map(_HOURS_AND_MINUTES.search, above))
            has_unit = times == 1 and (is_clock or is_picture(row.cells[0]))
            if len(above) == times + 1 and not has_unit and fold(above[0]) not in _FRAME_COUNTERS:
                return None  # It is headed after all, by names that say nothing of the times' unit.
            roles = [Role.START, Role.END] if times == 2 else [Role.POINT]
            meanings = [*map(Meaning, roles), ANY_LEVEL]
            titles = [f"column {number + 1}" for number in range(len(meanings))]
            return replace(_tidy(read_columns(sheet, row.number, titles, meanings)), has_header=False)
        if is_time(row.cells[0]) and is_time(row.cell(1)):
            return None  # Its rows are wider, and what the further columns hold is unknown.
        above = row.cells
    return None


def table_under(sheet: Sheet, header: Row, meanings: Sequence[Meaning] = ()) -> Table:
    """Read the rows below a header. A tool's reader may give its own `meanings` for the titles."""
    meanings = meanings or [meaning_of(title) for title in header.cells]
    below = next((row for row in sheet.top if row.number > header.number), None)
    first_row = below.number if below else header.number + 1
    table = _tidy(read_columns(sheet, first_row, header.cells, meanings))
    if not len(table):
        raise InputError(f"{sheet.path} has a header but no rows")
    for settle in (_with_picture_names, _with_events, _with_instruments, _with_labels):
        table = settle(table)
    return table


def _tidy(table: Table) -> Table:
    """Take up a row of units, and drop the rows that are no part of the table."""
    timed = [column for column in table.columns if column.meaning.role in TIME_ROLES]
    edges = [column for column in timed if column.meaning.role is not Role.DURATION]
    if not len(table) or not edges:
        return table
    main = table.first(Role.START) or edges[0]
    if main.integers is not None:
        return table
    if unit_of(main.cells[0]):
        for column in timed:
            meaning = column.meaning._replace(unit=unit_of(column.cells[0]) or column.meaning.unit)
            table = table.swap(column, replace(column, meaning=meaning))
        return _tidy(table.take(range(1, len(table))))
    labels = table.all(Role.LABEL) or table.all(Role.OTHER)

    def is_part(row: int) -> bool:
        cell = main.cells[row]
        if cell[:1].isdigit():
            return True
        # The header comes again where files were joined.
        if fold(cell) == fold(main.title) or (not is_time(cell) and _is_total(table, row)):
            return False
        if _NO_TIME.fullmatch(cell) and not any(is_time(column.cells[row]) for column in edges):
            return False
        return is_time(cell) or any(column.cells[row] for column in labels)  # A remark has neither.

    rows = list(filter(is_part, range(len(table))))
    return table if len(rows) == len(table) else table.take(rows)


def _is_total(table: Table, row: int) -> bool:
    return any(fold(column.cells[row]) in _TOTAL_WORDS for column in table.columns)


def _recast(table: Table, column: Column, meaning: Meaning) -> Table:
    return table.swap(column, replace(column, meaning=meaning))


def _with_picture_names(table: Table) -> Table:
    """A column of pictures' names holds frames, though `file` or `video` is its title."""
    for column in table.all(Role.CASE):
        if is_picture(column.cells[0]):
            table = _recast(table, column, Meaning(Role.POINT, "frame"))
    return table


def _with_events(table: Table) -> Table:
    """Find a column that says whether each row starts or stops its label."""
    if table.all(Role.END) or table.all(Role.EVENT):
        return table
    for column in table.columns:
        could_be = column.meaning.role is Role.OTHER or column.meaning.track == "status"
        if could_be and fold(column.cells[0]) in _EVENT_WORDS:
            words = set(map(fold, column.values))
            if words <= {"on", "off"} and fold(column.title) not in _EVENT_TITLES:
                continue
            if words <= _EVENT_WORDS or {"start", "stop"} <= words:
                return _recast(table, column, Meaning(Role.EVENT))
    return table


def _with_instruments(table: Table) -> Table:
    """Take columns of 0 and 1 for instruments: Cholec80's by name, and any where there is nothing else."""
    others = [column for column in table.all(Role.OTHER) if column.title]
    instruments = [column for column in others if fold(column.title) in _CHOLEC80_INSTRUMENTS]
    if table.all(Role.LABEL):
        instruments = [
            column for column in instruments if {cell.lower() for cell in set(column.cells)} <= FLAGS.keys()
        ]
    elif instruments or len(others) > 1:
        instruments = others
    instruments = [column for column in instruments if column.cells[0].lower() in FLAGS]
    for column in instruments:
        table = _recast(table, column, Meaning(Role.INSTRUMENT))
    return table


def _with_labels(table: Table) -> Table:
    """Where no title names a level, take the column of ids, or the one that is likeliest to hold labels."""
    tracks = {column.meaning.track: column for column in table.all(Role.LABEL)}
    for level in LEVELS:
        if f"{level}_id" in tracks and level not in tracks and "label" not in tracks:
            return _with_labels(_recast(table, tracks[f"{level}_id"], Meaning(Role.LABEL, track=level)))
    if tracks.keys() - {"status", *TRIPLET[:2]} or table.all(Role.INSTRUMENT):
        return table
    others = table.all(Role.OTHER)
    likely = [column for column in others if is_likely_label(column.title)]
    if len(others) == 1 and table.all(Role.POINT):
        likely = others
    return _recast(table, likely[0], ANY_LEVEL) if len(likely) == 1 else table
