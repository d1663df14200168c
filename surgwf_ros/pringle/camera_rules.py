"""What the camera's evidence does to the record.

When in doubt these rules start the clock early and stop it late. What they cannot rule out stays as a doubt.
"""

from surgwf_ros.pringle.doubts import LEAST_AFTER_RELEASING, Cause, error_odds
from surgwf_ros.pringle.limits import Limits
from surgwf_ros.pringle.liver import Perfusion
from surgwf_ros.pringle.manoeuvres import LONGEST_MANOEUVRE_S, Manoeuvre
from surgwf_ros.pringle.phases import PhaseTrend
from surgwf_ros.pringle.record import BEAR_OUT_S, CaseRecord, Clamp, Cycle

_OPEN_AFTER_S = 10.0  # Of other work, before an unknown clamp counts as open.
_SAME_MANOEUVRE_S = 60.0  # Handling the clamp this soon after the last time is part of the same job.
_SECOND_KNOTTING_S = 9.9  # Under a running clock, a shorter Knotting is far more often an error.
_LONG_PAUSE_S = 60.0  # Under a running clock, a pause this long raises a question.
_COLOUR_LAG_S = 90.0  # A liver has changed colour by this long after a manoeuvre.
_USUAL_SHARE = 0.8  # Most releases come after this share of the limit,
_USUAL_RELEASE_ODDS = 0.05  # so a Releasing there is far less often an error.


