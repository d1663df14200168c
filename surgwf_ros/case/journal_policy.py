"""When a case is saved, resumed and archived. The writing itself happens on a thread of its own."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from surgwf_ros.case.journal import Entry, Journal
from surgwf_ros.pringle.record import CaseRecord

log = logging.getLogger(__name__)
_HEARTBEAT_S = 5.0  # An unchanged case is saved this often, to show when the monitor last ran.
_LOCK_WAIT_S = 2.0  # A killed monitor's lock is freed well within this.


class JournalPolicy:
    """Keep a journal in `folder`, or none without one. A failure sets `problem`, and is never raised."""

    def __init__(
        self,
        folder: Path | None = None,
        *,
        resume_within_s: float = 0.0,
        wall_clock: Callable[[], float] = time.time,
    ) -> None:
        self._resume_within_s = resume_within_s
        self._wall_clock = wall_clock
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="journal")
        self._saved: object = None
        self._saved_s = 0.0
        self._suspended = False
        self.problem = ""
        self.news = ""  # What became of the last run's case.
        self._lock: FileLock | None = None
        self._journal = Journal(folder) if folder and self._acquire(folder) else None

    def _acquire(self, folder: Path) -> bool:
        self._lock = FileLock(folder / "lock", timeout=_LOCK_WAIT_S)
        try:
            self._lock.acquire()
        except Timeout:
            self._report(f"another monitor is using {folder}, so this one keeps no journal")
            return False
        except OSError:
            pass  # Saving will say why, and will work again if the disk is freed.
        return True

    def resume(self) -> CaseRecord | None:
        """Return the last run's case with its downtime counted, or archive it if it is too old."""
        record = self._read(self._journal) if self._journal else None
        if self.news:
            log.warning("%s", self.news)
        return record

    def _read(self, journal: Journal) -> CaseRecord | None:
        try:
            entry = journal.last_entry()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self.news = f"{journal.path} cannot be read: {error.strerror}"
            return None
        if entry is None:
            self.news = (
                f"the journal has no record that this version can read; {self._move(journal, 'unreadable')}"
            )
            return None
        record = entry.case
        downtime_s = self._wall_clock() - entry.written_s
        # A clock that was set far back hides the journal's age, so that counts as old too.
        if abs(downtime_s) > self._resume_within_s:
            self.news = f"{record.id} stopped {downtime_s:.0f} s ago; {self._move(journal, record.id)}"
            return None
        downtime_s = max(0.0, downtime_s)
        record.now_s += downtime_s
        self.news = f"resumed {record.id} after {downtime_s:.0f} s of downtime"
        return record

    def save(self, record: CaseRecord) -> None:
        """Append the case if it has changed, and otherwise now and then."""
        if self._journal is None or self._suspended:
            return
        cycles = [(cycle.start_s, cycle.end_s, cycle.blocking.verdict) for cycle in record.cycles]
        summary = (record.id, record.clamp, record.set_by_team, cycles, list(record.alerts.active.values()))
        changed = summary != self._saved
        wall_s = self._wall_clock()
        if changed or abs(wall_s - self._saved_s) >= _HEARTBEAT_S:
            self._saved = summary
            self._saved_s = wall_s
            line = Entry(written_s=wall_s, case=record).model_dump_json()
            self._write(partial(self._journal.append, line, sync=changed))

    def suspend(self, record: CaseRecord) -> None:
        """Stop until the next case, because what follows is replayed and must never be resumed."""
        if self._journal and not self._suspended:
            self._suspended = True
            log.info("the frames are replayed, so no journal is kept")
            if not record.cycles:
                self._write(self._journal.discard)

    def archive(self, record: CaseRecord) -> str:
        """Archive a case that is over, and say where."""
        self._saved = None
        self.save(record)
        discarded = self._suspended and not record.cycles
        self._suspended = False
        self.news = ""
        if self._journal is None or discarded:
            return "no journal was kept"
        return self._move(self._journal, record.id)

    def flush(self) -> None:
        """Wait until all that was saved so far is written."""
        self._writer.submit(lambda: None).result()

    def close(self) -> None:
        """Finish writing, and let another monitor have the folder."""
        self._writer.shutdown()
        if self._lock:
            self._lock.release()

    def _move(self, journal: Journal, case_id: str) -> str:
        target = journal.archive_path(case_id)
        self._write(partial(journal.move_to, target))
        return f"archived as {target}"

    def _write(self, job: Callable[[], None]) -> None:
        def attempt() -> None:
            try:
                job()
            except OSError as error:
                self._report(
                    f"the journal cannot be written ({error.strerror}); a restart would lose the case"
                )
            else:
                self._report("")

        self._writer.submit(attempt)

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.error("%s", problem)
        self.problem = problem
