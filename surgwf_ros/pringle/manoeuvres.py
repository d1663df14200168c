"""Find Knotting and Releasing in a stream of phases, despite a few wrong frames."""

from dataclasses import dataclass
from enum import Enum, auto

from surgwf_ros.pringle.evidence import Evidence

KNOTTING_CONFIRMED_S = 4.0
RELEASING_CONFIRMED_S = 3.0
RECOGNITION_LAG_S = 1.5  # A manoeuvre is taken to have begun this long before its first frame.
LONGEST_MANOEUVRE_S = 30.0
_SUSPICIOUS_S = 2.5  # More than a few wrong frames.
_OVER_AFTER_S = 0.9
_CONFIDENT = 0.7


class Event(Enum):
    KNOTTED = auto()
    RELEASED = auto()
    UNCLEAR = auto()


@dataclass
class _Episode:
    """A stretch of Knotting or Releasing frames, with the seconds of evidence for each."""

    start_s: float
    knotting_s: float = 0.0
    releasing_s: float = 0.0
    releasing_confidence_s: float = 0.0
    absent_s: float = 0.0
    reported: bool = False
    overruled: bool = False


class ManoeuvreDetector:
    """Report Knotting as soon as it is confirmed, and Releasing only once it is over."""

    def __init__(self) -> None:
        self._episode: _Episode | None = None

    @property
    def start_s(self) -> float | None:
        """When the manoeuvre in progress may have begun."""
        return self._episode.start_s if self._episode else None

    def observe(self, evidence: Evidence, weight_s: float, earliest_start_s: float) -> Event | None:
        episode = self._episode
        if evidence.role not in ("closes", "opens"):
            if episode is None:
                return None
            episode.absent_s += weight_s
            return self.finish() if episode.absent_s >= _OVER_AFTER_S else None
        episode = self._episode = episode or _Episode(earliest_start_s - RECOGNITION_LAG_S)
        episode.absent_s = 0.0
        if evidence.role == "opens":
            episode.releasing_s += weight_s
            episode.releasing_confidence_s += weight_s * evidence.confidence
            return None
        episode.knotting_s += weight_s
        if episode.knotting_s < KNOTTING_CONFIRMED_S or episode.reported or episode.overruled:
            return None
        episode.reported = True
        return Event.KNOTTED

    def finish(self) -> Event | None:
        """End the manoeuvre in progress, and say what it amounted to."""
        episode, self._episode = self._episode, None
        if episode is None or episode.overruled:
            return None
        if (
            episode.releasing_s >= RELEASING_CONFIRMED_S
            and episode.knotting_s < _SUSPICIOUS_S
            and episode.releasing_confidence_s >= _CONFIDENT * episode.releasing_s
        ):
            return Event.RELEASED
        unexplained_s = episode.releasing_s + (0.0 if episode.reported else episode.knotting_s)
        return Event.UNCLEAR if unexplained_s >= _SUSPICIOUS_S else None

    def overrule(self) -> None:
        """Ignore the manoeuvre in progress."""
        if self._episode:
            self._episode.overruled = True
