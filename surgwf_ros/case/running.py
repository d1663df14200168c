"""The running case: one operation's time, the age of its answers, its clamp clock and its journal."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

import numpy as np

from surgwf_ros.case.intake import AdmittedFrame, FrameIntake
from surgwf_ros.case.journal_policy import JournalPolicy
from surgwf_ros.case.options import CaseOptions
from surgwf_ros.case.state import FrameSource, Observation, State
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.errors import InputError
from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.monitor import PringleMonitor
from surgwf_ros.pringle.record import CaseRecord

LOADING = "loading the model"
_LONGEST_CASE_ID = 200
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
        self.model_ready = False
        self.video_problem = ""  # Why no frame comes, if the source can tell.
        record = self._journal.resume() or CaseRecord(case_id or new_case_id())
        self._alert_changes: list[Alert] = list(record.alerts.active.values())
        self._begin(record)

    def _begin(self, record: CaseRecord) -> None:
        self._record = record
        self._monitor = PringleMonitor(self._options, record, self._stamp)
        self._case_number += 1
        self._intake = FrameIntake(
            self._clock, start_s=record.now_s, rate_hz=self._options.rate_hz, case_number=self._case_number
        )
        self._began_s = record.now_s
        self._latest: Observation | None = None

    @property
    def id(self) -> str:
        return self._record.id

    def observe(self, observation: Observation) -> None:
        """Take what was recognised in a frame."""
        self._step_towards(observation.time_s)
        self._latest = observation
        if self._watches_clamp:
            self._monitor.observe(observation.time_s, observation.evidence, observation.workflow.reason)
        else:
            self._monitor.tick(observation.time_s)

    def tick(self) -> None:
        """Let time pass up to now."""
        self._monitor.tick(self._intake.now_s())
        self._journal.save(self._record)

    def announce_replay(self, source: FrameSource) -> None:
        """Note that a replay is about to send this frame, and will wait for its answer."""
        self._awaited = source

    def admit(self, source: FrameSource) -> AdmittedFrame | None:
        """Give a frame that has just arrived its case time. Return None for one that is not meant for us."""
        if self._awaited is None or source.frame_id != self._awaited.frame_id:
            return self._intake.admit_live(source)
        self._journal.suspend(self._record)
        return self._intake.admit_replayed(source) if source == self._awaited else None

    def answer(self, frame: AdmittedFrame, observation: Observation) -> None:
        """Take what was recognised in an admitted frame."""
        if frame.case_number == self._case_number:
            self.observe(replace(observation, source=frame.source))
            self.tick()
            self._intake.answered(frame)

    def set_clamp(self, clamped: bool, seconds_ago: float = 0.0) -> str:
        """Take the team's word, and say what it did."""
        self.tick()
        reply = self._monitor.set_clamp(clamped, seconds_ago)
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
        reply = f"closed {self.id}; {self._journal.archive(self._record)}"
        self._monitor.withdraw_alerts()
        self._alert_changes += self._monitor.take_changes()
        self._begin(CaseRecord(case_id.strip() or new_case_id()))
        self.tick()
        return reply

    @property
    def alerts_changed(self) -> bool:
        """Whether `take_state` has a change of an alert to give."""
        return bool(self._alert_changes) or self._monitor.has_changes

    def take_state(self) -> State:
        """Return the state, with each change of an alert since the last call."""
        changes = self._alert_changes + self._monitor.take_changes()
        self._alert_changes = []
        age_s = max(0.0, self._record.now_s - self._latest.time_s) if self._latest else None
        return State(self.current_observation(), self._monitor.state(), changes, age_s)

    def current_observation(self) -> Observation:
        """Return the last observation, or, if there is none or it is stale, one that says why."""
        waiting = Workflow(reason="waiting for video" if self.model_ready else LOADING)
        latest = self._latest or Observation(self._began_s, waiting)
        now_s = self._record.now_s
        timeout_s = self._options.video_timeout_s
        if now_s - latest.time_s <= timeout_s or not self.model_ready:
            return latest
        unanswered_since_s = self._intake.unanswered_since_s
        if unanswered_since_s is not None and now_s - unanswered_since_s > timeout_s:
            stale = Workflow(Status.UNKNOWN, "inference has stalled")
        else:
            stale = Workflow(Status.NO_VIDEO, self.video_problem or f"no frame has come for {timeout_s:g} s")
        return Observation(latest.time_s, stale, source=latest.source)

    def _step_towards(self, time_s: float) -> None:
        gap_s = time_s - self._record.now_s
        if gap_s > _LONGEST_STEP_S:
            moments = np.linspace(self._record.now_s, time_s, min(int(gap_s) + 2, _MOST_STEPS))
            for now_s in moments[1:-1].tolist():
                self._monitor.tick(now_s)