class CameraRules:
    def __init__(self, record: CaseRecord, limits: Limits, phases: PhaseTrend) -> None:
        self._record = record
        self.limits = limits
        self._phases = phases
        self._knotting: Manoeuvre | None = None  # The last one that was acted on.
        self._started_by_it = False
        self._retightened_late = False
        self._weak_releasing_s: float | None = None
        self._stop_asked = False

    def manoeuvre_in_progress(self, manoeuvre: Manoeuvre) -> None:
        """Act on Knotting as soon as there is enough of it. Releasing has to be over first."""
        record = self._record
        if not manoeuvre.is_knotting or manoeuvre.overruled:
            return
        if manoeuvre is not self._knotting:
            self._knotting = manoeuvre
            self._start_clock(manoeuvre)
        if manoeuvre.is_clear_knotting and record.running:
            record.running.start_confirmed = True

    def _start_clock(self, manoeuvre: Manoeuvre) -> None:
        record = self._record
        before = record.running
        self._started_by_it = before is None
        self._retightened_late = (
            before is not None
            and not before.blocking.failed
            and record.now_s - before.blocking.tightened_s > _SAME_MANOEUVRE_S
        )
        cycle = record.start_cycle(manoeuvre.start_s)
        cycle.blocking.reopen()
        if before is None:
            cycle.start_confirmed = False
            record.set_by_team = False
            record.said_off_s = None
            self._weak_releasing_s = None
            self._explain_short_gap()
        self._phases.restart_pause()

    def manoeuvre_over(self, manoeuvre: Manoeuvre | None) -> None:
        if manoeuvre is None or not manoeuvre.is_noticeable:
            return
        cycle = self._record.running
        if cycle is None:
            self._handled_with_no_clock(manoeuvre)
        elif manoeuvre is self._knotting and self._started_by_it:
            self._record.doubts.weigh_knotting(manoeuvre.seconds)
            if not manoeuvre.is_long:
                self._ask_if_off(Cause.BRIEF_KNOTTING)
        elif manoeuvre.may_be_releasing:
            self._releasing_under_clock(manoeuvre, cycle)
        elif manoeuvre.is_clear_knotting:
            self._record.doubts.drop(Cause.BRIEF_KNOTTING)
            if self._retightened_late and manoeuvre.knotting_s >= _SECOND_KNOTTING_S:
                self._ask_if_off(Cause.KNOTTED_AGAIN)

    def _releasing_under_clock(self, manoeuvre: Manoeuvre, cycle: Cycle) -> None:
        self._phases.restart_pause()
        cycle.release_sign_s = self._record.now_s
        if not manoeuvre.is_releasing:
            self._weak_releasing_s = self._record.now_s
            if (
                manoeuvre.is_long and not self._record.pauses_to_reperfuse
            ):  # A pause would tell without asking.
                self._ask_if_off(Cause.UNCLEAR_MANOEUVRE)
        elif cycle.held_by_team:
            self._ask_if_off(Cause.RELEASING_ON_TEAM_CLOCK)
        else:
            self._release(cycle, manoeuvre.releasing_s)

    def _handled_with_no_clock(self, manoeuvre: Manoeuvre) -> None:
        record = self._record
        earlier = record.release_doubt
        if earlier and manoeuvre.is_releasing:
            cycle = record.cycles[-1]
            if self._release_weight(cycle, manoeuvre.releasing_s) < earlier.weight:
                record.carry_on(cycle)  # This is the likelier release of the two.
                cycle.release_sign_s = record.now_s
                self._release(cycle, manoeuvre.releasing_s)
                return
        if record.said_off_s is not None and record.now_s - record.said_off_s < _SAME_MANOEUVRE_S:
            return  # The team spoke just before it released.
        if manoeuvre.is_releasing:
            record.doubts.weigh_releasing(manoeuvre.releasing_s)
        # It may have been a Knotting, misread.
        since_s = max(manoeuvre.start_s, record.off_until_s)
        record.doubts.may_be_on(Cause.UNCLEAR_MANOEUVRE, since_s, record.now_s, ask=manoeuvre.is_long)
        self._phases.restart_pause()

    def _release_weight(self, cycle: Cycle, releasing_s: float) -> float:
        weight = error_odds(releasing_s)
        if self._record.now_s - cycle.start_s >= _USUAL_SHARE * self.limits.clamp_limit_s:
            weight *= _USUAL_RELEASE_ODDS
        return max(LEAST_AFTER_RELEASING, weight)

    def _release(self, cycle: Cycle, releasing_s: float) -> None:
        """Stop the clock, provisionally."""
        record = self._record
        record.end_cycle(record.now_s)
        record.set_by_team = False
        record.doubts.weigh_releasing(releasing_s)
        record.doubts.provisional_release(
            cycle.start_s, record.now_s, self._release_weight(cycle, releasing_s)
        )
        self._weak_releasing_s = None
        self._phases.restart_pause()
        self._explain_short_gap()

    def _explain_short_gap(self) -> None:
        """A gap that lies within a manoeuvre which was seen can hide no other."""
        record = self._record
        if record.unseen_since_s is not None and record.now_s - record.unseen_since_s <= _SAME_MANOEUVRE_S:
            record.unseen_since_s = None

    def between_manoeuvres(self, perfusion: Perfusion) -> None:
        """Compare the phase and the liver's colour with the clock."""
        if cycle := self._record.running:
            self._check_running_clock(cycle, perfusion)
        else:
            self._check_stopped_clock(perfusion)

    def _check_running_clock(self, cycle: Cycle, perfusion: Perfusion) -> None:
        record = self._record
        phases = self._phases
        if perfusion is Perfusion.ISCHAEMIC:
            cycle.darkened = True
            cycle.start_confirmed = True
            record.doubts.drop(Cause.BRIEF_KNOTTING)
        recovered = cycle.darkened and perfusion is Perfusion.PERFUSED
        releasing_seen = (
            self._weak_releasing_s is not None and record.now_s - self._weak_releasing_s <= BEAR_OUT_S
        )
        if releasing_seen and (phases.paused or recovered) and not cycle.held_by_team:
            self._release(cycle, 0.0)
            record.doubts.looks_unclamped()
            return
        finished = phases.role == "after" and phases.steady
        idle = phases.role is None and phases.role_s >= _LONG_PAUSE_S and not cycle.held_by_team
        if (finished or idle) and not self._stop_asked:
            cycle.release_sign_s = record.now_s - phases.role_s
            self._ask_if_off(Cause.WORK_STOPPED)
        self._stop_asked = finished or idle

    def _check_stopped_clock(self, perfusion: Perfusion) -> None:
        record = self._record
        phases = self._phases
        if perfusion is Perfusion.ISCHAEMIC:
            self._dark_with_no_clock()
        elif perfusion is Perfusion.PERFUSED and record.cycles and record.cycles[-1].darkened:
            self._looks_unclamped(lag_s=_COLOUR_LAG_S)
        elif phases.paused:
            record.pauses_to_reperfuse |= record.release_doubt is not None and phases.role is None
            self._looks_unclamped(lag_s=LONGEST_MANOEUVRE_S)
        elif self._expected_pause_never_came():
            record.carry_on(record.cycles[-1])
        elif phases.role == "during" and phases.steady and not record.unclamped_resection:
            # Before the first cycle this is news. Between cycles many teams resect, so it can wait.
            first = not record.cycles and record.doubts.question is None
            record.doubts.may_be_on(Cause.RESECTION, record.off_until_s, record.now_s, ask=first)
        elif phases.other_work and phases.role_s >= _OPEN_AFTER_S and not record.doubts.open:
            record.clamp = Clamp.OPEN

    def _expected_pause_never_came(self) -> bool:
        """Whether an early release is belied by resection, in a team that pauses to reperfuse."""
        record = self._record
        if not (record.pauses_to_reperfuse and record.release_doubt and self._phases.role == "during"):
            return False
        early = record.cycles[-1].duration(record.now_s) < _USUAL_SHARE * self.limits.clamp_limit_s
        return early and min(self._phases.role_s, record.reperfusion_s) >= BEAR_OUT_S

    def _dark_with_no_clock(self) -> None:
        record = self._record
        if record.now_s - record.off_until_s < _COLOUR_LAG_S and record.cycles:
            return  # It may still be recovering.
        if record.release_doubt and record.cycles[-1].darkened:
            record.carry_on(record.cycles[-1])
        elif not (record.set_by_team and record.unclamped_resection):
            record.doubts.may_be_on(Cause.DARK_LIVER, record.off_until_s, record.now_s, ask=True)

    def _looks_unclamped(self, *, lag_s: float) -> None:
        """Take a sign that the clamp is off, which would take `lag_s` to vanish after a missed Knotting."""
        record = self._record
        record.doubts.looks_unclamped()
        if not record.doubts.open:
            record.clamp = Clamp.OPEN
            record.off_until_s = max(record.off_until_s, record.now_s - lag_s)

    def _ask_if_off(self, cause: Cause) -> None:
        self._record.doubts.may_be_off(cause, self._record.now_s)
