"""Accumulate one cycle's evidence on whether the clamp blocks inflow."""

import math
from dataclasses import dataclass
from enum import IntEnum

from surgwf_ros.pringle.evidence import Colour, Look
from surgwf_ros.pringle.readings import UNDECIDED

EXPIRES_S = 15.0  # Longer than a wipe of the lens, and shorter than a liver takes to regain its colour.
_MEMORY_S = 20.0
_ENOUGH_SETTLED_S = 10.0
_ENOUGH_KNOTTING_S = 5.0  # A Knotting is often over in 10 s.
_SURE = 0.75


class Blocking(IntEnum):
    UNKNOWN = 0
    EFFECTIVE = 1
    INEFFECTIVE = 2


@dataclass
class BlockingJudge:
    """A mean of the frames' readings that slowly forgets, so that a clamp that slips is seen."""

    tightened_s: float = 0.0  # The last moment of Knotting.
    verdict: Blocking = Blocking.UNKNOWN  # As of the last frame. `verdict_at` allows for the time since.
    failed: bool = False  # Holds through retightening, until blocking is seen to work.
    colour_before: Colour | None = None
    seen_s: float = 0.0
    mean: float = UNDECIDED
    supported_s: float | None = None  # When a frame last bore out *effective*.
    baseline: Look | None = None  # The unclamped liver. A case's first cycle holds it for all.
    usual_light: float | None = None  # Before this cycle.

    def reopen(self) -> None:
        self.verdict = Blocking.UNKNOWN
        self.seen_s = 0.0

    def verdict_at(self, now_s: float) -> Blocking:
        """*Effective* lasts only as long as its evidence. *Ineffective* stands until it is refuted."""
        if self.verdict is Blocking.EFFECTIVE and not self._is_supported(now_s):
            return Blocking.UNKNOWN
        return self.verdict

    def expire(self, now_s: float) -> None:
        """Forget reassuring evidence that has gone stale, so that it has to be gathered again."""
        if (
            self.mean < UNDECIDED
            and self.verdict is not Blocking.INEFFECTIVE
            and not self._is_supported(now_s)
        ):
            self.reopen()

    def observe(self, time_s: float, ineffective: float, weight_s: float, *, settled: bool) -> None:
        """Take a reading of the `settled` liver, or else of the Knotting."""
        if weight_s <= 0:
            return
        if ineffective < UNDECIDED:
            self.supported_s = time_s
        self.seen_s += weight_s
        share = max(weight_s / self.seen_s, -math.expm1(-weight_s / _MEMORY_S))
        self.mean += share * (ineffective - self.mean)
        enough_s = _ENOUGH_SETTLED_S if settled else _ENOUGH_KNOTTING_S
        if self.seen_s >= enough_s and max(self.mean, 1 - self.mean) >= _SURE:
            self.failed = self.mean > UNDECIDED
            self.verdict = Blocking.INEFFECTIVE if self.failed else Blocking.EFFECTIVE
        elif self.verdict is Blocking.EFFECTIVE and self.mean > UNDECIDED:
            self.verdict = Blocking.UNKNOWN  # Doubt ends only the reassuring verdict.

    def _is_supported(self, now_s: float) -> bool:
        return self.supported_s is not None and now_s - self.supported_s <= EXPIRES_S
