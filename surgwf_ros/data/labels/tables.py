"""Turn a table whose columns have their roles into labels."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from surgwf_ros.data.labels.cases import other_case_named, rows_of_case, select_case, unnamed_case_column
from surgwf_ros.data.labels.clock import TableClock
from surgwf_ros.data.labels.columns import Column, Table
from surgwf_ros.data.labels.drafts import note_draft
from surgwf_ros.data.labels.header import Meaning, Role, level_of
from surgwf_ros.data.labels.layouts import FLAGS
from surgwf_ros.data.labels.shapes import Shape, Spans, decide_shape, spans_of, with_named_events
from surgwf_ros.data.labels.tracks import (
    TOUCHING_S,
    FrameRange,
    Hints,
    RawLabels,
    RawPresence,
    Reading,
    Segment,
)
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import TRIPLET, fold

# Columns that together give one value: its track, the parts, and what joins them.
_JOINED = (
    ("box", ("x1", "y1", "x2", "y2"), " "),
    ("xywh", ("x", "y", "w", "h"), " "),
    ("activity", TRIPLET, ","),
)


def read_table(table: Table, hints: Hints) -> RawLabels:
    labels = RawLabels(path=table.path)
    add_table(labels, table, hints)
    return labels


def add_table(labels: RawLabels, table: Table, hints: Hints) -> None:
    """Add one case's rows to `labels`, and note there how they were understood."""
    if not len(table):
        raise InputError(f"{table.path} holds no labels")
    if not table.all(Role.LABEL) and not table.all(Role.INSTRUMENT):
        raise InputError(f"{table.path}: no column holds labels; name one phase, step, task or activity")
    table = select_case(table, hints)
    if problem := other_case_named(table, hints):
        labels.problems.append(problem)
    note_draft(labels, table)
    for tier in _tiers(table):
        _add_tier(labels, with_named_events(tier), hints)


def _tiers(table: Table) -> Iterator[Table]:
    """Split a table that gives each row's level in a column. Tiers named after no level hold remarks."""
    tier = table.first(Role.TIER)
    column = next((column for column in table.columns if column.meaning.track == "label"), None)
    if tier is None or column is None:
        yield table
        return
    levels = {name: level_of(name) for name in tier.values}
    if not any(levels.values()):
        if len(levels) > 1 and fold(tier.title) != "level":  # That could be a level of anything.
            raise InputError(
                f"{table.path}: none of {', '.join(map(repr, tier.values[:5]))} is named phase, step, task "
                "or activity; rename those that hold labels, or export only one"
            )
        yield table
        return
    rows = defaultdict(list)
    for row, name in enumerate(tier.cells):
        if level := levels.get(name):
            rows[level].append(row)
    for level, kept in rows.items():
        yield table.swap(column, replace(column, meaning=Meaning(Role.LABEL, track=level))).take(kept)


def _add_tier(labels: RawLabels, table: Table, hints: Hints) -> None:
    clock = TableClock(table, hints)
    if cases := unnamed_case_column(table, clock):
        table = rows_of_case(table, hints, cases)
        clock = TableClock(table, hints)
    _refuse_split_cells(table)
    shape = decide_shape(table, clock)
    spans = spans_of(table, clock, shape)
    _describe(labels, spans, clock, shape)
    for track, column in _label_columns(spans.table).items():
        for row, start_s, end_s in _runs(labels, spans, column.changes):
            if column.cells[row]:
                labels.columns[track].append(
                    Segment(start_s, end_s, column.cells[row], spans.table.where(row))
                )
    if spans.table.all(Role.INSTRUMENT):
        _add_instruments(labels, spans)


def _describe(labels: RawLabels, spans: Spans, clock: TableClock, shape: Shape) -> None:
    layout = spans.table.layout if spans.table.has_header else f"{spans.table.layout} with no header"
    labels.reading = Reading(layout, shape, clock.unit_name)
    labels.unit_hint = clock.unit_hint
    labels.frame_s = clock.end_frame_s
    if not clock.counts_frames or not len(spans.table):
        return
    labels.in_frames = not clock.stated_fps
    labels.frame_s = 1 / clock.fps
    last_s = spans.ends.max() - labels.frame_s if shape is Shape.SEGMENTS else spans.starts.max()
    labels.frames = FrameRange(round(spans.starts.min() * clock.fps), round(last_s * clock.fps))
    if not spans.table.has_header and clock.fps != 1:
        fix = "they were read as frames; if they are seconds, add a header such as `start_s,end_s,phase`"
        labels.rival_unit = (clock.fps, fix)


def _refuse_split_cells(table: Table) -> None:
    """Refuse a long row whose label is a number: a decimal comma has then pushed a time into its place."""
    for surplus in table.all(Role.SURPLUS):
        for row in (row for row, cell in enumerate(surplus.cells) if cell):
            for column in table.all(Role.LABEL)[:1]:
                has_names = not all(value.isdigit() for value in column.values)
                if column.cells[row].isdigit() and (
                    has_names or surplus.cells[row].isdigit() or all(surplus.cells)
                ):
                    raise table.error(
                        row, "it has more cells than the header; a decimal comma may have split one"
                    )


def _label_columns(table: Table) -> dict[str, Column]:
    """Return the label columns by track, with a box's or a triplet's parts joined into one."""
    columns: dict[str, Column] = {}
    for column in table.all(Role.LABEL):
        first = columns.setdefault(column.meaning.track, column)
        if first is not column:
            raise InputError(
                f"{table.path}: two columns give the {column.meaning.track}: `{first.title}` and `{column.title}`"
            )
    for track, parts, separator in _JOINED:
        found = [columns.pop(part).cells for part in parts if part in columns]
        if len(found) == len(parts):
            cells = [separator.join(row) if any(row) else "" for row in zip(*found, strict=True)]
            columns.setdefault(track, Column(track, Meaning(Role.LABEL, track=track), cells))
    return columns


def _runs(labels: RawLabels, spans: Spans, changes: np.ndarray) -> Iterator[tuple[int, float, float]]:
    """Join the rows that continue the one above. Yield each run's first row, start and end."""
    if not len(spans.starts):
        return
    breaks = np.flatnonzero(changes | (np.abs(spans.starts[1:] - spans.ends[:-1]) >= TOUCHING_S))
    labels.check_room(len(breaks) + 1)
    firsts = np.append(0, breaks + 1)
    lasts = np.append(breaks, len(spans.starts) - 1)
    starts = spans.starts[firsts].clip(min=0)
    yield from zip(firsts.tolist(), starts.tolist(), spans.ends[lasts].tolist(), strict=True)


def _add_instruments(labels: RawLabels, spans: Spans) -> None:
    table = spans.table
    columns = table.all(Role.INSTRUMENT)
    names = tuple(column.title for column in columns)
    if len(set(map(fold, names))) < len(names):
        raise InputError(f"{table.path}: two columns name the same instrument")
    segments = []
    sets: dict[frozenset[str], frozenset[str]] = {}  # Equal sets share their memory.
    for row, start_s, end_s in _runs(labels, spans, np.any([column.changes for column in columns], axis=0)):
        for column in columns:
            if column.cells[row].lower() not in FLAGS:
                raise table.error(row, f"`{column.title}` is {column.cells[row]!r}, and must be 0 or 1")
        in_view = frozenset(column.title for column in columns if FLAGS[column.cells[row].lower()])
        segments.append(Segment(start_s, end_s, sets.setdefault(in_view, in_view), table.where(row)))
    labels.presence["instrument"] = RawPresence(names, segments, str(table.path))
