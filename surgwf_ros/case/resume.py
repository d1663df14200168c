"""Whether a restarted monitor takes up the case in its journal, and how far it may trust it."""

from dataclasses import dataclass

from surgwf_ros.case.journal import Entry, Heartbeat
from surgwf_ros.case.moment import Moment
from surgwf_ros.pringle.record import CaseRecord, Clamp
from surgwf_ros.pringle.visibility import MISSABLE_S

_LARGEST_CLOCK_ERROR_S = 14 * 3600.0  # A hardware clock that keeps local time is out by at most this.


@dataclass(frozen=True)
class Resumption:
    record: CaseRecord  # With the downtime counted.
    downtime_s: float
    doubted_since_s: float | None  # The case time from which the record may have missed a change.


def resume(entry: Entry, heartbeat: Heartbeat, now: Moment, within_s: float) -> Resumption | None:
    """Return None for a case that is surely over."""
    record = entry.case
    downtime_s = now.seconds_since(heartbeat.written)
    recent = 0 <= downtime_s <= within_s
    if not recent:
        # Across a reboot only the wall clock can tell, and it may have been set.
        clock_may_be_wrong = not now.same_boot(heartbeat.written) and downtime_s < _LARGEST_CLOCK_ERROR_S
        may_be_clamped = record.running or record.doubts.worst or not heartbeat.journal_current
        if not (within_s and clock_may_be_wrong and (may_be_clamped or downtime_s < 0)):
            return None
    downtime_s = max(0.0, downtime_s)
    doubted_since_s = None
    if not heartbeat.journal_current:
        doubted_since_s = record.now_s
    else:
        record.last_seen_s = heartbeat.last_seen_s
        record.off_until_s = heartbeat.off_until_s
        if not recent:
            doubted_since_s = heartbeat.now_s
        elif downtime_s >= MISSABLE_S and not record.running:
            record.clamp = Clamp.UNKNOWN
            if record.cycles or record.set_by_team:
                doubted_since_s = heartbeat.now_s
    record.active_s = heartbeat.active_s
    record.now_s = heartbeat.now_s + downtime_s
    record.resumed = True
    return Resumption(record, downtime_s, doubted_since_s)
