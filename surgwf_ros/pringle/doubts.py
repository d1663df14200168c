"""The ways in which the clamp clock may be wrong, each with a weight."""

from dataclasses import dataclass, field
from enum import Enum

# A weight is the odds that a doubt is true. These are orders of magnitude, and not fitted to any recogniser.
_MISSED_START = 0.017  # One or two Knottings in a hundred go unrecognised. Seeing one for 8 s outweighs this.
LEAST_AFTER_RELEASING = 0.02  # However long a Releasing lasts, it proves nothing alone.
_NEGLIGIBLE = 0.01
_ORDINARY_BURST_S = 6.0  # Up to this length, a manoeuvre is as likely to be an error as to be real.
_BURST_SURVIVAL = 0.75  # The share of errors that last another second, if they last 4 s on average.


def error_odds(seconds: float) -> float:
    """Return the odds that a manoeuvre which was seen for this long never happened."""
    return _BURST_SURVIVAL ** max(0.0, seconds - _ORDINARY_BURST_S)


class Cause(Enum):
    # The clamp may have been on for longer than the clock says.
    PROVISIONAL_RELEASE = "provisional_release"
    RESECTION = "resection"
    DARK_LIVER = "dark_liver"
    # The clock may be running for nothing.
    BRIEF_KNOTTING = "brief_knotting"
    KNOTTED_AGAIN = "knotted_again"
    RELEASING_ON_TEAM_CLOCK = "releasing_on_team_clock"
    WORK_STOPPED = "work_stopped"
    # Either, by whether a clock was running.
    UNCLEAR_MANOEUVRE = "unclear_manoeuvre"
    UNSEEN = "unseen"
    RESTART = "restart"
    REPLAY = "replay"


@dataclass
class Doubt:
    id: int
    cause: Cause
    raised_s: float
    on_since_s: float | None  # Since when the clamp may have been on. None if the running clock covers that.
    weight: float
    asked: bool
    releasing_seen: bool = False  # Whether a Releasing has come since, which later evidence can bear out.


@dataclass
class Doubts:
    open: list[Doubt] = field(default_factory=list)
    last_id: int = 0

    @property
    def worst(self) -> Doubt | None:
        """The one by which the clamp has been on for longest."""
        dated = [doubt for doubt in self.open if doubt.on_since_s is not None]
        return min(dated, key=_urgency, default=None)

    @property
    def question(self) -> Doubt | None:
        """The one that the team is being asked about."""
        return min((doubt for doubt in self.open if doubt.asked), key=_urgency, default=None)

    def provisional_release(self, cycle_start_s: float, now_s: float, weight: float) -> None:
        self._add(Cause.PROVISIONAL_RELEASE, now_s, cycle_start_s, weight, asked=False).releasing_seen = True

    def may_be_on(self, cause: Cause, since_s: float, now_s: float, *, ask: bool) -> None:
        """Note that the clamp may have been on since then, unless a doubt of that cause says as much already."""
        for doubt in self.open:
            if doubt.cause is cause and _urgency(doubt) <= since_s and doubt.weight >= _MISSED_START:
                doubt.asked |= ask
                return
        self._add(cause, now_s, since_s, _MISSED_START, asked=ask)

    def may_be_off(self, cause: Cause, now_s: float) -> None:
        """Ask whether the running clock is right, unless that is being asked already."""
        if all(doubt.on_since_s is not None for doubt in self.open):
            self._add(cause, now_s, None, 1.0, asked=True)

    def weigh_knotting(self, seconds: float) -> None:
        """A real Knotting shows that the clamp was off before it."""
        for doubt in self.open:
            if doubt.on_since_s is not None:
                doubt.weight *= error_odds(seconds)
        self.open = [doubt for doubt in self.open if doubt.weight >= _NEGLIGIBLE]

    def weigh_releasing(self, seconds: float) -> None:
        """A Releasing lightens each doubt but ends none. With no clock running, none can run for nothing."""
        self.open = [doubt for doubt in self.open if doubt.on_since_s is not None]
        for doubt in self.open:
            doubt.weight = min(doubt.weight, max(LEAST_AFTER_RELEASING, doubt.weight * error_odds(seconds)))
            doubt.releasing_seen = True

    def looks_unclamped(self) -> None:
        """Drop the doubts that this answers. A question needs a Releasing as well, or the team."""
        self.open = [doubt for doubt in self.open if doubt.asked and not doubt.releasing_seen]

    def clock_started(self, start_s: float) -> None:
        """Drop the doubts that a clock from `start_s` covers."""
        self.open = [doubt for doubt in self.open if doubt.on_since_s is None or doubt.on_since_s < start_s]

    def drop(self, cause: Cause) -> None:
        self.open = [doubt for doubt in self.open if doubt.cause is not cause]

    def _add(self, cause: Cause, now_s: float, since_s: float | None, weight: float, *, asked: bool) -> Doubt:
        self.last_id += 1
        self.open.append(Doubt(self.last_id, cause, now_s, since_s, weight, asked))
        return self.open[-1]


def _urgency(doubt: Doubt) -> float:
    """Sort the earliest possible start first."""
    return float("inf") if doubt.on_since_s is None else doubt.on_since_s
