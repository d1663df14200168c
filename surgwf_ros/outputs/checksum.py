"""Tell a labels.csv that is as it was written from one that holds somebody's work."""

import re
import zlib
from pathlib import Path

from surgwf_ros.errors import InputError

COLUMN = "checksum"  # The last column. Only the first row fills it.
_FIRST_ROW_END = re.compile(rb"(?<=,)(crc[0-9a-f]{8})?(?=\r\n)")
_NO_ROWS = re.compile(rb"start,end,[a-z_,]+\r\n")


def with_checksum(table: bytes) -> bytes:
    """Fill in the checksum of a CSV table whose last column is otherwise empty."""
    blank = _FIRST_ROW_END.sub(b"", table, count=1)
    return _FIRST_ROW_END.sub(b"crc%08x" % zlib.crc32(blank), blank, count=1)


def is_edited(path: Path) -> bool:
    """Say whether the file exists and has changed in any way since it was written, or was never ours."""
    if not path.is_file():
        return False
    table = path.read_bytes()
    if _NO_ROWS.fullmatch(table):
        return False
    return not _FIRST_ROW_END.search(table) or with_checksum(table) != table


def check_unedited(path: Path) -> None:
    if is_edited(path):
        raise InputError(
            f"{path} has been edited, and your labels are never replaced; "
            "move it out of that folder, or choose another --out"
        )
