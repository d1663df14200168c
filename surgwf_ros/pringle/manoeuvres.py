"""Find Knotting and Releasing in a stream of phases, despite a few wrong frames."""

from dataclasses import dataclass

from surgwf_ros.pringle.evidence import Evidence

LONGEST_MANOEUVRE_S = 30.0
_RECOGNITION_LAG_S = 1.5  # A manoeuvre is taken to have begun this long before its first frame.
_KNOTTING_S = 4.0  # This much starts a clock.
_RELEASING_S = 5.0  # Stopping one takes more, because that is the unsafe error.
_NOTICEABLE_S = 2.5  # More than a few wrong frames.
_CLEAR_S = 8.0  # Few errors last this long, and few real Knottings less.
_OVER_AFTER_S = 0.9  # Just under one frame of a 1 Hz stream.
_CONFIDENT = 0.7


@dataclass
class Manoeuvre:
    """A stretch of Knotting or Releasing frames, with the seconds of evidence for each."""

    start_s: float
    knotting_s: float = 0.0
    releasing_s: float = 0.0
    releasing_confidence_s: float = 0.0
    absent_s: float = 0.0
    overruled: bool = False

    @property
    def seconds(self) -> float:
        return self.knotting_s + self.releasing_s

    @property
    def is_noticeable(self) -> bool:
        return self.seconds >= _NOTICEABLE_S

    @property
    def is_long(self) -> bool:
        return self.seconds >= _CLEAR_S

    @property
    def is_knotting(self) -> bool:
        return self.knotting_s >= _KNOTTING_S

    @property
    def is_clear_knotting(self) -> bool:
        return self.knotting_s >= _CLEAR_S

    @property
    def may_be_releasing(self) -> bool:
        return self.releasing_s >= _NOTICEABLE_S

    @property
    def is_releasing(self) -> bool:
        confident = self.releasing_confidence_s >= _CONFIDENT * self.releasing_s
        return self.releasing_s >= _RELEASING_S and self.knotting_s < _NOTICEABLE_S and confident


class ManoeuvreDetector:
    def __init__(self) -> None:
        self.current: Manoeuvre | None = None

    def observe(self, evidence: Evidence, weight_s: float, earliest_start_s: float) -> Manoeuvre | None:
        """Take a frame. Return the manoeuvre that it shows to be over, if any."""
        if evidence.role not in ("closes", "opens"):
            if self.current is None:
                return None
            self.current.absent_s += weight_s
            return self.finish() if self.current.absent_s >= _OVER_AFTER_S else None
        self.current = self.current or Manoeuvre(earliest_start_s - _RECOGNITION_LAG_S)
        self.current.absent_s = 0.0
        if evidence.role == "opens":
            self.current.releasing_s += weight_s
            self.current.releasing_confidence_s += weight_s * evidence.confidence
        else:
            self.current.knotting_s += weight_s
        return None

    def finish(self) -> Manoeuvre | None:
        """End the manoeuvre in progress, and return it unless the team overruled it."""
        finished = self.current
        self.current = None
        return None if finished is None or finished.overruled else finished

    def overrule(self) -> None:
        if self.current:
            self.current.overruled = True
