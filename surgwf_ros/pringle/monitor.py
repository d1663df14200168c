"""The clamp clock: recognition and the team's word in, cycles and alerts out."""

from collections.abc import Callable

from surgwf_ros.errors import InputError
from surgwf_ros.pringle import team
from surgwf_ros.pringle.alerts import Alert, Kind
from surgwf_ros.pringle.camera_rules import CameraRules
from surgwf_ros.pringle.concerns import concerns
from surgwf_ros.pringle.doubts import Cause
from surgwf_ros.pringle.evidence import Evidence, Region
from surgwf_ros.pringle.limits import Limits, minutes
from surgwf_ros.pringle.liver import LiverWatch
from surgwf_ros.pringle.manoeuvres import LONGEST_MANOEUVRE_S, ManoeuvreDetector
from surgwf_ros.pringle.phases import PhaseTrend
from surgwf_ros.pringle.record import CaseRecord, Clamp
from surgwf_ros.pringle.state import PringleState
from surgwf_ros.pringle.visibility import MAX_WEIGHT_S, MISSABLE_S, STEADY_S, Visibility

MAX_CORRECTION_S = 6 * 3600.0
_GRACE_S = 60.0  # Evidence that bears a release out takes this long to show, so the team is not asked sooner.


class PringleMonitor:
    """Follow one case's clamp. `stamp` turns case time into the time that alerts give as their onset."""

    def __init__(
        self,
        limits: Limits,
        record: CaseRecord | None = None,
        stamp: Callable[[float], float] = lambda case_s: case_s,
    ) -> None:
        self._limits = limits
        self._record = record or CaseRecord()
        self._stamp = stamp
        self._visibility = Visibility(self._record)
        self._phases = PhaseTrend()
        self._detector = ManoeuvreDetector()
        self._liver = LiverWatch(self._record)
        self._rules = CameraRules(self._record, limits, self._phases)
        self._changes: list[Alert] = []
        self._role_before_gap: str | None = None

    def observe(self, time_s: float, evidence: Evidence | None, reason: str = "") -> None:
        """Take one frame's evidence, or the `reason` why it gave none."""
        self._record.now_s = max(self._record.now_s, time_s)
        if evidence is None:
            self._visibility.unusable_frame(time_s)
            self._liver.unusable_frame(reason)
        else:
            self._weigh(time_s, evidence)
        self.tick(time_s)

    def _weigh(self, time_s: float, evidence: Evidence) -> None:
        weight_s = self._visibility.usable_frame(time_s, evidence)
        gap_s = self._visibility.gap_s
        if gap_s:
            self._role_before_gap = self._phases.role
        if gap_s > LONGEST_MANOEUVRE_S:
            self._rules.manoeuvre_over(self._detector.finish())
        self._phases.observe(evidence.role, weight_s, after_gap=bool(gap_s))
        earliest_s = self._visibility.earliest_start_s(time_s, weight_s, evidence.lag_s)
        self._rules.manoeuvre_over(self._detector.observe(evidence, weight_s, earliest_s))
        if self._detector.current:
            self._rules.manoeuvre_in_progress(self._detector.current)
        tightening = evidence.role == "closes" and self._phases.steady
        self._liver.observe(time_s, evidence, weight_s, tightening=tightening)
        if self._detector.current is None:
            self._ask_about_gap()
            self._rules.between_manoeuvres(self._liver.perfusion)

    def _ask_about_gap(self) -> None:
        """Once the video is back, ask about a gap that could hide a manoeuvre."""
        record = self._record
        since_s = record.unseen_since_s
        if since_s is None or self._visibility.steady_s < MAX_WEIGHT_S:
            return
        record.unseen_since_s = None
        role = self._phases.role
        not_begun = role is None and not record.cycles
        finished = role == "after" and self._role_before_gap == "after" and not record.running
        if not (not_begun or finished):
            self._doubt_since(Cause.UNSEEN, since_s - STEADY_S, ask=True)

    def doubt(self, cause: Cause, since_s: float) -> None:
        """Ask the team, because the record may have missed a change since then."""
        self._doubt_since(cause, since_s, ask=True)
        self.tick(self._record.now_s)

    def _doubt_since(self, cause: Cause, since_s: float, *, ask: bool) -> None:
        record = self._record
        since_s = max(since_s, record.off_until_s)
        if record.running and record.running.start_s <= since_s + STEADY_S:
            record.doubts.may_be_off(cause, record.now_s)
        else:
            record.doubts.may_be_on(cause, since_s, record.now_s, ask=ask)

    def tick(self, now_s: float) -> None:
        """Let time pass, and bring the alerts up to date."""
        record = self._record
        record.now_s = max(record.now_s, now_s)
        self._visibility.tick()
        if self._visibility.blind_s > MISSABLE_S:
            self._while_blind(self._visibility.blind_s)
        self._ask_when_it_matters()
        if record.doubts.question and not record.running:
            record.clamp = Clamp.UNKNOWN
            record.set_by_team = False
        self._changes += record.alerts.update(
            concerns(record, self._limits, self._liver),
            case_id=record.id,
            now_s=record.now_s,
            stamp_s=self._stamp(record.now_s),
            cycle=len(record.cycles),
            repeat_s=self._limits.alert_repeat_s,
        )

    def _while_blind(self, blind_s: float) -> None:
        record = self._record
        self._rules.manoeuvre_over(self._detector.finish())
        if record.running or record.set_by_team:
            return  # A team that is keeping the clock by hand needs no video.
        if blind_s > self._limits.lost_after_s:
            record.clamp = Clamp.UNKNOWN
        role = self._phases.role
        if role != "after" and (role or record.cycles):
            self._doubt_since(Cause.UNSEEN, record.now_s - blind_s - STEADY_S, ask=False)

    def _ask_when_it_matters(self) -> None:
        """Ask about the worst case once it nears the limit."""
        record = self._record
        worst = record.doubts.worst
        if worst is None or record.worst_case_s < self._limits.warning_at_s:
            return
        over_limit = record.worst_case_s >= self._limits.clamp_limit_s
        unannounced = over_limit and Kind.CLAMP_TIME_EXCEEDED not in record.alerts.active
        if unannounced or record.now_s - worst.raised_s >= _GRACE_S or record.doubts.question:
            worst.asked = True

    def set_clamp(self, clamped: bool, seconds_ago: float = 0.0) -> str:
        """Take the team's word, and say what it did."""
        if not 0 <= seconds_ago <= MAX_CORRECTION_S:
            raise InputError(f"seconds_ago must lie between 0 and {MAX_CORRECTION_S:.0f}, not {seconds_ago}")
        record = self._record
        if clamped:
            team.clamp_on(record, seconds_ago)
        else:
            self._detector.overrule()
            team.clamp_off(record, seconds_ago, resecting=self._phases.role == "during")
        self._phases.restart_pause()
        self.tick(record.now_s)
        return (
            f"cycle {len(record.cycles)}: clamped for {minutes(record.elapsed_s)}" if clamped else "clamp off"
        )

    def set_limits(self, limits: Limits) -> None:
        self._limits = self._rules.limits = limits

    def acknowledge(self, alert_id: int) -> str:
        alert = self._record.alerts.acknowledge(alert_id, self._record.now_s)
        if alert is None:
            raise InputError(f"no active alert has the id {alert_id}")
        self._changes.append(alert)
        return f"alert {alert_id} acknowledged"

    def withdraw_alerts(self) -> None:
        """Withdraw every alert, because the case is over."""
        self._changes += self._record.alerts.withdraw_all(self._record.now_s)

    @property
    def has_changes(self) -> bool:
        return bool(self._changes)

    def take_changes(self) -> list[Alert]:
        """Return each change of an alert since the last call."""
        changes = self._changes
        self._changes = []
        return changes

    def state(self) -> PringleState:
        record = self._record
        finished = record.finished_before()
        alerts = sorted(record.alerts.active.values(), key=lambda alert: (-alert.concern.priority, alert.id))
        return PringleState(
            case_id=record.id,
            case_time_s=record.now_s,
            resumed=record.resumed,
            clamp=record.clamp,
            provisional=self._provisional(),
            set_by_team=record.set_by_team,
            cycle=len(record.cycles),
            clamp_elapsed_s=record.elapsed_s,
            worst_case_s=record.worst_case_s,
            last_clamp_s=finished.duration(record.now_s) if finished else 0.0,
            reperfusion_s=record.reperfusion_s,
            cumulative_s=record.cumulative_s,
            clamp_limit_s=self._limits.clamp_limit_s,
            clamp_warning_s=self._limits.clamp_warning_s,
            reperfusion_min_s=self._limits.reperfusion_min_s,
            cumulative_limit_s=self._limits.cumulative_limit_s,
            blocking=self._liver.verdict,
            blocking_reason=self._liver.reason,
            region=self._liver.region if self._visibility.in_sight else Region(),
            colour_change=self._liver.colour_change,
            active_alerts=tuple(alerts),
        )

    def _provisional(self) -> bool:
        record = self._record
        if record.clamp is not Clamp.OPEN or record.doubts.worst is None:
            return False
        # The team's "off" stands for as long as its protocol forbids clamping again.
        return not (
            record.set_by_team and record.cycles and record.reperfusion_s < self._limits.reperfusion_min_s
        )
