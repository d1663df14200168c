"""Times as people type them."""

import re
from collections.abc import Iterable

from surgwf_ros.data.recordings.folder import frame_number

# 1:02:03 or 02:03.5
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
# 1h 2min 3s, or any of its parts
_WORDS = re.compile(
    r"(?:([\d.,]+)\s*h\w*?)?\s*(?:([\d.,]+)\s*(?:m|mins?|minutes?|'))?\s*(?:([\d.,]+)\s*(?:s|secs?|seconds?|\"))?"
)
# 1,234 or 1.234
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# 1,234.5 or 1.234.567. The second group is the thousands separator.
_GROUPED = re.compile(r"(\d{1,3}([.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+|\2\d{3})")
# The space in 1 234, or the apostrophe in 1'234.
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3})")  # noqa: RUF001
_NUMBER = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?")
_SECONDS_PER_UNIT = {"s": 1.0, "ms": 0.001, "min": 60.0}


def is_time(text: str) -> bool:
    """Say whether a cell looks like a number, a clock time or a numbered picture's name."""
    return bool(re.fullmatch(r"\d[\d.,:]*|\S*\d\.(jpe?g|png)", text, re.IGNORECASE))


class TimeReader:
    """Read one table's times. Its other cells show whether 1,234 has a decimal comma."""

    def __init__(self, cells: Iterable[str], fps: float) -> None:
        self._fps = fps
        self._decimal_marks = set()
        for cell in cells:
            fraction = re.fullmatch(r".*([.,])\d+", cell)
            if fraction and not _MAYBE_THOUSANDS.fullmatch(cell):
                self._decimal_marks.add(fraction[1])

    def seconds(self, text: str, unit: str) -> float:
        """Read a cell of a column in `unit`: s, ms, min or frame. Raise ValueError with the reason."""
        text = text.lower()
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, seconds = clock.groups("0")
            return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        if unit == "frame":
            return self._frame(text) / self._fps
        if text and (words := _WORDS.fullmatch(text)):
            hours, minutes, seconds = words.groups("0")
            return 3600 * self._number(hours) + 60 * self._number(minutes) + self._number(seconds)
        return self._number(text, whole=unit == "ms") * _SECONDS_PER_UNIT[unit]

    def _frame(self, text: str) -> float:
        if re.search(r"\.[a-z]{3,4}$", text) and (number := frame_number(text)) is not None:
            return number
        number = self._number(text, whole=True)
        if number % 1:
            raise ValueError(f"{text!r} is not a whole frame number")
        return number

    def _number(self, typed: str, *, whole: bool = False) -> float:
        text = _GROUPING_SPACE.sub("", typed)
        if ambiguous := _MAYBE_THOUSANDS.fullmatch(text):
            mark = ambiguous[1]
            other_mark_is_decimal = bool(self._decimal_marks - {mark})
            if whole or other_mark_is_decimal:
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
