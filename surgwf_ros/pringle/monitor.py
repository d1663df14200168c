"""The clamp clock: recognition and the team's word in, cycles and alerts out."""

from collections.abc import Callable

from surgwf_ros.errors import InputError
from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.evidence import Evidence, Region
from surgwf_ros.pringle.limits import Limits, concerns, minutes
from surgwf_ros.pringle.liver import LiverWatch
from surgwf_ros.pringle.manoeuvres import LONGEST_MANOEUVRE_S, Event, ManoeuvreDetector
from surgwf_ros.pringle.record import CaseRecord, Clamp
from surgwf_ros.pringle.state import PringleState
from surgwf_ros.pringle.visibility import MAX_WEIGHT_S, MISSABLE_S, STEADY_S, Visibility

MAX_CORRECTION_S = 6 * 3600.0
_OPEN_AFTER_S = 10.0
_SAME_KNOT_S = 60.0


class PringleMonitor:
    """Follow one case. When in doubt it starts the clock early, stops it late, and asks.

    `stamp` turns case time into the time that alerts give as their onset.
    """

    def __init__(
        self,
        limits: Limits,
        record: CaseRecord | None = None,
        stamp: Callable[[float], float] = lambda case_s: case_s,
    ) -> None:
        self.limits = limits
        self.record = record or CaseRecord()
        self._stamp = stamp
        self._detector = ManoeuvreDetector()
        self._changes: list[Alert] = []
        self._visibility = Visibility(self.record)
        self._liver = LiverWatch(self.record)
        self._role: str | None = None
        self._role_s = 0.0  # How long that role has been seen without a break.

    def observe(self, time_s: float, evidence: Evidence | None, reason: str = "") -> None:
        """Take one frame's evidence, or the `reason` why it gave none."""
        self.record.now_s = max(self.record.now_s, time_s)
        if evidence is None:
            self._visibility.unusable_frame(time_s)
            self._liver.unusable_frame(reason)
        else:
            self._weigh(time_s, evidence)
        self.tick(time_s)

    def _weigh(self, time_s: float, evidence: Evidence) -> None:
        weight_s = self._visibility.usable_frame(time_s, evidence)
        if self._visibility.gap_s:
            self._role_s = 0.0
        elif evidence.role == self._role:
            self._role_s += weight_s
        else:
            self._role_s = weight_s
        self._role = evidence.role
        if self._visibility.gap_s > LONGEST_MANOEUVRE_S:
            self._act(self._detector.finish())
        earliest_s = self._visibility.earliest_start_s(time_s, weight_s, evidence.lag_s)
        self._act(self._detector.observe(evidence, weight_s, earliest_s))
        tightening = evidence.role == "closes" and self._role_s >= STEADY_S
        self._liver.observe(time_s, evidence, weight_s, tightening=tightening)
        self._compare_phase_with_clock(evidence.role)

    def tick(self, now_s: float) -> None:
        """Let time pass, and bring the alerts up to date."""
        record = self.record
        record.now_s = max(record.now_s, now_s)
        self._visibility.tick()
        blind_s = self._visibility.blind_s
        if blind_s > MISSABLE_S:
            self._act(self._detector.finish())
        if blind_s > self.limits.lost_after_s and record.clamp is Clamp.OPEN and not record.set_by_team:
            record.clamp = Clamp.UNKNOWN
        self._changes += record.alerts.update(
            concerns(record, self.limits, self._liver.region, self._liver.colour_change),
            case_id=record.id,
            now_s=record.now_s,
            stamp_s=self._stamp(record.now_s),
            cycle=len(record.cycles),
            repeat_s=self.limits.alert_repeat_s,
        )

    def set_clamp(self, clamped: bool, seconds_ago: float = 0.0) -> str:
        """Take the team's word, and say what it did."""
        if not 0 <= seconds_ago <= MAX_CORRECTION_S:
            raise InputError(f"seconds_ago must lie between 0 and {MAX_CORRECTION_S:.0f}, not {seconds_ago}")
        record = self.record
        when_s = record.now_s - seconds_ago
        if clamped:
            if record.cycles and (end_s := record.cycles[-1].end_s) is not None and when_s < end_s:
                record.cycles[-1].end_s = None  # It never came off.
            record.start_cycle(when_s)
        else:
            self._detector.overrule()
            if record.running or (record.cycles and seconds_ago):
                record.end_cycle(min(when_s, record.cycles[-1].end_s or when_s))
            record.clamp = Clamp.OPEN
            record.resection_explained |= self._role == "during" or record.last_seen_s is None
        record.set_by_team, record.question, record.unseen_s = True, "", 0.0
        self.tick(record.now_s)
        return (
            f"cycle {len(record.cycles)}: clamped for {minutes(record.elapsed_s)}" if clamped else "clamp off"
        )

    def acknowledge(self, alert_id: int) -> str:
        alert = self.record.alerts.acknowledge(alert_id, self.record.now_s)
        if alert is None:
            raise InputError(f"no active alert has the id {alert_id}")
        self._changes.append(alert)
        return f"alert {alert_id} acknowledged"

    def withdraw_alerts(self) -> None:
        """Withdraw every alert, because the case is over."""
        self._changes += self.record.alerts.withdraw_all(self.record.now_s)

    @property
    def has_changes(self) -> bool:
        return bool(self._changes)

    def take_changes(self) -> list[Alert]:
        """Return each change of an alert since the last call."""
        changes, self._changes = self._changes, []
        return changes

    def state(self) -> PringleState:
        record = self.record
        cycle, finished = record.running, record.last_finished
        return PringleState(
            case_id=record.id,
            case_time_s=record.now_s,
            clamp=record.clamp,
            set_by_team=record.set_by_team,
            cycle=len(record.cycles),
            clamp_elapsed_s=record.elapsed_s,
            last_clamp_s=finished.duration(record.now_s) if finished else 0.0,
            reperfusion_s=0.0 if cycle or record.released_s is None else record.now_s - record.released_s,
            cumulative_s=record.cumulative_s,
            clamp_limit_s=self.limits.clamp_limit_s,
            blocking=self._liver.verdict,
            blocking_reason=self._liver.reason,
            region=self._liver.region if self._visibility.in_sight else Region(),
            colour_change=self._liver.colour_change,
            active_alerts=tuple(
                sorted(record.alerts.active.values(), key=lambda a: (-a.concern.priority, a.id))
            ),
        )

    def _act(self, event: Event | None) -> None:
        record, cycle = self.record, self.record.running
        if event is Event.UNCLEAR:
            record.ask("The clamp was handled, but the outcome is unclear. Is it on?")
        elif event is Event.KNOTTED:
            assert self._detector.start_s is not None
            if cycle is None:
                self._settle()
            elif record.now_s - cycle.blocking.tightened_s > _SAME_KNOT_S and not cycle.blocking.failed:
                record.ask("Knotting was seen while the clock ran. Did the clamp come off in between?")
            record.start_cycle(self._detector.start_s).blocking.reopen()
        elif event is Event.RELEASED:
            if cycle is None:
                if not (record.set_by_team and record.now_s - (record.released_s or 0.0) < _SAME_KNOT_S):
                    record.ask(
                        "Releasing was seen with no clock running. Is the clamp on, or was a cycle missed?"
                    )
            elif record.set_by_team:
                record.ask("Releasing was seen, but the team started this clock. Is the clamp off?")
            else:
                record.end_cycle(record.now_s)
                self._settle()

    def _settle(self) -> None:
        """A manoeuvre was seen whole, which answers all doubts but that of a long gap."""
        self.record.question, self.record.set_by_team = "", False
        if self.record.unseen_s <= LONGEST_MANOEUVRE_S:
            self.record.unseen_s = 0.0

    def _compare_phase_with_clock(self, role: str | None) -> None:
        record = self.record
        if role in ("closes", "opens"):
            return
        if record.unseen_s and (role or record.cycles) and self._visibility.steady_s >= MAX_WEIGHT_S:
            record.ask(f"{record.unseen_s:.0f} s went unseen, enough to clamp or release. Is the clamp on?")
            record.unseen_s = 0.0
        if self._role_s < STEADY_S:
            return
        if record.running:
            if role == "after" and not record.question and self._role_s < STEADY_S + MAX_WEIGHT_S:
                record.ask("The resection looks finished, but the clock is running. Is the clamp still on?")
        elif role == "during":
            if not record.resection_explained:
                record.ask("Resection has begun with no clock running. Is the clamp on?")
        elif record.clamp is Clamp.UNKNOWN and not record.question and self._role_s >= _OPEN_AFTER_S:
            record.clamp = Clamp.OPEN
