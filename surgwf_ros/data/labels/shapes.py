"""Decide once what a table's rows are, and from that how long each lasts."""

import math
import re
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from surgwf_ros.data.labels.clock import TableClock
from surgwf_ros.data.labels.columns import Column, Table
from surgwf_ros.data.labels.header import START_WORDS, STOP_WORDS, Meaning, Role
from surgwf_ros.data.labels.times import is_picture
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import LEVELS, TRIPLET, fold

# A sample stands until the next, unless that is further off than both of these.
HELD_S = 5.0
HELD_STEPS = 3
_STEP_TOLERANCE = 0.1  # Steps within this share of the usual one are equal but for rounding.
_MANY_ROWS = 20  # Nobody types this many rows that mostly repeat the row above.
_FEW_REPEATS = 1 / 3  # A list of changes may name a class again, to add a remark.
_LASTING_LEVELS = ("phase", "step", "task")  # An empty activity is a pause.
_STATE_TRACKS = (*LEVELS, *TRIPLET, "label", "effective", "clamp", "status")
# "Knotting start" or "end of Knotting"
_NAMED_EVENT = re.compile(
    r"(?P<before>start|begin|stop|end)[\s_:-]+(?:of\s+)?(?P<after>.+)|(?P<name>.*?\w)[\s_:(-]+(?P<word>start|begin|stop|end)s?\)?",
    re.IGNORECASE,
)


class Shape(StrEnum):
    SEGMENTS = "segments"  # A row has its own end.
    SAMPLES = "samples"  # A row describes one frame or moment of a series.
    CHANGES = "changes"  # A row lasts until the next, and the last to the end.
    EVENTS = "start and stop events"


class Spans(NamedTuple):
    """The rows that carry labels, and the time that each covers."""

    table: Table
    starts: np.ndarray
    ends: np.ndarray


def with_named_events(table: Table) -> Table:
    """Split labels such as "Knotting start" and "Knotting end" into a label and an event."""
    labels = table.all(Role.LABEL)
    if len(labels) != 1 or table.all(Role.END) or table.all(Role.EVENT):
        return table
    (column,) = labels
    names = []
    words = []
    for cell in column.cells:
        match = _NAMED_EVENT.fullmatch(cell)
        if not match:
            return table
        names.append(match["name"] or match["after"])
        words.append(match["word"] or match["before"])
    if len(set(map(fold, names))) == len(names):  # Each is named once, so these are classes' names.
        return table
    return table.swap(column, replace(column, cells=names), Column(column.title, Meaning(Role.EVENT), words))


def decide_shape(table: Table, clock: TableClock) -> Shape:
    if clock.end:
        return Shape.SEGMENTS
    if event := table.first(Role.EVENT):
        only_starts = all(fold(word) in START_WORDS for word in event.values)
        return Shape.CHANGES if only_starts else Shape.EVENTS
    shape = Shape.CHANGES if clock.start.meaning.role is Role.START else _samples_or_changes(table, clock)
    if shape is Shape.CHANGES:
        if not table.has_header and clock.counts_frames:
            raise InputError(
                f"{table.path} lists changes, but not whether in seconds or frames; "
                "add the header `start_s,phase` or `start_frame,phase`"
            )
        clock.refuse_unnamed_end()
        _refuse_ditto_blanks(table)
    return shape


def _refuse_ditto_blanks(table: Table) -> None:
    """Refuse a level that is written once and then left empty while other labels change: it may well go on."""
    labels = table.all(Role.LABEL)
    for column in labels:
        if column.meaning.track not in _LASTING_LEVELS or len(labels) < 2 or not column.values:
            continue
        filled = np.array(list(map(bool, column.cells)))
        if (filled[1:] & ~column.changes).any():  # It is repeated where it goes on, so a blank is a blank.
            continue
        for row in (np.flatnonzero(filled[:-1] & ~filled[1:]) + 1).tolist():
            if any(other.cells[row] for other in labels) and fold(column.cells[row - 1]):
                raise table.error(
                    row, f"`{column.title}` is empty; repeat it if it goes on, or write ? if it is not known"
                )


