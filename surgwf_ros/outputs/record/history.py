"""What happened in one case, gathered from its clamp states in order."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.outputs.messages import BlockingAlert, PringleState
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.limits import ADJUSTABLE
from surgwf_ros.pringle.record import Clamp

_SAME_TIME_S = 0.01  # Times that are worked out from two states differ by their rounding.


class Source(Enum):
    """Who set a time. It is unknown for one from before the record begins."""

    UNKNOWN = "unknown"
    CAMERA = "camera"
    TEAM = "team"


@dataclass
class CycleRecord:
    number: int
    start_s: float
    started_by: Source
    end_s: float | None = None
    ended_by: Source | None = None
    release_confirmed: bool = False
    blocking: Blocking = Blocking.UNKNOWN
    limit_s: float | None = None  # The one in force at its end.

    def duration_s(self, now_s: float) -> float:
        return (now_s if self.end_s is None else self.end_s) - self.start_s


@dataclass
class AlertRecord:
    id: int
    kind: Kind
    priority: Priority  # The highest that it reached.
    onset_s: float
    cycle: int
    text: str
    acknowledged_s: float | None = None
    end_s: float | None = None
    answer: str = ""  # "on" or "off", for a question that the team's word ended.


class LimitChange(NamedTuple):
    time_s: float
    name: str
    value: float


@dataclass
class CaseHistory:
    """Any object with a message's fields will do for one. Older bags lack some of them."""

    id: str
    end_s: float = 0.0
    models: list[str] = field(default_factory=list)
    cycles: dict[int, CycleRecord] = field(default_factory=dict)
    alerts: dict[int, AlertRecord] = field(default_factory=dict)
    limits: list[LimitChange] = field(default_factory=list)
    labels: dict[str, Track[str]] = field(default_factory=lambda: defaultdict(Track))
    notes: list[str] = field(default_factory=list)
    _label_since: dict[str, tuple[str, float]] = field(default_factory=dict)
    _limits_in_force: dict[str, float] = field(default_factory=dict)
    _active_alerts: set[int] = field(default_factory=set)
    _begun: bool = False

    def add_state(self, state: PringleState) -> None:
        self.end_s = max(self.end_s, state.case_time_s)
        self._add_limits(state)
        self._add_cycle(state)
        self._add_alerts(state)
        self._begun = True

    def add_label(self, time_s: float, level: str, name: str) -> None:
        """Note a level's label, which then stands until the next."""
        last, since_s = self._label_since.get(level, ("", time_s))
        if name and name != last:
            self.labels[level].add(since_s, time_s, last)
            self._label_since[level] = name, time_s

    def add_model(self, model_id: str) -> None:
        if model_id and model_id not in self.models:
            self.models.append(model_id)

    def finish(self) -> None:
        for level, (name, since_s) in self._label_since.items():
            self.labels[level].add(since_s, self.end_s, name)
        self._label_since.clear()

    def _add_limits(self, state: PringleState) -> None:
        for name in ADJUSTABLE:
            value = getattr(state, name, None)
            if value is not None and value != self._limits_in_force.get(name):
                self._limits_in_force[name] = value
                self.limits.append(LimitChange(state.case_time_s, name, value))

    def _add_cycle(self, state: PringleState) -> None:
        for number in [number for number in self.cycles if number > state.cycle]:
            del self.cycles[number]  # The team said that it was part of an earlier one.
        source = Source.TEAM if state.set_by_team else Source.CAMERA
        if state.clamp == Clamp.CLOSED:
            self._add_running_cycle(state, source if self._begun or state.set_by_team else Source.UNKNOWN)
        elif state.cycle in self.cycles:
            self._add_release(self.cycles[state.cycle], state, source)

    def _add_running_cycle(self, state: PringleState, source: Source) -> None:
        start_s = state.case_time_s - state.clamp_elapsed_s
        cycle = self.cycles.setdefault(state.cycle, CycleRecord(state.cycle, start_s, source))
        if start_s < cycle.start_s - _SAME_TIME_S:
            cycle.start_s = start_s
            cycle.started_by = source
        cycle.end_s = None
        cycle.ended_by = None
        cycle.release_confirmed = False
        cycle.limit_s = state.clamp_limit_s
        # A failure stays on record until blocking is seen to work.
        if not (cycle.blocking is Blocking.INEFFECTIVE and state.blocking == Blocking.UNKNOWN):
            cycle.blocking = Blocking(state.blocking)

    def _add_release(self, cycle: CycleRecord, state: PringleState, source: Source) -> None:
        # After a cancelled cycle, reperfusion counts from the release before it.
        cancelled = not state.last_clamp_s
        end_s = cycle.start_s if cancelled else max(cycle.start_s, state.case_time_s - state.reperfusion_s)
        if cycle.end_s is None or abs(end_s - cycle.end_s) > _SAME_TIME_S:
            cycle.end_s = end_s
            cycle.ended_by = source
        # Where a record has no worst case, only the team's word can show that a release was real.
        in_doubt = (
            getattr(state, "worst_case_s", state.case_time_s) >= state.case_time_s - end_s + _SAME_TIME_S
        )
        cycle.release_confirmed |= state.set_by_team or not in_doubt

    def _add_alerts(self, state: PringleState) -> None:
        active = {alert.id: alert for alert in state.active_alerts}
        for alert in active.values():
            self._add_alert(alert)
        for alert_id in self._active_alerts - active.keys():
            ended = self.alerts[alert_id]
            ended.end_s = state.case_time_s
            if ended.kind is Kind.CLAMP_UNCERTAIN and state.set_by_team:
                ended.answer = "on" if state.clamp == Clamp.CLOSED else "off"
        self._active_alerts = set(active)

    def _add_alert(self, alert: BlockingAlert) -> None:
        priority = Priority(alert.priority)
        if alert.id not in self.alerts:
            self.alerts[alert.id] = AlertRecord(
                alert.id, Kind(alert.kind), priority, alert.onset_s, alert.cycle, alert.text
            )
        known = self.alerts[alert.id]
        known.priority = max(known.priority, priority)
        if alert.acknowledged and known.acknowledged_s is None:
            known.acknowledged_s = alert.changed_s
