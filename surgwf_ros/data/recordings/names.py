"""What files' names say about their kind, their order and their times."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from surgwf_ros.errors import InputError

BAG_SUFFIXES = {".bag", ".mcap", ".db3", ".zstd"}
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_DIGITS = re.compile(r"\d+")
# 20240131_101500 or 2024-01-31T10-15-00.250
_DATE_AND_TIME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)[-_T ]?([0-2]\d)[-_.:]?([0-5]\d)[-_.:]?([0-5]\d)"
    r"(\.\d+)?(?!\d)"
)
# A ROS stamp as sec_nsec. Short seconds, as in simulation, need the nanoseconds padded.
_SEC_NSEC = re.compile(r"(?<!\d)(?:([1-3]\d{9})[_-](\d{1,9})|(\d+)[_-](\d{9}))$")
_UNIX_SECONDS = (10**9, 4 * 10**9)  # From 2001 to 2096. No frame count is this high.
_TICKS_A_SECOND = (1, 10**3, 10**6, 10**9)
_NAMES_A_CASE = re.compile(r"(case|patient|subject|operation|surgery)[-_ ]?$", re.IGNORECASE)
_LONGEST_PART_S = 6 * 3600  # Files that start further apart than this are taken for different operations.
_FEW_PARTS = 10  # A greater step in a number shows that it does not count the parts.


def natural_order(path: Path) -> list[str | int]:
    """Sort `part_2` before `part_10`."""
    return [int(piece) if odd % 2 else piece for odd, piece in enumerate(re.split(r"(\d+)", path.name))]


def clock_times(stems: Sequence[str]) -> list[Decimal] | None:
    """Return each name's time in seconds, if the names are clock readings and not frame numbers."""
    dates = [_DATE_AND_TIME.search(stem) for stem in stems]
    if all(date and not _DIGITS.search(date.string, date.end()) for date in dates):
        times = [_date_seconds(date) for date in dates if date]
        if len(set(times)) == len(stems):
            return times
    stamps = [_SEC_NSEC.search(stem) for stem in stems]
    if all(stamps):
        pairs = [[int(group) for group in stamp.groups() if group] for stamp in stamps if stamp]
        # After a session's start time, numbers this small count frames.
        if max(nsec for _, nsec in pairs) >= 10**7:
            return [sec + Decimal(nsec) / 10**9 for sec, nsec in pairs]
    numbers = frame_numbers(stems)
    for ticks in _TICKS_A_SECOND:
        if all(_UNIX_SECONDS[0] <= number / ticks < _UNIX_SECONDS[1] for number in numbers):
            return [number / ticks for number in numbers]
    return None


def _date_seconds(date: re.Match[str]) -> Decimal:
    try:
        when = datetime.strptime("".join(date.groups()[:6]), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    except ValueError:
        raise InputError(f"{date[0]} in a file's name is not a date and a time") from None
    return int(when.timestamp()) + Decimal(date[7] or 0)


def all_numbers(stem: str) -> list[Decimal]:
    return [Decimal(text) for text in _NUMBER.findall(stem)]


def frame_numbers(stems: Sequence[str]) -> list[Decimal]:
    """Return the last number that differs between the names, each of which must hold a number."""
    rows = [_NUMBER.findall(stem) for stem in stems]
    places = range(-1, -1 - min(map(len, rows)), -1)
    place = next((place for place in places if len({row[place] for row in rows}) > 1), -1)
    texts = [row[place] for row in rows]
    if _dot_only_separates(texts, stems[0]):
        texts = [text.partition(".")[2] for text in texts]
    return [Decimal(text) for text in texts]


def _dot_only_separates(texts: list[str], stem: str) -> bool:
    """Tell `video01.0003`, which is frame 3, from `t_1.200`, which is a decimal."""
    if not all("." in text for text in texts):
        return False
    wholes = {text.partition(".")[0] for text in texts}
    if len(texts) == 1:  # With no other name to compare it with, only its spelling can tell.
        return bool(re.search(r"([^\W\d_]{2}\d+|\D0\d)\.\d{3,}$", stem))
    return len(wholes) == 1 and 0 < int(wholes.pop()) < _UNIX_SECONDS[0]


def parts_in_order(folder: Path, videos: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """Order a folder's videos as the parts of one operation, and say which seem to be missing."""
    parts = sorted(videos, key=natural_order)
    if len(parts) == 1:
        return parts, []
    refusal = InputError(
        f"{folder}: {parts[0].name} to {parts[-1].name} are not named as the parts of one operation; "
        "name one video, or list the parts in order, with --then or in dataset.yaml"
    )
    stems = [part.stem for part in parts]
    dates = [date for stem in stems if (date := _DATE_AND_TIME.search(stem))]
    if len(dates) == len(stems):
        if any(not 0 <= _date_seconds(b) - _date_seconds(a) <= _LONGEST_PART_S for a, b in pairwise(dates)):
            raise refusal
        stems = [_DATE_AND_TIME.sub("", stem) for stem in stems]
    words = {tuple(_DIGITS.split(stem.lower())) for stem in stems}
    if len(words) > 1 or len({part.stem for part in parts}) < len(parts):
        raise refusal
    columns = zip(*(map(int, _DIGITS.findall(stem)) for stem in stems), strict=True)
    counters = [
        (word, column) for word, column in zip(words.pop(), columns, strict=False) if len(set(column)) > 1
    ]
    if len(counters) > 1 or any(_NAMES_A_CASE.search(word) for word, _ in counters):
        raise refusal
    return parts, [
        f"a part seems to be missing after {part.name}, so later times may be early"
        for _, column in counters
        for part, (number, following) in zip(parts, pairwise(column), strict=False)
        if 1 < following - number <= _FEW_PARTS
    ]
