"""What is known of one operation's clamp. The journal stores exactly this."""

from dataclasses import dataclass, field
from enum import IntEnum

from surgwf_ros.pringle.alerts import AlertBoard, Kind
from surgwf_ros.pringle.blocking import BlockingJudge


class Clamp(IntEnum):
    UNKNOWN = 0
    OPEN = 1
    CLOSED = 2


@dataclass
class Cycle:
    start_s: float
    end_s: float | None = None
    blocking: BlockingJudge = field(default_factory=BlockingJudge)

    def duration(self, now_s: float) -> float:
        end_s = now_s if self.end_s is None else self.end_s
        return end_s - self.start_s


@dataclass
class CaseRecord:
    id: str = ""
    now_s: float = 0.0
    cycles: list[Cycle] = field(default_factory=list)
    clamp: Clamp = Clamp.UNKNOWN
    set_by_team: bool = False
    resection_explained: bool = False  # Resecting with no clock running is no news.
    question: str = ""  # What the team is being asked.
    questions: int = 0  # How many have been asked, which is also the open one's number.
    unseen_s: float = 0.0  # A gap in the video that the team has not been asked about.
    last_seen_s: float | None = None
    blind_since_s: float | None = None
    alerts: AlertBoard = field(default_factory=AlertBoard)

    @property
    def running(self) -> Cycle | None:
        if self.cycles and self.cycles[-1].end_s is None:
            return self.cycles[-1]
        return None

    @property
    def elapsed_s(self) -> float:
        return self.running.duration(self.now_s) if self.running else 0.0

    @property
    def cumulative_s(self) -> float:
        return sum(cycle.duration(self.now_s) for cycle in self.cycles)

    @property
    def last_finished(self) -> Cycle | None:
        """The last cycle that ended, leaving out any that the team cancelled."""
        for cycle in reversed(self.cycles):
            if cycle.end_s is not None and cycle.end_s > cycle.start_s:
                return cycle
        return None

    @property
    def released_s(self) -> float | None:
        return self.last_finished.end_s if self.last_finished else None

    def start_cycle(self, start_s: float) -> Cycle:
        """Start a cycle, or back-date the running one. Cycles never overlap."""
        ends = [cycle.end_s for cycle in self.cycles if cycle.end_s is not None]
        start_s = max([min(start_s, self.now_s), *ends])
        if not self.running:
            self.cycles.append(Cycle(start_s, blocking=BlockingJudge(tightened_s=start_s)))
        cycle = self.cycles[-1]
        cycle.start_s = min(cycle.start_s, start_s)
        self.clamp = Clamp.CLOSED
        return cycle

    def end_cycle(self, end_s: float) -> None:
        cycle = self.cycles[-1]
        cycle.end_s = max(cycle.start_s, end_s)
        self.clamp = Clamp.OPEN
        self.resection_explained = True

    def ask(self, question: str) -> None:
        """Ask the team, unless a question is still waiting to be seen."""
        alert = self.alerts.active.get(Kind.CLAMP_UNCERTAIN)
        unseen = alert and alert.concern.occasion == self.questions and not alert.acknowledged
        if not (self.question and unseen):
            self.question = question
            self.questions += 1
        if not self.running:
            self.clamp = Clamp.UNKNOWN
            self.set_by_team = False
            self.resection_explained = True
