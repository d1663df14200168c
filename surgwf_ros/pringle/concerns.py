"""The conditions that call for an alert, and their wording.

An alert keeps its text until it is announced again, so a time in it is worded to stay true as the clock runs.
"""

from surgwf_ros.pringle.alerts import Concern, Kind, Priority
from surgwf_ros.pringle.doubts import Cause
from surgwf_ros.pringle.limits import Limits, minutes
from surgwf_ros.pringle.liver import LiverWatch
from surgwf_ros.pringle.record import CaseRecord, Cycle

_REASONS = {
    Cause.PROVISIONAL_RELEASE: "Only the camera saw the release.",
    Cause.RESECTION: "Resection goes on with no clock running.",
    Cause.DARK_LIVER: "The liver is dark, with no clock running.",
    Cause.BRIEF_KNOTTING: "The clock was started by a very brief Knotting.",
    Cause.KNOTTED_AGAIN: "Knotting was seen while the clock ran, so the clamp may have been off in between.",
    Cause.RELEASING_ON_TEAM_CLOCK: "Releasing was seen, but the team started this clock.",
    Cause.WORK_STOPPED: "The resection has stopped, but the clock is running.",
    Cause.UNCLEAR_MANOEUVRE: "The clamp was handled, but the outcome is unclear.",
    Cause.UNSEEN: "The video was lost for long enough to clamp or release.",
    Cause.RESTART: "The monitor was restarted, and may have missed a change.",
    Cause.REPLAY: "Replayed video has set this case's clocks. If this is a patient, start a new case.",
}


def concerns(record: CaseRecord, limits: Limits, liver: LiverWatch) -> dict[Kind, Concern]:
    """List the conditions that hold now."""
    found: dict[Kind, Concern] = {}
    # A provisional release stops a cycle's clock, but withdraws none of its alerts.
    if record.running or record.release_doubt:
        found |= _of_cycle(record, record.cycles[-1], limits, liver)
    if record.cumulative_s >= limits.cumulative_limit_s:
        total = minutes(record.cumulative_s)
        text = f"Clamped for at least {total} in all; the limit is {minutes(limits.cumulative_limit_s)}."
        priority = Priority.HIGH if record.running else Priority.MEDIUM
        found[Kind.CUMULATIVE_EXCEEDED] = Concern(priority, text, repeats=bool(record.running))
    if question := _question(record, limits, limit_announced=Kind.CLAMP_TIME_EXCEEDED in found):
        found[Kind.CLAMP_UNCERTAIN] = question
    if record.blind_since_s is not None and record.now_s - record.blind_since_s >= limits.lost_after_s:
        if record.running:
            lost = Concern(Priority.MEDIUM, "The clamp cannot be watched. Its clock runs on.", repeats=True)
        else:
            lost = Concern(Priority.LOW, "The clamp cannot be watched. Clamping would go unseen.")
        found[Kind.MONITORING_LOST] = lost
    return found


def _of_cycle(record: CaseRecord, cycle: Cycle, limits: Limits, liver: LiverWatch) -> dict[Kind, Concern]:
    found = {}
    number = len(record.cycles)
    elapsed_s = cycle.duration(record.now_s)
    if elapsed_s >= limits.warning_at_s:
        text = f"Clamped for at least {minutes(elapsed_s)}; the limit is {minutes(limits.clamp_limit_s)}."
        if elapsed_s >= limits.clamp_limit_s:
            found[Kind.CLAMP_TIME_EXCEEDED] = Concern(Priority.HIGH, text, number, repeats=True)
        else:
            found[Kind.CLAMP_TIME_WARNING] = Concern(Priority.MEDIUM, text, number)
    if cycle.blocking.failed:
        text = "Blocking looks ineffective. Check the clamp."
        found[Kind.BLOCKING_INEFFECTIVE] = Concern(
            Priority.HIGH, text, number, region=liver.region, colour_change=liver.colour_change
        )
    previous = record.finished_before(cycle)
    if (
        previous
        and previous.released_s is not None
        and cycle.start_confirmed
        and not cycle.start_is_worst_case
    ):
        pause_s = cycle.start_s - previous.released_s
        if pause_s < limits.reperfusion_min_s:
            text = (
                f"Reperfusion lasted {minutes(pause_s)}; the minimum is {minutes(limits.reperfusion_min_s)}."
            )
            found[Kind.REPERFUSION_SHORT] = Concern(Priority.MEDIUM, text, number)
    return found


def _question(record: CaseRecord, limits: Limits, *, limit_announced: bool) -> Concern | None:
    doubt = record.doubts.question
    if doubt is None:
        return None
    text = f"{_REASONS[doubt.cause]} Is the clamp on?"
    if doubt.on_since_s is None:
        return Concern(Priority.MEDIUM, text, doubt.id)
    worst_s = record.now_s - doubt.on_since_s
    text += f" It may have been for {minutes(worst_s)} or more; the limit is {minutes(limits.clamp_limit_s)}."
    if worst_s >= limits.clamp_limit_s and not limit_announced:
        return Concern(Priority.HIGH, text, doubt.id, repeats=True)
    return Concern(Priority.MEDIUM, text, doubt.id)
