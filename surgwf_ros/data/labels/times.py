"""Times as people type them."""

import re
from collections.abc import Iterable

from surgwf_ros.data.recordings.folder import frame_number

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_WORDS = re.compile(
    r"(?:([\d.,]+)\s*h\w*?)?\s*(?:([\d.,]+)\s*(?:m|mins?|minutes?|'))?\s*(?:([\d.,]+)\s*(?:s|secs?|seconds?|\"))?"
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_SCALES = {"s": 1.0, "ms": 0.001, "min": 60.0}


def is_time(text: str) -> bool:
    return bool(re.fullmatch(r"\d[\d.,:]*|\S*\d\.(jpe?g|png)", text, re.IGNORECASE))


class TimeReader:
    """Read one table's times. Its other cells show whether 1,234 has a decimal comma."""

    def __init__(self, cells: Iterable[str], fps: float) -> None:
        self._fps = fps
        marks = (re.fullmatch(r".*([.,])\d+", cell) for cell in cells if not _MAYBE_THOUSANDS.fullmatch(cell))
        self._decimal_marks = {mark[1] for mark in marks if mark}

    def seconds(self, text: str, unit: str) -> float:
        """Read a cell of a column in `unit`: s, ms, min or frame. Raise ValueError with the reason."""
        text = text.lower()
        if clock := _CLOCK.fullmatch(text):
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        if unit == "frame":
            return self._frame(text) / self._fps
        if text and (words := _WORDS.fullmatch(text)):
            return sum(
                scale * self._number(part or "0")
                for scale, part in zip((3600, 60, 1), words.groups(), strict=True)
            )
        return self._number(text, whole=unit == "ms") * _SCALES[unit]

    def _frame(self, text: str) -> float:
        if re.search(r"\.[a-z]{3,4}$", text) and (number := frame_number(text)) is not None:
            return number
        number = self._number(text, whole=True)
        if number % 1:
            raise ValueError(f"{text!r} is not a whole frame number")
        return number

    def _number(self, typed: str, *, whole: bool = False) -> float:
        text = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", typed)  # noqa: RUF001
        if maybe := _MAYBE_THOUSANDS.fullmatch(text):
            if whole or self._decimal_marks - {maybe[1]}:
                text = text.replace(maybe[1], "")
            elif maybe[1] == "," and not self._decimal_marks:
                raise ValueError(
                    f"{typed!r} could have a decimal comma or a thousands separator; write it without"
                )
        elif grouped := re.fullmatch(r"(\d{1,3}([.,])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+|\2\d{3})", text):
            text = text.replace(grouped[2], "")
        if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?", text):
            raise ValueError(
                f"{typed!r} is not a time; write seconds, MM:SS or HH:MM:SS from the recording's start"
            )
        return float(text.replace(",", "."))
