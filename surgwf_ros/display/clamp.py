"""What the page shows of the clamp and its alerts. The page only lays these words out."""

from dataclasses import dataclass

from surgwf_ros.outputs.messages import BlockingAlert, PringleState
from surgwf_ros.outputs.wording import (
    WORST_CASE,
    blocking_words,
    clamp_words,
    clock_words,
    words,
    worst_case_words,
)
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.pringle.record import Clamp

NOTHING = "–"
NO_CLOCK = "–:––"


@dataclass(frozen=True)
class Clock:
    """The one large clock. `look` names its style, which the words always repeat."""

    look: str
    label: str
    digits: str
    note: str = ""
    share_of_limit: float | None = None


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    note: str = ""
    look: str = ""


@dataclass(frozen=True)
class AlertCard:
    id: int
    announcements: int
    priority: str
    text: str
    age: str
    acknowledged: bool
    is_question: bool


@dataclass(frozen=True)
class ClampView:
    state: str
    cycle: str
    clock: Clock
    worst_case: str  # Empty if there is none, or if the clock shows it.
    tiles: list[Tile]
    alerts: list[AlertCard]
    summary: str  # What is left on the page, as a sentence, once the rest can no longer be trusted.


def clamp_view(pringle: PringleState) -> ClampView:
    closed = pringle.clamp == Clamp.CLOSED
    state = f"clamp {clamp_words(pringle)}"
    worst_case = worst_case_words(pringle)
    summary = [state, clock_words(pringle) if closed else "", worst_case]
    alerts = sorted(pringle.active_alerts, key=lambda alert: (-alert.priority, alert.acknowledged, alert.id))
    return ClampView(
        state=state,
        cycle=f"cycle {pringle.cycle}" if pringle.cycle else "",
        clock=_running_clock(pringle) if closed else _stopped_clock(pringle),
        worst_case="" if pringle.clamp == Clamp.UNKNOWN else worst_case,
        tiles=_tiles(pringle),
        alerts=[_alert_card(alert, pringle.case_time_s) for alert in alerts],
        summary=", ".join(part for part in summary if part),
    )


def _running_clock(pringle: PringleState) -> Clock:
    # In whole seconds, so that the time and the time left change together and add up to the limit.
    left_s = pringle.clamp_limit_s - int(pringle.clamp_elapsed_s)
    limit = minutes(pringle.clamp_limit_s)
    share = min(1.0, pringle.clamp_elapsed_s / pringle.clamp_limit_s)
    digits = minutes(pringle.clamp_elapsed_s)
    if left_s <= 0:
        return Clock("over", "clamped for", digits, f"{minutes(-left_s)} over the limit of {limit}", share)
    look = "near" if left_s <= pringle.clamp_warning_s else "closed"
    return Clock(look, "clamped for", digits, f"{minutes(left_s)} left of {limit}", share)


def _stopped_clock(pringle: PringleState) -> Clock:
    if pringle.clamp == Clamp.UNKNOWN and pringle.worst_case_s:
        note = f"no clock is running; the limit is {minutes(pringle.clamp_limit_s)}"
        return Clock("worst-case", WORST_CASE, minutes(pringle.worst_case_s), note)
    if pringle.clamp == Clamp.UNKNOWN:
        return Clock("unknown", "no clock is running", NO_CLOCK)
    look = "unconfirmed" if pringle.provisional else "open"
    if not pringle.last_clamp_s:
        return Clock(look, "no cycle yet", NO_CLOCK)
    label = "reperfusion, if the clamp is off" if pringle.provisional else "reperfusion"
    minimum = f"the minimum of {minutes(pringle.reperfusion_min_s)}"
    left_s = pringle.reperfusion_min_s - int(pringle.reperfusion_s)
    note = f"{minutes(left_s)} to {minimum}" if left_s > 0 else f"past {minimum}"
    return Clock(look, label, minutes(pringle.reperfusion_s), note)


def _tiles(pringle: PringleState) -> list[Tile]:
    last_cycle = Tile("last cycle", minutes(pringle.last_clamp_s) if pringle.last_clamp_s else NOTHING)
    limit = minutes(pringle.cumulative_limit_s)
    total = Tile("total", minutes(pringle.cumulative_s), f"of {limit}")
    if pringle.cumulative_s >= pringle.cumulative_limit_s:
        total = Tile(total.label, total.value, f"over the limit of {limit}", "over")
    blocking = Tile("blocking", NOTHING)
    if pringle.clamp == Clamp.CLOSED:
        verdict = blocking_words(pringle)
        blocking = Tile(blocking.label, verdict, pringle.blocking_reason, look=verdict)
    return [blocking, last_cycle, total]


def _alert_card(alert: BlockingAlert, now_s: float) -> AlertCard:
    return AlertCard(
        id=alert.id,
        announcements=alert.announcements,
        priority=words(Priority(alert.priority)),
        text=alert.text,
        age=f"raised {minutes(max(0.0, now_s - alert.onset_s))} ago",
        acknowledged=alert.acknowledged,
        is_question=alert.kind == Kind.CLAMP_UNCERTAIN,
    )
