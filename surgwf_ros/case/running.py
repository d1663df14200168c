"""The running case: one operation's time, the age of its answers, its clamp clock and its journal."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

import numpy as np

from surgwf_ros.case.adjustable_limits import AdjustableLimits
from surgwf_ros.case.intake import AdmittedFrame, FrameIntake
from surgwf_ros.case.journal_policy import JournalPolicy
from surgwf_ros.case.options import CaseOptions
from surgwf_ros.case.state import FrameSource, Observation, State
from surgwf_ros.case.workflow import RECORDED_LEVELS, Status, Workflow
from surgwf_ros.errors import InputError
from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.doubts import Cause
from surgwf_ros.pringle.limits import Limits, minutes
from surgwf_ros.pringle.monitor import PringleMonitor
from surgwf_ros.pringle.record import CaseRecord

log = logging.getLogger(__name__)
LOADING = "loading the model"
_LONGEST_CASE_ID = 200
_ABANDONED_S = (
    10.0  # The team's word ends a replay that has been silent for this long. It may have been killed.
)
_LONGEST_STEP_S = 1.5  # A longer step of time is taken second by second, so that alerts fall due on time.
_MOST_STEPS = 3600  # Bounds the work for a gap of many hours.


def new_case_id() -> str:
    return "case-" + datetime.now().strftime("%Y%m%d-%H%M%S-%f")[:-3]  # To the millisecond.


class RunningCase:
    """Observations, ticks and the team's word go in, and `take_state` comes out. Use it from one thread.

    A recording needs only `observe`, because its frames bring their times. A live source also calls `admit`,
    `answer` and `tick`, which read `clock`: any clock that never runs backward. `stamp` turns case time
    into the time that alerts give as their onset.
    """

    def __init__(
        self,
        options: CaseOptions,
        *,
        case_id: str = "",
        watches_clamp: bool = True,
        clock: Callable[[], float] = lambda: 0.0,
        stamp: Callable[[float], float] = lambda case_s: case_s,
        journal: JournalPolicy | None = None,
    ) -> None:
        self._options = options
        self._watches_clamp = watches_clamp  # Whether the model has phases that close and open a clamp.
        self._clock = clock
        self._stamp = stamp
        self._journal = journal or JournalPolicy()
        self._case_number = 0
        self._awaited: FrameSource | None = None  # The frame that a replay last announced.
        self._cycles_before_replay: list[tuple[float, float | None]] | None = None
        self._model_problem = LOADING
        self.video_problem = ""  # Why no frame comes, if the source can tell.
        resumption = self._journal.resume()
        record = resumption.record if resumption else CaseRecord(case_id or new_case_id())
        self._alert_changes: list[Alert] = list(record.alerts.active.values())
        self._limits = AdjustableLimits(options)
        self._limits.restore(record)
        self._begin(record)
        if resumption and resumption.doubted_since_s is not None:
            self._monitor.doubt(Cause.RESTART, resumption.doubted_since_s)

    def _begin(self, record: CaseRecord) -> None:
        self._record = record
        self._limits.note_in(record)
        self._monitor = PringleMonitor(self._limits.in_force, record, self._stamp)
        self._case_number += 1
        self._intake = FrameIntake(self._options, self._clock, record.now_s, self._case_number)
        self._began_s = record.now_s
        self._latest: Observation | None = None
        self._cycles_before_replay = None

    @property
    def id(self) -> str:
        return self._record.id

    @property
    def limits(self) -> Limits:
        return self._limits.in_force

    def check_limits(self, changes: Mapping[str, object]) -> None:
        self._limits.checked(changes)

    def change_limits(self, changes: Mapping[str, object]) -> None:
        """Change limits, for this case and those that follow."""
        self.tick()
        self._limits.change(changes)
        self._limits.note_in(self._record)
        self._monitor.set_limits(self._limits.in_force)
        self.tick()

    def model_loaded(self, model: str, model_id: str = "", *, watches_clamp: bool) -> None:
        self._record.model_id = model_id
        self._record.model = model
        self._watches_clamp = watches_clamp
        self._model_problem = ""

    def model_failed(self, reason: str) -> None:
        self._model_problem = reason

    def outlasts_failure_of(self, model: str) -> bool:
        """Whether to go on without this model: it has loaded before, or there is a clamp to keep track of."""
        return self._record.model == model or bool(self._record.cycles or self._record.doubts.open)

    def observe(self, observation: Observation) -> None:
        """Take what was recognised in a frame."""
        self._step_towards(observation.time_s)
        self._latest = observation
        if observation.workflow.labels or observation.evidence:
            self._record.active_s = observation.time_s
        for level, label in observation.workflow.labels.items():
            if level in RECORDED_LEVELS:
                self._record.labels[level] = label.name
        if self._watches_clamp:
            self._monitor.observe(observation.time_s, observation.evidence, observation.workflow.reason)
        else:
            self._monitor.tick(observation.time_s)

    def tick(self) -> None:
        """Let time pass up to now."""
        self._monitor.tick(self._now_s())
        record = self._record
        idle_s = 0.0 if record.active_s is None else record.now_s - record.active_s
        if idle_s >= self._options.close_after_idle_s and not record.running and not self._intake.replaying:
            log.warning("after %s with no surgery and no clamp, %s", minutes(idle_s), self._replace_case(""))
        self._journal.save(self._record)

    def _now_s(self) -> float:
        """A replayed frame moves the clamp clock only once it is answered, as in a recording."""
        return self._record.now_s if self._intake.replaying else self._intake.now_s()

    def announce_replay(self, source: FrameSource) -> None:
        """Note that a replay is about to send this frame, and will wait for its answer."""
        self._awaited = source

    def end_replay(self) -> None:
        self._intake.end_replay()

    def admit(self, source: FrameSource) -> AdmittedFrame | None:
        """Give a frame that has just arrived its case time. Return None for one that is not meant for us."""
        if self._awaited is None or source.frame_id != self._awaited.frame_id:
            self._go_live()
            return self._intake.admit_live(source)
        if source != self._awaited:
            return None
        if self._cycles_before_replay is None:
            self._cycles_before_replay = self._cycle_times()
            self._journal.suspend(self._record)
        return self._intake.admit_replayed(source)

    def _go_live(self) -> None:
        """If a replay came before, take up real time and the journal again."""
        if self._cycles_before_replay is None:
            return
        self._intake.end_replay()
        self._journal.unsuspend()
        if self._cycle_times() != self._cycles_before_replay:
            self._monitor.doubt(Cause.REPLAY, self._record.now_s)
        self._cycles_before_replay = None

    def _cycle_times(self) -> list[tuple[float, float | None]]:
        return [(cycle.start_s, cycle.end_s) for cycle in self._record.cycles]

    def answer(self, frame: AdmittedFrame, observation: Observation) -> None:
        """Take what was recognised in an admitted frame."""
        if frame.case_number == self._case_number:
            self.observe(replace(observation, source=frame.source))
            self._intake.answered(frame)
            self.tick()

    def set_clamp(self, clamped: bool, seconds_ago: float = 0.0) -> str:
        """Take the team's word, and say what it did."""
        if not self._intake.replaying or self._intake.held_s > _ABANDONED_S:
            self._go_live()
        self.tick()
        reply = self._monitor.set_clamp(clamped, seconds_ago)
        self._record.active_s = self._record.now_s
        self.tick()
        return reply

    def acknowledge(self, alert_id: int) -> str:
        self.tick()
        reply = self._monitor.acknowledge(alert_id)
        self.tick()
        return reply

    def start_next(self, case_id: str = "") -> str:
        """Archive this operation and start the next, with all clocks at zero. Say where it went."""
        if len(case_id) > _LONGEST_CASE_ID or not case_id.isprintable():
            raise InputError(f"case_id must be at most {_LONGEST_CASE_ID} printable characters")
        self.tick()
        reply = self._replace_case(case_id.strip())
        self.tick()
        return reply

    def _replace_case(self, case_id: str) -> str:
        reply = f"closed {self.id}; {self._journal.archive(self._record)}"
        self._monitor.withdraw_alerts()
        self._alert_changes += self._monitor.take_changes()
        self._begin(CaseRecord(case_id or new_case_id(), self._record.model, self._record.model_id))
        return reply

    @property
    def alerts_changed(self) -> bool:
        """Whether `take_state` has a change of an alert to give."""
        return bool(self._alert_changes) or self._monitor.has_changes

    def take_state(self) -> State:
        """Return the state, with each change of an alert since the last call."""
        changes = self._alert_changes + self._monitor.take_changes()
        self._alert_changes = []
        age_s = self._age_s(self._latest.time_s) if self._latest else None
        return State(self.current_observation(), self._monitor.state(), changes, age_s)

    def current_observation(self) -> Observation:
        """Return the last observation, or, if there is none or it is stale, one that says why."""
        waiting = Workflow(reason=self._model_problem or "waiting for video")
        latest = self._latest or Observation(self._began_s, waiting)
        if self._age_s(latest.time_s) <= self._options.video_timeout_s:
            return latest
        return Observation(latest.time_s, self._why_stale(), source=latest.source)

    def _why_stale(self) -> Workflow:
        timeout_s = self._options.video_timeout_s
        unanswered_since_s = self._intake.unanswered_since_s
        if self._model_problem:
            return Workflow(Status.UNKNOWN, self._model_problem)
        if unanswered_since_s is not None and self._age_s(unanswered_since_s) > timeout_s:
            return Workflow(Status.UNKNOWN, "inference has stalled")
        if self._intake.replaying:
            return Workflow(Status.NO_VIDEO, "the replay is paused, and case time with it")
        return Workflow(Status.NO_VIDEO, self.video_problem or f"no frame has come for {timeout_s:g} s")

    def _age_s(self, time_s: float) -> float:
        """An answer also ages while a replay holds case time, so that no label stays fresh for ever."""
        return max(0.0, self._record.now_s - time_s) + self._intake.held_s

    def _step_towards(self, time_s: float) -> None:
        gap_s = time_s - self._record.now_s
        if gap_s > _LONGEST_STEP_S:
            moments = np.linspace(self._record.now_s, time_s, min(int(gap_s) + 2, _MOST_STEPS))
            for now_s in moments[1:-1].tolist():
                self._monitor.tick(now_s)
