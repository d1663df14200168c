"""BORIS's exports: aggregated events, and tabular events with START and STOP."""

from dataclasses import replace

import numpy as np

from surgwf_ros.data.labels.cases import select_case
from surgwf_ros.data.labels.columns import Column, Table
from surgwf_ros.data.labels.header import ANY_LEVEL, OTHER, Meaning, Role, level_of
from surgwf_ros.data.labels.layouts import table_under
from surgwf_ros.data.labels.sheets import Row, Sheet
from surgwf_ros.data.labels.tables import read_table
from surgwf_ros.data.labels.tracks import TOUCHING_S, Hints, RawLabels
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold

_MEANINGS = {
    "observationid": Meaning(Role.CASE),
    "behavior": ANY_LEVEL,
    "starts": Meaning(Role.START, "s"),
    "stops": Meaning(Role.END, "s"),
    "time": Meaning(Role.POINT, "s"),
}
_MEDIA_TITLES = ("mediafile", "mediafilepath", "mediafilename")
_LENGTH_TITLES = ("totallength", "mediadurations")
_OFFSET_TITLE = "timeoffsets"
_EARLY_STOP_S = 0.001  # BORIS stops a behaviour this long before the one that excludes it starts.


def is_export(sheet: Sheet) -> bool:
    return any(map(_is_header, sheet.top))


def read(sheet: Sheet, hints: Hints) -> RawLabels | None:
    header = next(filter(_is_header, sheet.top), None)
    if header is None:
        return None
    table = table_under(sheet, header, [_MEANINGS.get(fold(title), OTHER) for title in header.cells])
    table = _with_categories(_without_points(_one_observation(table, hints)))
    table = replace(table, layout="BORIS", offset_s=_offset_s(sheet, header, table))
    labels = read_table(table, hints)
    _close_gaps(labels, _length_s(table))
    return labels


def _is_header(row: Row) -> bool:
    titles = set(map(fold, row.cells))
    return {"behavior", "subject"} <= titles and ("time" in titles or {"starts", "stops"} <= titles)


def _titled(table: Table, *titles: str) -> Column | None:
    return next((column for column in table.columns if fold(column.title) in titles), None)


def _one_observation(table: Table, hints: Hints) -> Table:
    """Choose by the observation's id or by its video. One observation may play several videos in a row."""
    observations = table.first(Role.CASE)
    media = _titled(table, *_MEDIA_TITLES)
    if observations is None or media is None or len(observations.values) < 2:
        return select_case(table, hints)
    return select_case(table.swap(media, replace(media, meaning=Meaning(Role.CASE))), hints)


def _without_points(table: Table) -> Table:
    kinds = _titled(table, "behaviortype", "status")
    if kinds is None:
        return table
    states = table.take(row for row, kind in enumerate(kinds.cells) if fold(kind) != "point")
    if not len(states):
        raise InputError(f"{table.path} holds only point events, which have no length; use state events")
    return states


def _with_categories(table: Table) -> Table:
    """Let behavioural categories that are named after levels say each row's level."""
    categories = _titled(table, "behavioralcategory")
    if categories is None or not all(categories.cells) or not any(map(level_of, categories.values)):
        return table
    return table.swap(categories, replace(categories, meaning=Meaning(Role.TIER)))


def _offset_s(sheet: Sheet, header: Row, table: Table) -> float:
    """Return the observation's time offset, which BORIS has added to every time."""
    stated = [row.cell(1) for row in sheet.top if row < header and fold(row.cells[0]) == _OFFSET_TITLE]
    if column := _titled(table, _OFFSET_TITLE):
        stated = column.values
    try:
        return float(stated[0].replace(",", ".")) if any(stated) else 0.0
    except ValueError:
        raise InputError(f"{sheet.path}: the time offset {stated[0]!r} is not a number") from None


def _length_s(table: Table) -> list[float]:
    """Return the video's length, if it is stated as one number."""
    column = _titled(table, *_LENGTH_TITLES)
    try:
        return [float(column.cells[0].replace(",", "."))] if column else []
    except ValueError:
        return []


def _close_gaps(labels: RawLabels, length_s: list[float]) -> None:
    for segments in labels.columns.values():
        edges = np.sort([*(segment.start_s for segment in segments), *length_s, np.inf])
        for index, segment in enumerate(segments):
            following_s = float(edges[np.searchsorted(edges, segment.end_s)])
            if segment.start_s < segment.end_s >= following_s - _EARLY_STOP_S - TOUCHING_S:
                segments[index] = segment._replace(end_s=following_s)
