"""What is known of one operation's clamp. The journal stores exactly this."""

from dataclasses import dataclass, field
from enum import IntEnum

from surgwf_ros.pringle.alerts import AlertBoard
from surgwf_ros.pringle.blocking import BlockingJudge
from surgwf_ros.pringle.doubts import Cause, Doubt, Doubts

BEAR_OUT_S = (
    120.0  # How long later evidence may still bear out a sign of release that was too weak to act on.
)


class Clamp(IntEnum):
    UNKNOWN = 0
    OPEN = 1
    CLOSED = 2


@dataclass
class Cycle:
    start_s: float
    end_s: float | None = None
    blocking: BlockingJudge = field(default_factory=BlockingJudge)
    start_confirmed: bool = True  # False while it rests on a Knotting that was brief enough to be an error.
    start_is_worst_case: bool = False  # The team confirmed the clamp, but nobody knows since when.
    held_by_team: bool = False  # The team said "on" unasked, so only the team stops this clock.
    darkened: bool = False  # The liver was seen ischaemic.
    release_sign_s: float | None = None  # The last sign of a release that did not stop the clock.

    @property
    def released_s(self) -> float | None:
        """The best estimate of when the clamp came off. The clock stops later on purpose."""
        if self.end_s is None or self.release_sign_s is None:
            return self.end_s
        return self.release_sign_s if 0 <= self.end_s - self.release_sign_s <= BEAR_OUT_S else self.end_s

    def duration(self, now_s: float) -> float:
        end_s = now_s if self.end_s is None else self.end_s
        return end_s - self.start_s


@dataclass
class CaseRecord:
    id: str = ""
    model: str | None = None  # The `model` setting, once that has loaded.
    model_id: str = ""
    limits: dict[str, float] = field(default_factory=dict)  # The adjustable ones, as they are in force
    configured_limits: dict[str, float] = field(default_factory=dict)  # and as they were at start-up.
    labels: dict[str, str] = field(default_factory=dict)  # The last known label of each coarse level.
    now_s: float = 0.0
    active_s: float | None = None  # When the case last had a recognised frame, or a word from the team.
    resumed: bool = False
    cycles: list[Cycle] = field(default_factory=list)
    clamp: Clamp = Clamp.UNKNOWN
    set_by_team: bool = False
    said_off_s: float | None = None  # When the team last said that the clamp is off now.
    off_until_s: float = 0.0  # Unless a doubt says otherwise, no unseen cycle began before this.
    unclamped_resection: bool = False  # The team has said that it resects with no clamp.
    pauses_to_reperfuse: bool = False  # A release has been followed by a pause in the resection.
    doubts: Doubts = field(default_factory=Doubts)
    unseen_since_s: float | None = None  # The start of a gap in the video that nobody was asked about yet.
    last_seen_s: float | None = None
    blind_since_s: float | None = None
    alerts: AlertBoard = field(default_factory=AlertBoard)

    @property
    def running(self) -> Cycle | None:
        if self.cycles and self.cycles[-1].end_s is None:
            return self.cycles[-1]
        return None

    @property
    def release_doubt(self) -> Doubt | None:
        """The doubt about the last cycle's release, while that is provisional."""
        if not self.cycles or self.running:
            return None
        for doubt in self.doubts.open:
            if doubt.cause is Cause.PROVISIONAL_RELEASE and doubt.on_since_s == self.cycles[-1].start_s:
                return doubt
        return None

    @property
    def elapsed_s(self) -> float:
        return self.running.duration(self.now_s) if self.running else 0.0

    @property
    def worst_case_s(self) -> float:
        """How long the clamp may have been on."""
        worst = self.doubts.worst
        if worst is None or worst.on_since_s is None:
            return self.elapsed_s
        return max(self.elapsed_s, self.now_s - worst.on_since_s)

    @property
    def cumulative_s(self) -> float:
        return sum(cycle.duration(self.now_s) for cycle in self.cycles)

    @property
    def reperfusion_s(self) -> float:
        finished = self.finished_before()
        if self.running or finished is None or finished.end_s is None:
            return 0.0
        return self.now_s - finished.end_s

    def finished_before(self, cycle: Cycle | None = None) -> Cycle | None:
        """Return the last cycle that ended, other than this one and any that the team cancelled."""
        for other in reversed(self.cycles):
            if other is not cycle and other.end_s is not None and other.end_s > other.start_s:
                return other
        return None

    def start_cycle(self, start_s: float) -> Cycle:
        """Start a cycle, or back-date the running one. Cycles never overlap."""
        ends = [cycle.end_s for cycle in self.cycles if cycle.end_s is not None]
        start_s = max([min(start_s, self.now_s), *ends])
        if not self.running:
            self.cycles.append(Cycle(start_s, blocking=BlockingJudge(tightened_s=start_s)))
        cycle = self.cycles[-1]
        cycle.start_s = min(cycle.start_s, start_s)
        self._clamped(cycle)
        return cycle

    def carry_on(self, cycle: Cycle) -> None:
        """Undo this cycle's release, because the clamp has been on ever since."""
        while self.cycles[-1] is not cycle:
            self.cycles.pop()
        cycle.end_s = None
        self._clamped(cycle)

    def end_cycle(self, end_s: float) -> None:
        cycle = self.cycles[-1]
        cycle.end_s = max(cycle.start_s, end_s)
        self.clamp = Clamp.OPEN
        self.off_until_s = cycle.end_s

    def _clamped(self, cycle: Cycle) -> None:
        self.clamp = Clamp.CLOSED
        self.unclamped_resection = False
        self.doubts.clock_started(cycle.start_s)
