"""Alerts, and the board that turns standing conditions into one message a change."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

from surgwf_ros.pringle.evidence import Colour, Region


class Kind(IntEnum):
    BLOCKING_INEFFECTIVE = 1
    CLAMP_TIME_WARNING = 2
    CLAMP_TIME_EXCEEDED = 3
    REPERFUSION_SHORT = 4
    CUMULATIVE_EXCEEDED = 5
    CLAMP_UNCERTAIN = 6
    MONITORING_LOST = 7


class Priority(IntEnum):
    LOW = 1
    MEDIUM = 2
    HIGH = 3


@dataclass(frozen=True)
class Concern:
    """A condition that holds now."""

    priority: Priority
    text: str
    occasion: int = 0  # Another occasion of one kind, such as the next cycle, is another alert.
    repeats: bool = False
    region: Region = field(default_factory=Region)
    colour_change: Colour = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Alert:
    id: int
    kind: Kind
    concern: Concern
    cycle: int
    onset_s: float
    onset_stamp_s: float
    announced_s: float
    changed_s: float
    announcements: int = 1
    active: bool = True
    acknowledged: bool = False
    case_id: str = ""


@dataclass
class AlertBoard:
    """The active alerts, at most one of each kind."""

    active: dict[Kind, Alert] = field(default_factory=dict)
    last_id: int = 0

    def update(
        self,
        concerns: dict[Kind, Concern],
        *,
        case_id: str,
        now_s: float,
        stamp_s: float,
        cycle: int,
        repeat_s: float,
    ) -> list[Alert]:
        """Make the board match `concerns`, and return each change."""
        changes = []
        for kind, alert in list(self.active.items()):
            if kind not in concerns or concerns[kind].occasion != alert.concern.occasion:
                changes.append(replace(self.active.pop(kind), active=False, changed_s=now_s))
        for kind, concern in concerns.items():
            old = self.active.get(kind)
            if old is None:
                self.last_id += 1
                new = Alert(
                    self.last_id,
                    kind,
                    concern,
                    cycle,
                    onset_s=now_s,
                    onset_stamp_s=stamp_s,
                    announced_s=now_s,
                    changed_s=now_s,
                    case_id=case_id,
                )
            elif concern.priority > old.concern.priority or (
                concern.repeats and now_s - old.announced_s >= repeat_s
            ):
                new = replace(old, concern=concern, announced_s=now_s, changed_s=now_s)
                new = replace(new, announcements=old.announcements + 1, acknowledged=False)
            elif concern.priority < old.concern.priority:
                new = replace(old, concern=concern, changed_s=now_s)
            else:
                continue
            self.active[kind] = new
            changes.append(new)
        return changes

    def withdraw_all(self, now_s: float) -> list[Alert]:
        withdrawn = [replace(alert, active=False, changed_s=now_s) for alert in self.active.values()]
        self.active = {}
        return withdrawn

    def acknowledge(self, alert_id: int, now_s: float) -> Alert | None:
        for kind, alert in self.active.items():
            if alert.id == alert_id:
                self.active[kind] = replace(alert, acknowledged=True, changed_s=now_s)
                return self.active[kind]
        return None
