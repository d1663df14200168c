"""Label tables: a row for each frame, or a row for each segment."""

import math
import re
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from surgwf_ros.data.labels.sheets import Rows, candidate_tables
from surgwf_ros.data.labels.times import TimeReader, is_time
from surgwf_ros.data.labels.tracks import NeedsFps, RawLabels, RawPresence, Track
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import LEVELS, PLURALS, TRIPLET, fold

# A row of a per-frame table stands until the next, unless that is further off than both of these.
HELD_S = 5.0
HELD_STEPS = 3
_HEADER_SEARCH_ROWS = 30  # A title and remarks may come before the header.
_UNITS = {"s": "s|secs?|seconds?|h*m+ss", "ms": r"ms|milli\w*", "min": "mins?|minutes?", "frame": "frames?"}
_TIME_HEADER = re.compile(
    r"(?P<a>frame|time)?(?P<role>start|begin|from|onset|end|stop|finish|to|offset)?(?P<b>time(?:stamp)?|frames?|image|t)?"
    r"(?:in)?(?P<unit>s|secs?|seconds?|ms|millis\w*|mins?|minutes?|frames?|h*m+ss|id|idx|index|no|number|num)?"
)
_NAMES = {
    **{
        fold(name): level
        for level in LEVELS
        for name in (level, PLURALS[level], level + "name", level + "label")
    },
    **{fold(name): name for level in LEVELS for name in (f"{level}_id", f"{level}_confidence")},
    **{
        name: name
        for name in (*TRIPLET, "effective", "blocking", "box", "x1", "y1", "x2", "y2", "x", "y", "w", "h")
    },
    "xmin": "x1",
    "ymin": "y1",
    "xmax": "x2",
    "ymax": "y2",
    "width": "w",
    "height": "h",
    "bbox": "box",
    "label": "label",
    "class": "label",
    "action": "activity",
    "triplet": "activity",
    "clamp": "clamp",
    "blockingeffectiveness": "blocking",
    "status": "status",
}


class Header(NamedTuple):
    times: dict[str, tuple[int, str]]  # By role (start, end or point): the column and its unit, if stated.
    labels: dict[str, int]
    instruments: tuple[str, ...] = ()  # The names of the columns after the first, which hold 0 or 1.


def _unit(word: str) -> str:
    """Return s, ms, min or frame for a way of writing it, and otherwise nothing."""
    return next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, fold(word))), "")


def _role(word: str | None) -> str:
    if not word:
        return "point"
    return "start" if word in ("start", "begin", "from", "onset") else "end"


def _header(row: list[str], where: str) -> Header | None:
    times: dict[str, tuple[int, str]] = {}
    labels: dict[str, int] = {}
    for column, cell in enumerate(row):
        match = _TIME_HEADER.fullmatch(fold(cell))
        if name := _NAMES.get(fold(cell)):
            if labels.setdefault(name, column) != column and times:
                raise InputError(f"{where}: two columns give the {name}")
        elif match and (match["role"] or match["a"] or match["b"]):
            role = _role(match["role"])
            unit = match["unit"] or ""
            if re.search("frame|image", match[0]) and not re.search("time", match[0]):
                unit = "frame"
            elif unit:
                unit = _unit(unit)
            if role not in times or times[role][1] == "frame":  # Seconds need no fps.
                times[role] = column, unit
    if not labels and times == {"point": (0, "frame")} and len(row) > 2 and all(row):
        return Header(times, labels, tuple(row[1:]))
    return Header(times, labels) if labels and times.keys() & {"start", "point"} else None


def _find_table(path: Path) -> tuple[Header, Rows]:
    """Find the header among the first rows. Failing that, take rows of `frame label` or `start end label`."""
    headless = []
    for rows in candidate_tables(path):
        # A # starts a comment, unless it starts a spreadsheet's error such as #REF!.
        filled = (
            (number, row)
            for number, row in rows
            if any(row) and not re.match("#(?![A-Z/0]+[!?]|N/A)", row[0])
        )
        top = list(islice(filled, _HEADER_SEARCH_ROWS))
        for index, (number, row) in enumerate(top):
            if header := _header(row, f"{path}, row {number}"):
                return header, chain(top[index + 1 :], filled)
        headless.append((top, filled))
    for top, filled in headless:
        for index, (_, row) in enumerate(top):
            cells = list(filter(None, row))
            if len(cells) in (2, 3) and all(map(is_time, row[: len(cells) - 1])):
                if index and len(list(filter(None, top[index - 1][1]))) == len(cells) == 3:
                    break  # Headed after all, by names that say nothing of the times' unit.
                point = {"point": (0, "s" if ":" in row[0] else "frame")}
                times = point if len(cells) == 2 else {"start": (0, ""), "end": (1, "")}
                return Header(times, {"label": len(cells) - 1}), chain(top[index:], filled)
    raise InputError(
        f"{path}: no header found; name the columns `start, end` or `frame` or `time_s`, "
        "and then phase, step, task or activity"
    )


