"""What the team's word does to the record."""

from surgwf_ros.pringle.doubts import Cause
from surgwf_ros.pringle.record import CaseRecord, Clamp, Cycle

_SOON_S = 60.0  # A liver does not recover in this time, and a slip of the finger is noticed within it.
_SAME_START_S = 90.0  # A doubt is dated early on purpose, so one this near a start is about that start.
_FALSE_START_S = 120.0  # After this, "off" is more likely a release than an answer about the start.


def clamp_on(record: CaseRecord, seconds_ago: float) -> None:
    """Start, back-date or carry on a cycle. This never shortens one."""
    since_s = record.now_s - seconds_ago if seconds_ago else _earliest_start_s(record)
    answers_a_doubt = record.doubts.question is not None or record.release_doubt is not None
    if continued := _continued_cycle(record, since_s):
        record.carry_on(continued)
    known_start_s = record.running.start_s if record.running else record.now_s
    cycle = record.start_cycle(since_s)
    cycle.start_confirmed = True
    if cycle.start_s < known_start_s:
        cycle.start_is_worst_case = not seconds_ago
    cycle.held_by_team |= not answers_a_doubt
    record.said_off_s = None
    _settle(record)


def clamp_off(record: CaseRecord, seconds_ago: float, *, resecting: bool) -> None:
    """End the running cycle, or confirm or back-date the last release."""
    when_s = record.now_s - seconds_ago
    question = record.doubts.question
    cause = question.cause if question else None
    if cycle := record.running:
        never_on = cause is Cause.BRIEF_KNOTTING and record.elapsed_s < _FALSE_START_S
        record.end_cycle(cycle.start_s if never_on else when_s)
        record.said_off_s = None if seconds_ago else record.now_s
    elif record.cycles and (end_s := record.cycles[-1].end_s) is not None and when_s < end_s:
        record.end_cycle(when_s)
    record.clamp = Clamp.OPEN
    record.off_until_s = record.now_s
    record.unclamped_resection |= cause is Cause.RESECTION or (resecting and not record.cycles)
    _settle(record)


def _earliest_start_s(record: CaseRecord) -> float:
    """Return what a plain "on" dates from: now, unless it answers a question or denies a release."""
    asking = record.doubts.question is not None
    known_start_s = record.running.start_s if record.running else record.now_s
    starts = [record.now_s]
    for doubt in record.doubts.open:
        if doubt.on_since_s is None:
            continue
        denies_release = doubt.cause is Cause.PROVISIONAL_RELEASE and record.running is None
        # An answer to one question says nothing against an older doubt, and must not make that vanish.
        is_older = asking and known_start_s - doubt.on_since_s > _SAME_START_S
        if doubt.asked or denies_release or is_older:
            starts.append(doubt.on_since_s)
    if record.said_off_s is not None and record.now_s - record.said_off_s <= _SOON_S:
        starts.append(record.cycles[-1].start_s)
    return min(starts)


def _continued_cycle(record: CaseRecord, since_s: float) -> Cycle | None:
    """Return the first cycle that cannot have ended, if the clamp has been on since then."""
    for cycle in record.cycles:
        if cycle.end_s is None:
            continue
        # Next to a running clock, the release was followed by a Knotting, so it was real however soon that came.
        slack_s = _SOON_S if cycle is record.cycles[-1] else 0.0
        if since_s < cycle.end_s + slack_s:
            return cycle
    return None


def _settle(record: CaseRecord) -> None:
    record.set_by_team = True
    record.doubts.open.clear()
    record.unseen_since_s = None
