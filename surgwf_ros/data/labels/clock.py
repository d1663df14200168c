"""Turn a table's time columns into seconds, using every column that bears on them."""

import re
from functools import cached_property

import numpy as np

from surgwf_ros.data.labels.columns import Column, Table
from surgwf_ros.data.labels.header import TIME_ROLES, Role, unit_of
from surgwf_ros.data.labels.times import BadTime, TimeReader, is_picture, is_time
from surgwf_ros.data.labels.tracks import Hints
from surgwf_ros.errors import InputError

ROUNDING_S = 1.5  # Two columns may round one time differently, or count a frame differently.
_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "min": "minutes"}
_NAME_THE_UNIT = "add a header such as `start_s,end_s,phase` or `start_frame,end_frame,phase`"


class TableClock:
    """One table's times. `start` is the column of its starts or moments, and `end` that of its ends or lengths."""

    def __init__(self, table: Table, hints: Hints) -> None:
        self._table = table
        self._hints = hints
        self._starts = self._ranked(Role.START) or self._ranked(Role.POINT)
        self._ends = self._ranked(Role.END)
        self._durations = [column for column in self._ranked(Role.DURATION) if not self._is_total(column)]
        self.start = self._starts[0]
        self.end = next(iter(self._ends + self._durations), None)
        self.unit = self._unit(self.start)
        self._read: dict[int, np.ndarray] = {}  # By the column's identity.

    def _is_total(self, duration: Column) -> bool:
        """Say whether a duration is the whole video's: the same in every row, and beyond the last start."""
        if len(duration.values) > 1 or len(self._table) < 2:
            return False
        reader = TimeReader([duration.values], self._hints.fps or 1.0)
        try:
            total_s = reader.seconds(duration.values[0], duration.meaning.unit or "s")
            return (
                total_s
                > reader.seconds(self._starts[0].cells[-1], self._starts[0].meaning.unit or "s") + ROUNDING_S
            )
        except ValueError:
            return False

    @property
    def counts_frames(self) -> bool:
        return self.unit == "frame"

    @cached_property
    def stated_fps(self) -> float | None:
        """The table's own rate, or else the one given with it."""
        column = self._table.first(Role.FPS)
        has_frames = any(
            self._unit(timed) == "frame" for timed in self._starts + self._ends + self._durations
        )
        if column is None or not column.values or not has_frames:
            return self._hints.fps
        try:
            (fps,) = {float(value.replace(",", ".")) for value in column.values}
        except ValueError:
            fps = 0.0
        if not 0 < fps < np.inf:
            raise InputError(f"{self._table.path}: the column `{column.title}` must hold one frame rate")
        return fps

    @cached_property
    def fps(self) -> float:
        if not any(self._unit(column) == "frame" for column in (self.start, self.end) if column):
            return self._hints.fps or 1.0
        return self.stated_fps or self._hints.frame_rate(self._table.path)

    @property
    def unit_name(self) -> str:
        if self.counts_frames:
            return f"frames at {self.fps:g} fps" if self.stated_fps else "frames"
        return "clock times" if ":" in self.start.cells[0] else _UNIT_NAMES[self.unit]

    @property
    def unit_hint(self) -> str:
        """Say how else the times could be meant."""
        cells = (cell for column in (self.start, self.end) if column for cell in column.cells)
        if all(re.fullmatch(r"\d+:\d\d:00(\.0+)?", cell) for cell in cells):
            return "a spreadsheet may have turned MM:SS into hours and minutes; format the cells as text"
        if self.unit == "s" and not self.start.meaning.unit and ":" not in self.start.cells[0]:
            return "they were read as seconds; if they are not, name the columns start_frame or start_ms"
        return ""

    def starts(self) -> np.ndarray:
        return self._agreed(self._starts) - self._table.offset_s

    def ends(self) -> np.ndarray:
        """Return each row's end. An end frame is included."""
        assert self.end
        starts = self.starts()
        if not self._ends:
            lengths_s = self._agreed(self._durations)
            self._check_unit_of_duration(lengths_s, np.diff(starts))
            return starts + lengths_s
        ends = self._agreed(self._ends) - self._table.offset_s
        for row in np.flatnonzero(ends < starts)[:1]:
            problem = f"it ends at {self.end.cells[row]}, before its start at {self.start.cells[row]}"
            raise self._table.error(row, problem)
        self._check_unit_by_duration(ends - starts)
        return ends + self.end_frame_s

    @property
    def end_frame_s(self) -> float:
        return 1 / self.fps if self._unit(self._ends[0] if self._ends else self.start) == "frame" else 0.0

    def _ranked(self, role: Role) -> list[Column]:
        """List the columns of a role that hold any time, the surest first. Frames need a rate, so come last."""
        columns = self._table.all(role)
        if role is Role.END:
            columns = [column for column in columns if column.values]
        elif role is Role.DURATION or len(columns) > 1:
            timed = [column for column in columns if any(cell[:1].isdigit() for cell in column.cells)]
            columns = timed if role is Role.DURATION else timed or columns

        def rank(column: Column) -> tuple[bool, bool]:
            return column.meaning.unit == "frame" or is_picture(column.cells[0]), not column.meaning.unit

        return sorted(columns, key=rank)

    def _unit(self, column: Column) -> str:
        if is_picture(column.cells[0]):
            return "frame"
        return column.meaning.unit or self._shared_unit

    @cached_property
    def _shared_unit(self) -> str:
        """The unit of the columns whose titles state none."""
        if (column := self._table.first(Role.UNIT)) and len(units := set(map(unit_of, column.values))) == 1:
            return units.pop() or "s"
        if not self._table.has_header:
            return self._headerless_unit()
        # In `start_frame,end`, the end counts frames too.
        stated = self.start.meaning.unit or (self._ends[0].meaning.unit if self._ends else "")
        return stated or "s"

    def _headerless_unit(self) -> str:
        starts = self.start.integers
        ends = self.end.integers if self.end else starts
        if starts is None or ends is None:
            return "s"
        if self.end is None or re.match(r"0\d", self.start.cells[0]):  # Only frame numbers are padded.
            return "frame"
        following = np.count_nonzero(
            np.isin(starts, ends + 1)
        )  # An end frame is included; an end time is not.
        touching = np.count_nonzero(np.isin(starts, ends[ends > starts]))
        if following and not touching:
            return "frame"
        if self._hints.fps and touching <= following:
            raise InputError(f"{self._table.path}: its numbers could be seconds or frames; {_NAME_THE_UNIT}")
        return "s"

    @cached_property
    def _reader(self) -> TimeReader:
        timed = [column for column in self._table.columns if column.meaning.role in TIME_ROLES]
        return TimeReader((column.cells for column in timed), self.stated_fps or self.fps)

    def _seconds(self, column: Column) -> np.ndarray:
        if id(column) not in self._read:
            unit = self._unit(column)
            self._refuse_dotted_clock(column)
            try:
                if column.integers is None:
                    self._read[id(column)] = self._reader.column(column.cells, unit)
                else:
                    self._read[id(column)] = self._reader.scale(column.integers, unit)
            except BadTime as error:
                raise self._table.error(error.row, str(error)) from None
        return self._read[id(column)]

    def _refuse_dotted_clock(self, column: Column) -> None:
        """Under the title MM:SS, 1.30 could be a minute and a half, 1.3 s, or a spreadsheet's part of a day."""
        if re.search(r"m[:.,]ss", column.title, re.IGNORECASE):
            for row, cell in enumerate(column.cells):
                if ":" not in cell and re.search(r"[.,]0*[1-9]", cell):
                    raise self._table.error(row, f"{cell!r} does not fit `{column.title}`; write it as MM:SS")

    def _agreed(self, columns: list[Column]) -> np.ndarray:
        """Read the first column, and refuse it if another of its role says otherwise."""
        first, *others = columns
        times = self._seconds(first)
        for other in others:
            if self._unit(other) == "frame" and (first.meaning.unit or not self.stated_fps):
                continue  # A stated time outranks frames, whose rate may vary.
            if not all(map(is_time, other.values)) or "" in other.cells:
                continue
            for row in np.flatnonzero(np.abs(self._seconds(other) - times) > ROUNDING_S)[:1]:
                raise self._table.error(
                    row,
                    f"`{first.title}` is {first.cells[row]} but `{other.title}` is {other.cells[row]}; "
                    "keep one of them, with its unit in its name, as in time_ms",
                )
        return times

    def _check_unit_of_duration(self, lengths_s: np.ndarray, steps_s: np.ndarray) -> None:
        """Refuse durations of no stated unit that reach the next start only when read in another."""
        duration = self._durations[0]
        if duration.meaning.unit or not len(steps_s):
            return

        def share_reaching(factor: float) -> float:
            return float(np.isclose(lengths_s[:-1] * factor, steps_s, rtol=0.05).mean())

        factors = (60, 1 / 60, 1000, 1 / 1000, self._hints.fps or 1, 1 / (self._hints.fps or 1))
        if share_reaching(1) < 0.5 <= max(map(share_reaching, factors)):
            raise InputError(
                f"{self._table.path}: `{duration.title}` seems to have another unit than `{self.start.title}`; "
                "say which in its name, as in duration_s or duration_min"
            )

    def _check_unit_by_duration(self, lengths_s: np.ndarray) -> None:
        """Refuse starts and ends that were only taken for seconds, if a stated duration shows that they are not."""
        if not self._durations or not self.unit_hint:
            return
        duration = self._durations[0]
        is_stated = duration.meaning.unit or ":" in duration.cells[0]
        if not is_stated or not all(map(is_time, duration.cells)):
            return
        if duration.meaning.unit == "frame" and not self.stated_fps:
            return
        rounding_s = 60 if duration.meaning.unit == "min" else ROUNDING_S
        differing = np.abs(self._seconds(duration) - lengths_s) > rounding_s
        if differing.mean() > 0.5:
            raise InputError(
                f"{self._table.path}: the starts and ends do not fit `{duration.title}`: {self.unit_hint}"
            )

    def refuse_unnamed_end(self) -> None:
        """Refuse a table with no ends if a column with an unknown title holds what look like them."""
        starts = self.starts()
        for column in self._table.all(Role.OTHER):
            if len(starts) < 2 or not all(map(is_time, column.cells)):
                continue
            try:
                values = self._reader.column(column.cells, self.unit)
            except BadTime:
                continue
            if column.integers is not None and (np.diff(column.integers) == 1).all():
                continue  # It numbers the rows.
            for ends in (values, starts + values):
                fits = (ends > starts).all() and (ends[:-1] <= starts[1:] + ROUNDING_S).all()
                # Scores fit as lengths too, but do not reach to the next start.
                if fits and (ends is values or (ends[:-1] >= starts[1:] - ROUNDING_S).any()):
                    raise InputError(
                        f"{self._table.path}: the column `{column.title}` seems to say when each row ends; "
                        "name it `end` or `duration`, or remove it"
                    )
