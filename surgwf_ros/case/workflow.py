"""What the pipeline says about one frame."""

from dataclasses import dataclass, field
from enum import IntEnum

from surgwf_ros.case.forecast import Forecast

RECORDED_LEVELS = ("phase", "step")  # A case's record keeps these. The finer levels change every few seconds.


class Status(IntEnum):
    UNKNOWN = 0
    OK = 1
    NO_VIDEO = 2
    UNUSABLE_VIEW = 3
    OUT_OF_DOMAIN = 4


class Effective(IntEnum):
    UNKNOWN = 0
    YES = 1
    NO = 2


@dataclass(frozen=True)
class Label:
    id: int = -1
    name: str = ""
    confidence: float = 0.0


UNKNOWN = Label()


@dataclass(frozen=True)
class InView:
    """The probability of each instrument, or of each triplet. Several can be present at once."""

    names: tuple[str, ...] = ()
    probabilities: tuple[float, ...] = ()

    def present(self) -> list[Label]:
        """List those that are more likely present than not, the likeliest first."""
        labels = [Label(index, self.names[index], p) for index, p in enumerate(self.probabilities) if p > 0.5]
        return sorted(labels, key=lambda label: label.confidence, reverse=True)


@dataclass(frozen=True)
class Workflow:
    """The recognised fields of the WorkflowState message."""

    status: Status = Status.UNKNOWN
    reason: str = ""
    labels: dict[str, Label] = field(default_factory=dict)  # By level. Unknown ones are left out.
    triplet: tuple[str, str, str] = ("", "", "")
    effective: Effective = Effective.UNKNOWN
    forecast: Forecast | None = None  # It comes and goes with the label of its level.
    in_view: dict[str, InView] = field(default_factory=dict)  # Under `instrument` and `triplet`, if known.

    def present(self, kind: str) -> list[Label]:
        return self.in_view[kind].present() if kind in self.in_view else []

    def label(self, level: str) -> Label:
        return self.labels.get(level, UNKNOWN)
