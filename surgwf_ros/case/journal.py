"""The file that keeps a case, so that a killed monitor can resume it.

The journal is JSON lines. Each line is the whole case, so the last whole line is all that counts.
"""

import json
import os
import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from surgwf_ros.pringle.record import CaseRecord

FORMAT_VERSION = 1
_TAIL_BYTES = 1 << 20  # Far more than a line, which is a few kB.
_LONGEST_NAME = 80  # Of a case's id in a file name.


class Entry(BaseModel):
    """One line."""

    model_config = ConfigDict(defer_build=True)

    format_version: int = FORMAT_VERSION
    written_s: float  # Unix time.
    case: CaseRecord


class Journal:
    """Each method may raise OSError."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "journal.jsonl"

    def last_entry(self) -> Entry | None:
        """Return the last whole line, or None if there is none that this version can read."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _TAIL_BYTES))
            lines = file.read().splitlines()
        for line in reversed(lines):
            try:
                if json.loads(line)["format_version"] != FORMAT_VERSION:
                    return None
                entry = Entry.model_validate_json(line)
            except (ValueError, KeyError, TypeError):
                continue  # A torn line.
            board = entry.case.alerts
            board.active = {
                kind: replace(alert, case_id=entry.case.id) for kind, alert in board.active.items()
            }
            return entry
        return None

    def append(self, line: str, *, sync: bool) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + line)  # The newline comes first, to end a torn line.
            if sync:
                file.flush()
                os.fsync(file.fileno())

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def archive_path(self, case_id: str) -> Path:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", case_id)[:_LONGEST_NAME]
        return self.path.parent / "archive" / f"{datetime.now():%Y%m%d-%H%M%S-%f}-{name}.jsonl"

    def move_to(self, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        self.path.rename(target)
