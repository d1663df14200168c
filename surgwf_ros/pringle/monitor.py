"""The clamp clock: recognition and the team's word in, cycles and alerts out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from surgwf_ros.errors import InputError
from surgwf_ros.pringle.alerts import Alert, Kind
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.evidence import Colour, Evidence, Region
from surgwf_ros.pringle.limits import Limits, concerns, minutes
from surgwf_ros.pringle.manoeuvres import LONGEST_MANOEUVRE_S, Event, ManoeuvreDetector
from surgwf_ros.pringle.record import Case, Clamp

MAX_CORRECTION_S = 6 * 3600.0
_MAX_WEIGHT_S = 1.0  # So that one frame of a sparse stream confirms nothing.
_MISSABLE_S = 5.0  # A gap this long can hide a manoeuvre.
_STEADY_S = 4.0  # A phase, or the video's return, is believed after this long.
_OPEN_AFTER_S = 10.0
_SAME_KNOT_S = 60.0
_COLOUR_MEMORY_S = 5.0


@dataclass(frozen=True)
class PringleState:
    """The fields of the message of that name."""

    case_id: str
    case_time_s: float
    clamp: Clamp
    set_by_team: bool
    cycle: int
    clamp_elapsed_s: float
    last_clamp_s: float
    reperfusion_s: float
    cumulative_s: float
    clamp_limit_s: float
    blocking: Blocking
    blocking_reason: str
    region: Region
    colour_change: Colour
    active_alerts: tuple[Alert, ...]


class PringleMonitor:
    """Follow one case. When in doubt it starts the clock early, stops it late, and asks.

    `stamp` reads the clock in which alerts give their onset; case time is the default.
    """

    def __init__(
        self, limits: Limits, case: Case | None = None, stamp: Callable[[], float] | None = None
    ) -> None:
        self.limits = limits
        self.case = case or Case()
        self._stamp = stamp or (lambda: self.case.now_s)
        self._detector = ManoeuvreDetector()
        self._changes: list[Alert] = []
        self._last = Evidence(None)
        self._no_verdict, self._region = "", Region()
        self._colour: Colour | None = None
        self._role_s = self._in_sight_s = self._blind_share_s = 0.0
        self._gap_start_s = -math.inf

    def observe(self, time_s: float, evidence: Evidence | None, reason: str = "") -> None:
        """Take one frame's evidence, or the `reason` why it gave none."""
        case = self.case
        self._no_verdict = evidence.no_verdict if evidence else reason
        case.now_s = max(case.now_s, time_s)
        if evidence is not None:
            weight_s = self._note_sight(time_s, evidence)
            self._note_colour(evidence.region, weight_s)
            earliest_s = time_s - weight_s - min(evidence.lag_s, LONGEST_MANOEUVRE_S)
            if self._in_sight_s - evidence.lag_s <= _STEADY_S:
                # It may have begun in the gap, or so shortly before it that it was not yet recognised.
                earliest_s = max(self._gap_start_s - _STEADY_S, time_s - LONGEST_MANOEUVRE_S)
            self._act(self._detector.observe(evidence, weight_s, earliest_s))
            if cycle := case.running:
                if evidence.role == "closes" and self._role_s >= _STEADY_S:
                    cycle.blocking.tightened_s = time_s
                cycle.blocking.colour_before = cycle.blocking.colour_before or self._colour
                cycle.blocking.observe(time_s, evidence, weight_s)
            self._compare_phase_with_clock(evidence.role)
        elif case.blind_since_s is None and case.last_seen_s is None:
            case.blind_since_s = time_s
        self.tick(time_s)

    def tick(self, now_s: float) -> None:
        """Let time pass, and bring the alerts up to date."""
        case = self.case
        case.now_s = max(case.now_s, now_s)
        if case.last_seen_s is None:
            if case.running and case.blind_since_s is None:
                case.blind_since_s = case.now_s
        elif (blind_s := case.now_s - case.last_seen_s) > self._tolerance_s:
            if case.blind_since_s is None:
                case.blind_since_s = case.last_seen_s
            if blind_s > max(_MISSABLE_S, self._tolerance_s):
                self._act(self._detector.finish())
            if blind_s > self.limits.lost_after_s and case.clamp is Clamp.OPEN and not case.set_by_team:
                case.clamp = Clamp.UNKNOWN
        self._changes += case.alerts.update(
            concerns(case, self.limits, self._region, self._colour_change()),
            now_s=case.now_s,
            stamp_s=self._stamp(),
            cycle=len(case.cycles),
            repeat_s=self.limits.alert_repeat_s,
        )

    def set_clamp(self, clamped: bool, seconds_ago: float = 0.0) -> str:
        """Take the team's word, and say what it did."""
        if not 0 <= seconds_ago <= MAX_CORRECTION_S:
            raise InputError(f"seconds_ago must lie between 0 and {MAX_CORRECTION_S:.0f}, not {seconds_ago}")
        case = self.case
        when_s = case.now_s - seconds_ago
        if clamped:
            if case.cycles and (end_s := case.cycles[-1].end_s) is not None and when_s < end_s:
                case.cycles[-1].end_s = None  # It never came off.
            case.close(when_s)
        else:
            self._detector.overrule()
            if case.running or (case.cycles and seconds_ago):
                case.open(min(when_s, case.cycles[-1].end_s or when_s))
            case.clamp = Clamp.OPEN
            case.resection_explained |= self._last.role == "during" or case.last_seen_s is None
        case.set_by_team, case.question, case.unseen_s = True, "", 0.0
        self.tick(case.now_s)
        return f"cycle {len(case.cycles)}: clamped for {minutes(case.elapsed_s)}" if clamped else "clamp off"

    def acknowledge(self, alert_id: int) -> str:
        alert = self.case.alerts.acknowledge(alert_id, self.case.now_s)
        if alert is None:
            raise InputError(f"no active alert has the id {alert_id}")
        self._changes.append(alert)
        return f"alert {alert_id} acknowledged"

    def end(self) -> None:
        """Withdraw every alert, because the case is over."""
        self._changes += self.case.alerts.update({}, now_s=self.case.now_s, stamp_s=0, cycle=0, repeat_s=0)

    def take_changes(self) -> list[Alert]:
        """Return each change of an alert since the last call."""
        changes, self._changes = self._changes, []
        return changes

    def state(self) -> PringleState:
        case = self.case
        cycle, finished = case.running, case.last_finished
        blocking = cycle.blocking.verdict if cycle else Blocking.UNKNOWN
        reason = self._no_verdict or "the evidence since clamping is too little or too mixed"
        return PringleState(
            case_id=case.id,
            case_time_s=case.now_s,
            clamp=case.clamp,
            set_by_team=case.set_by_team,
            cycle=len(case.cycles),
            clamp_elapsed_s=case.elapsed_s,
            last_clamp_s=finished.duration(case.now_s) if finished else 0.0,
            reperfusion_s=0.0 if cycle or case.released_s is None else case.now_s - case.released_s,
            cumulative_s=case.cumulative_s,
            clamp_limit_s=self.limits.clamp_limit_s,
            blocking=blocking,
            blocking_reason=reason if cycle and not blocking else "",
            region=self._region if self._in_sight else Region(),
            colour_change=self._colour_change(),
            active_alerts=tuple(
                sorted(case.alerts.active.values(), key=lambda a: (-a.concern.priority, a.id))
            ),
        )

    @property
    def _tolerance_s(self) -> float:
        return max(2.0, 1.6 * self._last.spacing_s)

    @property
    def _in_sight(self) -> bool:
        seen_s = self.case.last_seen_s
        return seen_s is not None and self.case.now_s - seen_s <= self._tolerance_s

    def _note_sight(self, time_s: float, evidence: Evidence) -> float:
        """Account for the time since the last evidence, and return this frame's weight."""
        case, previous, self._last = self.case, self._last, evidence
        gap_s = 0.0 if case.last_seen_s is None else max(0.0, time_s - case.last_seen_s)
        weight_s = min(gap_s, _MAX_WEIGHT_S)
        if gap_s > self._tolerance_s:
            self._gap_start_s, self._in_sight_s, self._role_s = time_s - gap_s, 0.0, 0.0
            self._blind_share_s += gap_s
            if self._blind_share_s >= _MISSABLE_S:  # Short gaps in quick succession add up.
                case.unseen_s, self._blind_share_s = max(case.unseen_s, self._blind_share_s), 0.0
            if gap_s > LONGEST_MANOEUVRE_S:
                self._act(self._detector.finish())
        else:
            self._in_sight_s += weight_s
            self._blind_share_s = max(0.0, self._blind_share_s - gap_s)
            self._role_s = weight_s + (self._role_s if evidence.role == previous.role else 0.0)
            if self._in_sight_s >= _STEADY_S or Kind.MONITORING_LOST not in case.alerts.active:
                case.blind_since_s = None if self._in_sight_s >= _MAX_WEIGHT_S else case.blind_since_s
        case.last_seen_s = time_s
        return weight_s

    def _note_colour(self, region: Region | None, weight_s: float) -> None:
        self._region = region or Region()
        if region:
            share = -math.expm1(-weight_s / _COLOUR_MEMORY_S)
            pairs = zip(self._colour or region.colour, region.colour, strict=True)
            red, green, blue = (old + share * (new - old) for old, new in pairs)
            self._colour = red, green, blue

    def _colour_change(self) -> Colour:
        before = self.case.running.blocking.colour_before if self.case.running else None
        if not (before and self._colour):
            return 0.0, 0.0, 0.0
        return self._colour[0] - before[0], self._colour[1] - before[1], self._colour[2] - before[2]

    def _act(self, event: Event | None) -> None:
        case, cycle = self.case, self.case.running
        if event is Event.UNCLEAR:
            case.ask("The clamp was handled, but the outcome is unclear. Is it on?")
        elif event is Event.KNOTTED:
            assert self._detector.start_s is not None
            if cycle is None:
                self._settle()
            elif case.now_s - cycle.blocking.tightened_s > _SAME_KNOT_S and not cycle.blocking.failed:
                case.ask("Knotting was seen while the clock ran. Did the clamp come off in between?")
            case.close(self._detector.start_s).blocking.reopen()
        elif event is Event.RELEASED:
            if cycle is None:
                if not (case.set_by_team and case.now_s - (case.released_s or 0.0) < _SAME_KNOT_S):
                    case.ask(
                        "Releasing was seen with no clock running. Is the clamp on, or was a cycle missed?"
                    )
            elif case.set_by_team:
                case.ask("Releasing was seen, but the team started this clock. Is the clamp off?")
            else:
                case.open(case.now_s)
                self._settle()

    def _settle(self) -> None:
        """A manoeuvre was seen whole, which answers all doubts but that of a long gap."""
        self.case.question, self.case.set_by_team = "", False
        if self.case.unseen_s <= LONGEST_MANOEUVRE_S:
            self.case.unseen_s = 0.0

    def _compare_phase_with_clock(self, role: str | None) -> None:
        case = self.case
        if role in ("closes", "opens"):
            return
        if case.unseen_s and (role or case.cycles) and self._in_sight_s >= _MAX_WEIGHT_S:
            case.ask(f"{case.unseen_s:.0f} s went unseen, enough to clamp or release. Is the clamp on?")
            case.unseen_s = 0.0
        if self._role_s < _STEADY_S:
            return
        if case.running:
            if role == "after" and not case.question and self._role_s < _STEADY_S + _MAX_WEIGHT_S:
                case.ask("The resection looks finished, but the clock is running. Is the clamp still on?")
        elif role == "during":
            if not case.resection_explained:
                case.ask("Resection has begun with no clock running. Is the clamp on?")
        elif case.clamp is Clamp.UNKNOWN and not case.question and self._role_s >= _OPEN_AFTER_S:
            case.clamp = Clamp.OPEN
