"""Times as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from surgwf_ros.data.recordings.folder import frame_number

# 1:02:03 or 02:03.5
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
# 1h 2min 3s, or any of its parts
_WORDS = re.compile(
    r"(?:([\d.,]+)\s*h[a-z]*)?\s*(?:([\d.,]+)\s*(?:m|mins?|minutes?|'))?\s*(?:([\d.,]+)\s*(?:s|secs?|seconds?|\"))?"
)
# 1,234 or 1.234
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# 1,234.5 or 1.234.567. The second group is the thousands separator.
_GROUPED = re.compile(r"(\d{1,3}([.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+|\2\d{3})")
# The space in 1 234, or the apostrophe in 1'234.
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3})")  # noqa: RUF001
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?")
_PICTURE = re.compile(r".*\d\.(jpe?g|png|bmp|tiff?|webp)", re.IGNORECASE)
_SECONDS_PER_UNIT = {"s": 1.0, "ms": 0.001, "min": 60.0}
_LONGEST_TIME = 60  # Characters.
_LONGEST_DIGITS = 15  # A float holds this many exactly.
_DAY_H = 24


class BadTime(ValueError):
    """A cell that cannot be read as a time."""

    def __init__(self, row: int, reason: object) -> None:
        super().__init__(reason)
        self.row = row


def is_time(text: str) -> bool:
    """Say whether a cell looks like a number, a clock time or a numbered picture's name."""
    return bool(re.fullmatch(r"\d[\d.,:]*([eE][-+]\d\d?)?", _plain(text))) or is_picture(text)


def _plain(text: str) -> str:
    """Turn full-width digits and marks, as East Asian keyboards type them, into ASCII."""
    return unicodedata.normalize("NFKC", text)


def is_picture(text: str) -> bool:
    return bool(_PICTURE.fullmatch(text))


def whole_numbers(cells: list[str]) -> np.ndarray | None:
    """Read a column at once if it is all digits, or all names that differ only in their last number."""
    text = "\n".join(cells) + "\n"
    if cells and is_picture(cells[0]):
        prefix, suffix = re.split(r"\d+(?=\.\w+$)", cells[0])
        text = f"\n{text}".replace(f"\n{prefix}", "\n").replace(f"{suffix}\n", "\n")[1:]
    if not text.isascii() or text.encode().translate(None, b"0123456789\n") or text.isspace():
        return None
    numbers = np.fromstring(text, np.int64, sep="\n")
    if len(numbers) != len(cells) or numbers.max() >= 10**_LONGEST_DIGITS:
        return None
    return numbers.astype(float)


class TimeReader:
    """Read one table's times. Its other cells show what 1,234 and 25:10:00 mean."""

    def __init__(self, columns: Iterable[list[str]], fps: float) -> None:
        self._columns = list(columns)
        self._fps = fps

    @cached_property
    def _text(self) -> str:
        return "\n".join("\n".join(cells) for cells in self._columns) + "\n"

    @cached_property
    def _decimal_marks(self) -> set[str]:
        marks = set()
        for cell in self._text.split("\n"):
            fraction = re.search(r"([.,])\d+$", cell[-_LONGEST_TIME:])
            if fraction and cell.count(fraction[1]) == 1 and not _MAYBE_THOUSANDS.fullmatch(cell):
                marks.add(fraction[1])
        return marks

    @cached_property
    def _has_minutes_and_seconds(self) -> bool:
        return bool(re.search(r"^\d+:\d\d$", self._text, re.MULTILINE))

    def column(self, cells: list[str], unit: str) -> np.ndarray:
        """Read a column in `unit`: s, ms, min or frame. Raise BadTime with the reason."""
        numbers = self._decimals(cells, unit)
        if numbers is not None:
            return self.scale(numbers, unit)
        times = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                times[row] = self.seconds(cell, unit)
            except ValueError as error:
                raise BadTime(row, error) from None
        return times

    def scale(self, numbers: np.ndarray, unit: str) -> np.ndarray:
        return numbers / self._fps if unit == "frame" else numbers * _SECONDS_PER_UNIT[unit]

    def _decimals(self, cells: list[str], unit: str) -> np.ndarray | None:
        """Read a column at once if a point in it can only be a decimal point."""
        if unit not in ("s", "min") or "," in self._text:
            return None
        if "".join(cells).encode(errors="replace").translate(None, b"0123456789."):
            return None
        try:
            numbers = np.array(cells, float)
        except ValueError:
            return None
        if numbers.max() >= 10**_LONGEST_DIGITS:
            return None
        if (np.diff(numbers) < 0).any() and not self._decimal_marks:
            self._refuse_thousands(cells, numbers)
        return numbers

    def _refuse_thousands(self, cells: list[str], numbers: np.ndarray) -> None:
        """Refuse the 1.200 in 600, 900, 1.200, which is in order only if its point groups thousands."""
        for row in (np.flatnonzero(np.diff(numbers) < 0) + 1).tolist():
            if "." in cells[row] and "." not in cells[row - 1]:
                raise BadTime(row, f"{cells[row]!r} may have a thousands separator; write it without")

    def seconds(self, text: str, unit: str) -> float:
        """Read one cell. Raise ValueError with the reason."""
        text = _plain(text).lower()
        if unit == "frame" and is_picture(text) and (number := frame_number(text)) is not None:
            return number / self._fps
        if len(text) > _LONGEST_TIME:
            raise ValueError(f"{text[:_LONGEST_TIME]!r}... is not a time")
        if clock := _CLOCK.fullmatch(text):
            return self._clock(clock)
        if unit == "frame":
            number = self._number(text, whole=True)
            if number % 1:
                raise ValueError(f"{text!r} is not a whole frame number")
            return number / self._fps
        if text and (words := _WORDS.fullmatch(text)):
            hours, minutes, seconds = words.groups("0")
            return 3600 * self._number(hours) + 60 * self._number(minutes) + self._number(seconds)
        return self._number(text, whole=unit == "ms") * _SECONDS_PER_UNIT[unit]

    def _clock(self, clock: re.Match[str]) -> float:
        hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        if hours < _DAY_H:
            return 3600 * hours + 60 * minutes + seconds
        # A spreadsheet takes a typed MM:SS for hours and minutes, and from 24:00 on it adds :00.
        if not seconds and self._has_minutes_and_seconds:
            return 60 * hours + minutes
        raise ValueError(
            f"{clock[0]!r} is over {_DAY_H} hours; a spreadsheet may have turned MM:SS into hours and "
            "minutes, so format the cells as text"
        )

    def _number(self, typed: str, *, whole: bool = False) -> float:
        text = _GROUPING_SPACE.sub("", typed)
        if ambiguous := _MAYBE_THOUSANDS.fullmatch(text):
            mark = ambiguous[1]
            if self._decimal_marks - {mark} or (whole and not self._decimal_marks):
                text = text.replace(mark, "")
            elif mark == "," and not self._decimal_marks:
                raise ValueError(
                    f"{typed!r} could have a decimal comma or a thousands separator; write it without"
                )
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[2], "")
        if not _NUMBER.fullmatch(text):
            raise ValueError(
                f"{typed!r} is not a time; write seconds, MM:SS or HH:MM:SS from the recording's start"
            )
        return float(text.replace(",", "."))