def _samples_or_changes(table: Table, clock: TableClock) -> Shape:
    """Tell them apart by two signs: samples repeat their label, and they come at a steady rate."""
    states = [column for column in table.columns if _is_state(column)]
    has_boxes = any(column.meaning.track in ("box", "x1", "x") for column in table.columns)
    if not states or has_boxes or is_picture(clock.start.cells[0]):
        return Shape.SAMPLES
    times = clock.starts()
    changed = np.any([column.changes for column in states], axis=0)
    if (np.diff(times) < 0).any():
        order = np.argsort(times, kind="stable").tolist()
        changed = np.any([c.changes for c in table.take(order).columns if _is_state(c)], axis=0)
    steps = np.diff(_distinct(times))
    if not len(steps):
        return Shape.SAMPLES if clock.counts_frames and not table.has_header else Shape.CHANGES
    usual = _usual(steps)
    regular = np.abs(steps - usual) <= _STEP_TOLERANCE * usual
    is_steady = regular.all() or (regular.mean() >= 0.5 and regular.sum() > 2)
    is_dense = usual <= HELD_S
    repeats = 1 - changed.mean()
    if not repeats:
        return Shape.SAMPLES if regular.all() and is_dense else Shape.CHANGES
    if regular.all():
        return Shape.SAMPLES
    if len(table) % 2 == 0 and not changed[::2].any() and changed[1::2].all():
        raise InputError(
            f"{table.path}: its rows come in pairs, as if for a start and a stop; "
            "add a column of START and STOP, or give each pair one row with `start` and `end`"
        )
    if is_steady and is_dense:
        return Shape.SAMPLES
    if repeats >= 0.5 and (is_steady or is_dense or len(table) >= _MANY_ROWS):
        return Shape.SAMPLES
    if repeats <= _FEW_REPEATS and not is_steady:
        return Shape.CHANGES
    if steps.max() <= _longest_held(usual):  # Both readings agree up to the last row.
        return Shape.SAMPLES
    raise InputError(
        f"{table.path}: its rows could be samples with gaps, or changes that each last until the next; "
        f"for changes, rename `{clock.start.title}` to start or start_frame, and otherwise add an end column"
    )


def _is_state(column: Column) -> bool:
    track = column.meaning.track
    return column.meaning.role is Role.INSTRUMENT or track in _STATE_TRACKS or track.startswith("blocking")


def spans_of(table: Table, clock: TableClock, shape: Shape) -> Spans:
    starts = clock.starts()
    if shape is Shape.SEGMENTS:
        return Spans(table, starts, clock.ends())
    if shape is Shape.EVENTS:
        return _pair_events(table, starts, clock.end_frame_s)
    moments = _distinct(starts)
    if shape is Shape.CHANGES:
        ends = np.append(moments[1:], math.inf)
    else:
        steps = np.diff(moments)
        usual = _usual(steps) if len(steps) else clock.end_frame_s or 1.0
        ends = moments + np.append(np.where(steps <= _longest_held(usual), steps, usual), usual)
    return Spans(table, starts, ends if moments is starts else ends[np.searchsorted(moments, starts)])


def _distinct(times: np.ndarray) -> np.ndarray:
    return times if (np.diff(times) > 0).all() else np.unique(times)


def _usual(steps: np.ndarray) -> float:
    """Return the lower median."""
    return float(np.sort(steps)[(len(steps) - 1) // 2])


def _longest_held(usual_step_s: float) -> float:
    return max(HELD_S, HELD_STEPS * usual_step_s)


def _pair_events(table: Table, times: np.ndarray, frame_s: float) -> Spans:
    """Pair each start with the next stop of the same labels. A point event has no length, so is left out."""
    (events, *_) = table.all(Role.EVENT)
    labels = table.all(Role.LABEL)
    keys = [tuple(map(fold, cells)) for cells in zip(*(column.cells for column in labels), strict=True)]
    words = [fold(cell) for cell in events.cells]
    started: dict[tuple[str, ...], list[int]] = {}
    stop_of: dict[int, int] = {}
    for row in sorted(range(len(table)), key=lambda row: (times[row], words[row] not in START_WORDS)):
        waiting = started.setdefault(keys[row], [])
        if words[row] in START_WORDS:
            if waiting and (len(waiting) > 1 or times[waiting[0]] == times[row]):
                raise table.error(waiting[0], "it starts again before it stops")
            waiting.append(row)
        elif words[row] in STOP_WORDS:
            if not waiting:
                raise table.error(row, "it stops what has not started")
            if times[waiting[-1]] < times[row] and len(waiting) > 1:
                raise table.error(waiting[0], "it starts again before it stops")
            stop_of[waiting.pop(0)] = row
        elif words[row] != "point":
            raise table.error(row, f"{events.cells[row]!r} is neither start nor stop")
    for waiting in filter(None, started.values()):
        raise table.error(waiting[0], "it starts and never stops")
    rows = sorted(stop_of)
    return Spans(table.take(rows), times[rows], times[[stop_of[row] for row in rows]] + frame_s)
