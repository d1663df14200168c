"""Read a label file's text or JSON, within limits that bound the memory that it can take."""

import json
from pathlib import Path
from typing import Any

import charset_normalizer

from surgwf_ros.errors import InputError

# Size alone bounds little: a cell or a JSON value of two bytes takes a hundred in memory, and a segment more.
MAX_BYTES = 100_000_000
MAX_ROWS = 2_000_000  # Nine hours at 60 frames a second.
MAX_CELLS = 12_000_000
MAX_JSON_VALUES = 4_000_000
MAX_SEGMENTS = 1_000_000  # After the rows that repeat a label are joined.
MAX_LABEL_LENGTH = 500


def check_limit(source: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{source} is over a label file's limit of {limit:,} {what}")


def read_text(path: Path) -> str:
    """Return the text, with every line ended by a bare newline."""
    check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
    match = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if match is None:
        raise InputError(f"{path} is not text; save it as CSV or xlsx")
    text = str(match)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def parse_json(text: str, source: object) -> Any:
    check_json_size(text, source)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}") from None


def check_json_size(text: str, source: object) -> None:
    check_limit(source, sum(map(text.count, ",:[{")), MAX_JSON_VALUES, "JSON keys and values")
