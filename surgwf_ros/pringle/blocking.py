"""Accumulate one cycle's evidence on whether the clamp blocks inflow."""

import math
from dataclasses import dataclass
from enum import IntEnum

from surgwf_ros.pringle.evidence import Colour, Evidence

_MEMORY_S = 20.0
_ENOUGH_S = {False: 5.0, True: 10.0}  # By whether the model judges the settled liver, or Knotting only.
_SURE = 0.75


class Blocking(IntEnum):
    UNKNOWN = 0
    EFFECTIVE = 1
    INEFFECTIVE = 2


@dataclass
class BlockingJudge:
    """A mean of the network's probabilities that slowly forgets, so that a clamp that slips is seen."""

    tightened_s: float = 0.0  # The last moment of Knotting.
    verdict: Blocking = Blocking.UNKNOWN
    failed: bool = False  # Holds through retightening, until blocking is seen to work.
    colour_before: Colour | None = None
    seen_s: float = 0.0
    mean: float = 0.5

    def reopen(self) -> None:
        self.verdict, self.seen_s = Blocking.UNKNOWN, 0.0

    def observe(self, time_s: float, evidence: Evidence, weight_s: float) -> None:
        if evidence.ineffective is None or time_s < self.tightened_s + evidence.settle_s or weight_s <= 0:
            return
        self.seen_s += weight_s
        share = max(weight_s / self.seen_s, -math.expm1(-weight_s / _MEMORY_S))
        self.mean += share * (evidence.ineffective - self.mean)
        if self.seen_s >= _ENOUGH_S[evidence.settle_s > 0] and max(self.mean, 1 - self.mean) >= _SURE:
            self.failed = self.mean > 0.5
            self.verdict = Blocking.INEFFECTIVE if self.failed else Blocking.EFFECTIVE
        elif self.verdict is Blocking.EFFECTIVE and self.mean > 0.5:
            self.verdict = Blocking.UNKNOWN  # Doubt ends only the reassuring verdict.
