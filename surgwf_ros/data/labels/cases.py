"""Pick one operation from a label file that holds several."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from surgwf_ros.data.labels.clock import ROUNDING_S, TableClock
from surgwf_ros.data.labels.columns import Column, Table
from surgwf_ros.data.labels.files import check_limit
from surgwf_ros.data.labels.header import Role
from surgwf_ros.data.labels.tracks import Hints
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold

Words = tuple[str, ...]
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,3}$")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts it before the name of an uploaded file.
_RATERS = re.compile("annotator|rater|observer|coder|labell?er|reviewer")
_NAMES_SHOWN = 3
_LONGEST_NAME = 4000  # It may be a signed URL.


def choose_case(names: Sequence[str], hints: Hints, path: Path, holder: str) -> str:
    """Return the only name, or the one that stands for the recording or the case's id."""
    if len(names) == 1:
        return names[0]
    check_limit(path, max(map(len, names)), _LONGEST_NAME, "characters in a case's name")
    known_as = (hints.recording, *hints.later_parts, hints.case_id)
    found = {name for wanted in known_as for name in _matches(names, wanted)}
    if len(found) == 1:
        return found.pop()
    shown = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
    problem = f"{path} holds several cases in {holder} ({shown})"
    if not hints.recording:
        raise InputError(f"{problem}, and there is no recording to choose by; give each case its own file")
    wanted = " or ".join(repr(name) for name in known_as if name)
    raise InputError(f"{problem}, and {'more than one' if found else 'none'} is named {wanted}")


def is_case(name: str, hints: Hints) -> bool:
    """Say whether a name stands for the recording or the case's id."""
    return any(_matches([name], wanted) for wanted in (hints.recording, *hints.later_parts, hints.case_id))


def other_case_named(table: Table, hints: Hints) -> str:
    """Describe a table whose only case has another number than the recording, as after a mix-up of files."""
    known_as = (hints.recording, *hints.later_parts, hints.case_id)
    own_numbers = {word for name in known_as for word in _words(name) if word.isdigit()}
    names = [column.values[0][:_LONGEST_NAME] for column in table.all(Role.CASE) if len(column.values) == 1]
    numbers = {word for name in names for word in _words(name, uploaded=True) if word.isdigit()}
    if own_numbers and numbers and not own_numbers & numbers:
        return f"{table.path} names the case {names[0]!r}, but the recording is {hints.recording!r}"
    return ""


def rows_of_case(table: Table, hints: Hints, column: Column) -> Table:
    """Keep the rows of one case. A row with no name belongs to the case named above it."""
    names = column.values
    if len(names) < 2:
        return table
    chosen = choose_case(names, hints, table.path, f"the column `{column.title}`")
    owners = _filled_down(column.cells)
    return table.take(row for row, owner in enumerate(owners) if owner == chosen)


def select_case(table: Table, hints: Hints) -> Table:
    """Narrow the rows by each column of cases. One that fails may yield to another that is sure."""
    failures = []
    for position, column in enumerate(table.columns):
        if column.meaning.role is Role.CASE:
            try:
                table = rows_of_case(table, hints, table.columns[position])
            except InputError as error:
                failures.append((position, error))
    for position, failure in failures:
        column = table.columns[position]
        if len(column.values) > 1 and not _runs_on(table, hints, column):
            raise failure
    return table


def _runs_on(table: Table, hints: Hints, column: Column) -> bool:
    """Say whether time runs on unbroken where the column changes, as it does from one part of a case to the next."""
    clock = TableClock(table, hints)
    try:
        starts = clock.starts()
        gaps = (starts[1:] - clock.ends()[:-1])[column.changes] if clock.end else np.zeros(1)
    except InputError:
        return False
    return bool((np.diff(starts) > 0).all() and (np.abs(gaps) <= ROUNDING_S).all())


def unnamed_case_column(table: Table, clock: TableClock) -> Column | None:
    """Find a column that changes just where time starts again, as only a column of cases does."""
    starts = clock.starts()
    restarts = np.diff(starts) < 0
    if not restarts.any() or restarts.all():
        return None
    order = np.argsort(starts)
    if clock.end and (clock.ends()[order][:-1] <= starts[order][1:] + ROUNDING_S).all():
        return None  # Nothing overlaps, so the rows are merely out of order.
    for column in table.all(Role.OTHER):
        filled = replace(column, cells=_filled_down(column.cells))
        if not _RATERS.search(fold(column.title)) and np.array_equal(filled.changes, restarts):
            return column
    return None


def _filled_down(cells: list[str]) -> list[str]:
    filled = []
    above = ""
    for cell in cells:
        above = cell or above
        filled.append(above)
    return filled


def _matches(names: Sequence[str], wanted: str) -> list[str]:
    """Try the same name first, then the same name as uploaded, then a bare number against a name's only one."""
    target = _words(wanted)
    tests: tuple[Callable[[str], bool], ...] = (
        lambda name: name == wanted,
        lambda name: _words(name) == target,
        lambda name: _words(name, uploaded=True) == target,
        lambda name: _same_number(_words(name), target),
    )
    for test in tests:
        if target and (found := list(filter(test, names))):
            return found
    return []


def _words(name: str, *, uploaded: bool = False) -> Words:
    """Split a name into words and numbers, without its folder, its extension and leading zeros."""
    address = re.sub(r"\?(?!d=).*", "", unquote(name))  # Only in ?d= does a URL's query name the file.
    stem = _EXTENSION.sub("", re.split(r"[/\\=]", address.casefold().rstrip("/"))[-1])
    if uploaded:
        stem = _UPLOAD_PREFIX.sub("", stem)
    stem = re.sub(r"^(\d+)[.,]0+$", r"\1", stem)
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", stem))


def _same_number(one: Words, other: Words) -> bool:
    bare, full = sorted((one, other), key=len)
    return len(bare) == 1 and [word for word in full if word.isdigit()] == list(bare)
