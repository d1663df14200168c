"""Keep a case on disk, so that a killed monitor can resume it.

The journal is JSON lines. Each line is the whole case, so the last whole line is all that counts.
"""

import json
import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from surgwf_ros.pringle.record import Case

FORMAT_VERSION = 1
HEARTBEAT_S = 5.0
_TAIL_BYTES = 1 << 20


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    format_version: int = FORMAT_VERSION
    written_s: float  # Unix time.
    case: Case


def new_case_id() -> str:
    return datetime.now().strftime("case-%Y%m%d-%H%M%S-%f")[:-3]


class Journal:
    """One monitor's journal. A failure sets `problem`, and is never raised."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "journal.jsonl"
        self.problem = ""
        self._written_s = 0.0

    def resume(self, wall_s: float, within_s: float) -> tuple[Case | None, str]:
        """Return the case with its downtime counted, or archive it if it is too old. Also say which."""
        try:
            with self.path.open("rb") as file:
                file.seek(max(0, self.path.stat().st_size - _TAIL_BYTES))
                record = _last_record(file.read())
        except (FileNotFoundError, NotADirectoryError):
            return None, ""
        except OSError as error:
            return None, f"{self.path} cannot be read: {error.strerror}"
        if record is None:
            return None, f"the journal has no record that this version can read; {self.archive('unreadable')}"
        downtime_s = wall_s - record.written_s
        # A clock that was set far back hides the journal's age, so that counts as old too.
        if abs(downtime_s) > within_s:
            return None, f"{record.case.id} stopped {downtime_s:.0f} s ago; {self.archive(record.case.id)}"
        record.case.now_s += max(0.0, downtime_s)
        return record.case, f"resumed {record.case.id} after {max(0.0, downtime_s):.0f} s of downtime"

    def save(self, case: Case, wall_s: float, *, changed: bool) -> None:
        """Append the case if it `changed`, and otherwise now and then to show when we last ran."""
        if not changed and abs(wall_s - self._written_s) < HEARTBEAT_S:
            return
        self._written_s = wall_s
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                # The newline comes first, to end a torn record.
                file.write("\n" + Record(written_s=wall_s, case=case).model_dump_json())
                if changed:
                    file.flush()
                    os.fsync(file.fileno())
            self.problem = ""
        except OSError as error:
            self.problem = f"{self.path} cannot be written ({error.strerror}); a restart would lose the case"

    def discard(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def archive(self, case_id: str) -> str:
        """Move the journal aside, and say where."""
        name = f"{datetime.now():%Y%m%d-%H%M%S-%f}-{re.sub(r'[^A-Za-z0-9_-]', '_', case_id)[:80]}.jsonl"
        try:
            (self.path.parent / "archive").mkdir(parents=True, exist_ok=True)
            return f"archived as {self.path.rename(self.path.parent / 'archive' / name)}"
        except OSError as error:
            return f"it could not be archived: {error.strerror}"


def _last_record(tail: bytes) -> Record | None:
    for line in reversed(tail.splitlines()):
        try:
            if json.loads(line)["format_version"] == FORMAT_VERSION:
                return Record.model_validate_json(line)
            return None
        except (ValueError, KeyError, TypeError):
            continue
    return None
