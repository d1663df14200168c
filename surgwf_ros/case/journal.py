"""The files that keep a case, so that a killed monitor can resume it.

The journal is JSON lines, one for each change. Each line is the whole case, so the last whole line is all that
counts. A small heartbeat file beside it says when the monitor last ran.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from surgwf_ros.case.journal_v1 import migrate
from surgwf_ros.case.moment import Moment
from surgwf_ros.pringle.record import CaseRecord

FORMAT_VERSION = 2
MAX_BYTES = 16_000_000  # Thousands of changes. Past this the journal starts again from its last line.
_HEARTBEAT_BYTES = 4096  # One block, which can be overwritten in place even on a full disk.
_LONGEST_NAME = 80  # Of a case's id in a file name.
_PRIVATE_FILE = 0o600
_PRIVATE_FOLDER = 0o700


class Entry(BaseModel):
    """One line."""

    model_config = ConfigDict(defer_build=True)

    format_version: int = FORMAT_VERSION
    written: Moment
    case: CaseRecord


class Heartbeat(BaseModel):
    """The times in a record that move while nothing changes."""

    model_config = ConfigDict(defer_build=True)

    written: Moment
    case_id: str
    now_s: float
    active_s: float | None
    last_seen_s: float | None
    off_until_s: float
    journal_current: bool = True  # False if a change could not be written.

    @classmethod
    def of(cls, record: CaseRecord, written: Moment) -> "Heartbeat":
        return cls(
            written=written,
            case_id=record.id,
            now_s=record.now_s,
            active_s=record.active_s,
            last_seen_s=record.last_seen_s,
            off_until_s=record.off_until_s,
        )


def _parse(line: bytes) -> Entry | None:
    """Return None for a line of a newer format, and raise ValueError for a damaged one."""
    try:
        values = json.loads(line)
        if values["format_version"] == 1:
            values = migrate(values)
        return Entry.model_validate(values) if values["format_version"] == FORMAT_VERSION else None
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(error) from None


def read_entries(path: Path) -> Iterator[Entry]:
    """Yield each whole line of a journal."""
    with path.open("rb") as file:
        while line := file.readline(MAX_BYTES):
            with suppress(ValueError):
                if entry := _parse(line):
                    yield entry


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, _PRIVATE_FILE)


class Journal:
    """Each method may raise OSError."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "journal.jsonl"
        self._heartbeat = folder / "heartbeat.json"

    def make_private(self) -> None:
        """Make the folder, and shut other users out of it and of all that it holds."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(_PRIVATE_FOLDER)
        if self.path.is_file():
            self.path.chmod(_PRIVATE_FILE)

    def last_entry(self) -> Entry | None:
        """Return the last whole line, or None if there is none that this version can read."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - MAX_BYTES))
            lines = file.read(MAX_BYTES).splitlines()
        for line in reversed(lines):
            with suppress(ValueError):  # A torn line.
                return _parse(line)
        return None

    def last_heartbeat(self, entry: Entry) -> Heartbeat:
        """Return the last sign of life: the heartbeat that followed this entry, or else the entry's own times."""
        try:
            heartbeat = Heartbeat.model_validate_json(self._heartbeat.read_bytes())
        except (OSError, ValueError):
            return Heartbeat.of(entry.case, entry.written)
        follows = heartbeat.case_id == entry.case.id and heartbeat.now_s >= entry.case.now_s
        return heartbeat if follows else Heartbeat.of(entry.case, entry.written)

    def append(self, line: str) -> None:
        self.make_private()
        text = "\n" + line  # The newline comes first, to end a torn line.
        if self.path.exists() and self.path.stat().st_size + len(text.encode()) > MAX_BYTES:
            fresh = self.path.with_suffix(".partial")
            _write_through(fresh, "w", text)
            fresh.replace(self.path)
        else:
            _write_through(self.path, "a", text)

    def beat(self, heartbeat: Heartbeat) -> None:
        with open(self._heartbeat, "r+b", opener=_open_private) as file:
            file.write(heartbeat.model_dump_json().encode().ljust(_HEARTBEAT_BYTES))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def archive_path(self, case_id: str) -> Path:
        name = re.sub(r"[^A-Za-z0-9_-]", "_", case_id)[:_LONGEST_NAME]
        return self.folder / "archive" / f"{datetime.now():%Y%m%d-%H%M%S-%f}-{name}.jsonl"

    def move_to(self, target: Path) -> None:
        target.parent.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
        self.path.rename(target)


def _write_through(path: Path, mode: str, text: str) -> None:
    with open(path, mode, encoding="utf-8", opener=_open_private) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
