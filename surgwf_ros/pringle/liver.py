"""What the liver's look says about the clamp."""

from enum import Enum

from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.colour import ColourTrend
from surgwf_ros.pringle.evidence import Colour, Evidence, Region
from surgwf_ros.pringle.record import CaseRecord


class Perfusion(Enum):
    UNKNOWN = 0
    PERFUSED = 1
    ISCHAEMIC = 2


class LiverWatch:
    """Keep the running cycle's blocking verdict up to date."""

    def __init__(self, record: CaseRecord) -> None:
        self._record = record
        self._colour = ColourTrend()
        self._no_verdict = ""

    def observe(self, time_s: float, evidence: Evidence, weight_s: float, *, tightening: bool) -> None:
        """Take a usable frame that stands for `weight_s`. It is `tightening` if Knotting is confirmed in it."""
        self._no_verdict = evidence.no_verdict
        self._colour.observe(evidence.region, weight_s)
        if cycle := self._record.running:
            if tightening:
                cycle.blocking.tightened_s = time_s
            cycle.blocking.colour_before = cycle.blocking.colour_before or self._colour.smoothed
            cycle.blocking.observe(time_s, evidence, weight_s)

    @property
    def perfusion(self) -> Perfusion:
        return Perfusion.UNKNOWN

    def unusable_frame(self, reason: str) -> None:
        self._no_verdict = reason

    @property
    def verdict(self) -> Blocking:
        cycle = self._record.running
        return cycle.blocking.verdict if cycle else Blocking.UNKNOWN

    @property
    def reason(self) -> str:
        """Why a closed clamp has no verdict."""
        if self._record.running is None or self.verdict is not Blocking.UNKNOWN:
            return ""
        return self._no_verdict or "the evidence since clamping is too little or too mixed"

    @property
    def region(self) -> Region:
        return self._colour.region

    @property
    def colour_change(self) -> Colour:
        cycle = self._record.running
        return self._colour.change_since(cycle.blocking.colour_before if cycle else None)
