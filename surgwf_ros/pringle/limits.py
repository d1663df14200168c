"""The team's limits, and the conditions that call for an alert."""

from pydantic import Field

from surgwf_ros.pringle.alerts import Concern, Kind, Priority
from surgwf_ros.pringle.evidence import Colour, Region
from surgwf_ros.pringle.record import CaseRecord
from surgwf_ros.settings import Settings


class Limits(Settings):
    """Local protocol values, in seconds of case time. They are not a standard."""

    clamp_limit_s: float = Field(900.0, gt=0)
    clamp_warning_s: float = Field(120.0, ge=0)
    reperfusion_min_s: float = Field(300.0, ge=0)
    cumulative_limit_s: float = Field(7200.0, gt=0)
    lost_after_s: float = Field(15.0, gt=0)
    alert_repeat_s: float = Field(120.0, gt=0)


def minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def concerns(
    record: CaseRecord, limits: Limits, region: Region, colour_change: Colour
) -> dict[Kind, Concern]:
    """List the conditions that hold now."""
    found = {}
    cycle, number = record.running, len(record.cycles)
    if cycle:
        elapsed = f"Clamped for {minutes(record.elapsed_s)}; the limit is {minutes(limits.clamp_limit_s)}."
        if record.elapsed_s >= limits.clamp_limit_s:
            found[Kind.CLAMP_TIME_EXCEEDED] = Concern(Priority.HIGH, elapsed, number, repeats=True)
        elif record.elapsed_s >= limits.clamp_limit_s - limits.clamp_warning_s:
            found[Kind.CLAMP_TIME_WARNING] = Concern(Priority.MEDIUM, elapsed, number)
        if cycle.blocking.failed:
            text = "Blocking looks ineffective. Check the clamp."
            found[Kind.BLOCKING_INEFFECTIVE] = Concern(
                Priority.HIGH, text, number, False, region, colour_change
            )
        if (
            record.released_s is not None
            and (pause := cycle.start_s - record.released_s) < limits.reperfusion_min_s
        ):
            text = f"Reperfusion lasted {minutes(pause)}; the minimum is {minutes(limits.reperfusion_min_s)}."
            found[Kind.REPERFUSION_SHORT] = Concern(Priority.MEDIUM, text, number)
    if record.cumulative_s >= limits.cumulative_limit_s:
        text = f"Clamped for {minutes(record.cumulative_s)} in all; the limit is {minutes(limits.cumulative_limit_s)}."
        priority = Priority.HIGH if cycle else Priority.MEDIUM
        found[Kind.CUMULATIVE_EXCEEDED] = Concern(priority, text, repeats=bool(cycle))
    if record.question:
        found[Kind.CLAMP_UNCERTAIN] = Concern(Priority.MEDIUM, record.question, record.questions)
    if record.blind_since_s is not None and record.now_s - record.blind_since_s >= limits.lost_after_s:
        found[Kind.MONITORING_LOST] = (
            Concern(Priority.MEDIUM, "The clamp cannot be watched. Its clock runs on.", repeats=True)
            if cycle
            else Concern(Priority.LOW, "The clamp cannot be watched. Clamping would go unseen.")
        )
    return found