def read_table(path: Path, fps: float | None) -> RawLabels:
    header, rows = _find_table(path)
    width = 1 + max(
        len(header.instruments), *header.labels.values(), *(column for column, _ in header.times.values())
    )
    table = [(number, row + [""] * (width - len(row))) for number, row in rows]
    roles = (
        [role for role in ("start", "end") if role in header.times] if "start" in header.times else ["point"]
    )
    columns = [header.times[role] for role in roles]
    if table and all(_unit(cell := table[0][1][column]) or cell == "-" for column, _ in columns):
        _, units = table.pop(0)
        columns = [(column, _unit(units[column]) or unit) for column, unit in columns]
    # Totals and remarks under the table have no label. A header may come again where files were joined.
    table = [
        (number, row)
        for number, row in table
        if is_time(row[columns[0][0]])
        or (any(row[c] for c in header.labels.values()) and not _header(row, ""))
    ]
    cells = [row[column] for _, row in table for column, _ in columns]
    if not fps and any(unit == "frame" for _, unit in columns):
        raise NeedsFps(path)
    reader = TimeReader(cells, fps or 1.0)
    times = []
    for number, row in table:
        try:
            times.append([reader.seconds(row[column], unit or "s") for column, unit in columns])
            if times[-1][-1] < times[-1][0]:
                raise ValueError(f"it ends at {row[columns[1][0]]}, before its start at {row[columns[0][0]]}")
        except ValueError as error:
            raise InputError(f"{path}, row {number}: {error}") from None
    if not table:
        raise InputError(f"{path} has a header but no rows")

    labels = RawLabels(frame_s=1 / fps if fps and columns[-1][1] == "frame" else 0.0)
    if all(re.fullmatch(r"\d+:\d\d:00(\.0+)?", cell) for cell in cells):
        labels.unit_hint = (
            "a spreadsheet may have turned MM:SS into hours and minutes; format the cells as text"
        )
    elif not columns[0][1] and not any(":" in cell for cell in cells):
        labels.unit_hint = (
            "they were read as seconds; if they are not, name the columns start_frame or start_ms"
        )
    if len(roles) == 2:
        spans = [(start_s, end_s + labels.frame_s) for start_s, end_s in times]  # An end frame is included.
    else:
        spans = _spans([time_s for (time_s,) in times], labels.frame_s or 1.0, until_next=roles == ["start"])
    for name, values in _values(header, [row for _, row in table]).items():
        track = Track[str]()
        for (start_s, end_s), value, (number, _) in zip(spans, values, table, strict=True):
            track.add(start_s, end_s, value, f"{path}, row {number}")
        labels.columns[name] = track.segments
    if header.instruments:
        present = Track[frozenset[str]]()
        for (start_s, end_s), (number, row) in zip(spans, table, strict=True):
            flags = dict(zip(header.instruments, row[1:], strict=False))
            if not set(flags.values()) <= {"0", "1"}:
                raise InputError(f"{path}, row {number}: each instrument's column must hold 0 or 1")
            in_view = frozenset(name for name, flag in flags.items() if flag == "1")
            present.add(start_s, end_s, in_view, f"{path}, row {number}")
        labels.presence["instrument"] = RawPresence(header.instruments, present.segments, str(path))
    return labels


def _spans(times: list[float], lone_s: float, *, until_next: bool) -> list[tuple[float, float]]:
    """Let each row last until the next, unless a stretch of rows is missing."""
    ordered = sorted(set(times))
    steps = [b - a for a, b in pairwise(ordered)]
    usual = median_low(steps) if steps else lone_s
    if until_next:
        ends = [*ordered[1:], math.inf]
    else:
        held = max(HELD_S, HELD_STEPS * usual)
        ends = [
            t + (step if step <= held else usual) for t, step in zip(ordered, [*steps, usual], strict=True)
        ]
    end_of = dict(zip(ordered, ends, strict=True))
    return [(time_s, end_of[time_s]) for time_s in times]


def _values(header: Header, rows: list[list[str]]) -> dict[str, list[str]]:
    """Return each label column, with a box's or a triplet's parts joined into one."""
    values = {name: [row[column] for row in rows] for name, column in header.labels.items()}
    for joined, parts, separator in (
        ("box", ("x1", "y1", "x2", "y2"), " "),
        ("xywh", tuple("xywh"), " "),
        ("triplet", TRIPLET, ","),
    ):
        found = [values.pop(part) for part in parts if part in values]
        if len(found) == len(parts):
            values[joined] = [
                separator.join(cells) if any(cells) else "" for cells in zip(*found, strict=True)
            ]
    if "activity" not in values and "triplet" in values:
        values["activity"] = values["triplet"]
    return values
