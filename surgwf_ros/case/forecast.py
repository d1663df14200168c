"""What comes next, and when."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TimeLeft:
    """A median with its 80% interval."""

    low_s: float
    median_s: float
    high_s: float


@dataclass(frozen=True)
class Future:
    next_probabilities: tuple[float, ...]  # By class.
    end_probability: float  # That no class follows.
    current_left: TimeLeft
    case_left: TimeLeft

    @property
    def likeliest_next(self) -> int | None:
        """The class most likely to follow, or None if the operation's end is likelier."""
        highest = max(self.next_probabilities)
        return self.next_probabilities.index(highest) if highest > self.end_probability else None


@dataclass(frozen=True)
class Forecast:
    """One level's present and, if the model can tell, its future."""

    level: str
    names: tuple[str, ...]
    probabilities: tuple[float, ...]  # That each class is the present one.
    elapsed_s: float  # In the class that is shown.
    start_seen: bool  # If not, `elapsed_s` is a lower bound.
    future: Future | None
    reason: str = ""  # Why there is no future.
