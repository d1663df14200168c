"""When a case is saved, resumed and archived. The writing itself happens on a thread of its own."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from surgwf_ros.case.journal import Entry, Heartbeat, Journal
from surgwf_ros.case.moment import Moment
from surgwf_ros.case.resume import Resumption, resume
from surgwf_ros.pringle.record import CaseRecord

log = logging.getLogger(__name__)
_HEARTBEAT_S = 1.0
_LOCK_WAIT_S = 2.0  # A killed monitor's lock is freed well within this.


class JournalPolicy:
    """Keep a journal in `folder`, or none without one. A failure sets `problem`, and is never raised."""

    def __init__(
        self,
        folder: Path | None = None,
        *,
        resume_within_s: float = 0.0,
        now: Callable[[], Moment] = Moment.now,
    ) -> None:
        self._resume_within_s = resume_within_s
        self._now = now
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="journal")
        self._last_job: Future[None] | None = None
        self._saved: object = None
        self._beat_s = -_HEARTBEAT_S
        self._current = True  # Whether the last change reached the disk.
        self._suspended = False
        self._kept_through_replay = False
        self.problem = ""
        self.news = ""  # What became of the last run's case.
        self._lock: FileLock | None = None
        self._journal = self._claim(Journal(folder)) if folder else None

    def _claim(self, journal: Journal) -> Journal | None:
        self._lock = FileLock(journal.folder / "lock", timeout=_LOCK_WAIT_S, mode=0o600)
        try:
            journal.make_private()
            self._lock.acquire()
        except Timeout:
            self._report(f"another monitor is using {journal.folder}, so this one keeps no journal")
            return None
        except OSError:
            pass  # Saving will say why, and will work again if the disk is freed.
        return journal

    def resume(self) -> Resumption | None:
        """Return the last run's case, or archive it if it is over."""
        resumption = self._read(self._journal) if self._journal else None
        if self.news:
            log.warning("%s", self.news)
        return resumption

    def _read(self, journal: Journal) -> Resumption | None:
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
        heartbeat = journal.last_heartbeat(entry)
        resumption = resume(entry, heartbeat, self._now(), self._resume_within_s)
        if resumption:
            self.news = f"resumed {record.id} after {resumption.downtime_s:.0f} s of downtime"
        else:
            stopped = f"{record.id} stopped {self._now().seconds_since(heartbeat.written):.0f} s ago"
            if record.running:
                stopped += ", with its clamp clock running"
            self.news = f"{stopped}; {self._move(journal, record.id)}"
        return resumption

    def save(self, record: CaseRecord) -> None:
        """Append the case if it has changed, and keep the heartbeat going."""
        if self._journal is None or self._suspended:
            return
        now = self._now()
        summary = _summary(record)
        changed = summary != self._saved
        # A disk that hangs gets no backlog of heartbeats.
        idle = self._last_job is None or self._last_job.done()
        if not (changed or (idle and now.steady_s - self._beat_s >= _HEARTBEAT_S)):
            return
        self._saved = summary
        self._beat_s = now.steady_s
        if changed or not self._current:
            self._submit(
                partial(self._append, self._journal, Entry(written=now, case=record).model_dump_json())
            )
        self._submit(partial(self._beat, self._journal, Heartbeat.of(record, now)))

    def suspend(self, record: CaseRecord) -> None:
        """Stop saving, because what follows is replayed, and a restart should not take it for a patient."""
        if self._journal and not self._suspended:
            self._suspended = True
            log.info("the frames are replayed, so no journal is kept")
            self._kept_through_replay = bool(record.cycles)
            if not self._kept_through_replay:
                self._submit(self._journal.discard)

    def unsuspend(self) -> None:
        if self._suspended:
            self._suspended = False
            self._saved = None
            log.info("the replay is over, so the journal is kept again")

    def archive(self, record: CaseRecord) -> str:
        """Archive a case that is over, and say where."""
        self._saved = None
        self.save(record)
        discarded = self._suspended and not self._kept_through_replay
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
        self._submit(partial(journal.move_to, target))
        return f"archived as {target}"

    def _submit(self, job: Callable[[], None]) -> None:
        def attempt() -> None:
            try:
                job()
            except OSError as error:
                self._report(
                    f"the journal cannot be written ({error.strerror}); a restart would lose the case"
                )

        self._last_job = self._writer.submit(attempt)

    def _append(self, journal: Journal, line: str) -> None:
        self._current = False
        journal.append(line)
        self._current = True
        self._report("")

    def _beat(self, journal: Journal, heartbeat: Heartbeat) -> None:
        with suppress(OSError):  # A missing heartbeat only makes the downtime look longer.
            journal.beat(heartbeat.model_copy(update={"journal_current": self._current}))

    def _report(self, problem: str) -> None:
        if problem and problem != self.problem:
            log.error("%s", problem)
        self.problem = problem


def _summary(record: CaseRecord) -> object:
    """Return what must differ for a record to count as changed."""
    return (
        (record.id, record.model, record.clamp, record.set_by_team, record.said_off_s),
        (record.model_id, dict(record.limits), dict(record.labels)),
        (record.unclamped_resection, record.pauses_to_reperfuse),
        [(c.start_s, c.end_s, c.held_by_team, c.darkened) for c in record.cycles],
        [(c.blocking.verdict, c.blocking.failed, c.blocking.baseline is None) for c in record.cycles],
        [(doubt.id, doubt.weight, doubt.asked) for doubt in record.doubts.open],
        list(record.alerts.active.values()),
    )
