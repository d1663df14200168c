"""Whether the liver has its own colour now, whatever the clock says."""

import math
from enum import Enum

_PERFUSED_BELOW = 0.2  # On the darkening scale.
_ISCHAEMIC_ABOVE = 0.5
_STEADY_S = 5.0  # Longer than an instrument or a wisp of smoke takes to pass.
_STALE_S = 4.0  # Just over the coarsest stride in use.


class Perfusion(Enum):
    UNKNOWN = 0
    PERFUSED = 1
    ISCHAEMIC = 2


class PerfusionTrend:
    """Believe a colour once every measured frame has shown it for some seconds."""

    def __init__(self) -> None:
        self._shown = Perfusion.UNKNOWN
        self._shown_for_s = 0.0
        self._measured_s = -math.inf

    def observe(self, time_s: float, level: float, weight_s: float) -> None:
        shown = Perfusion.UNKNOWN
        if level < _PERFUSED_BELOW:
            shown = Perfusion.PERFUSED
        elif level > _ISCHAEMIC_ABOVE:
            shown = Perfusion.ISCHAEMIC
        if shown is self._shown and time_s - self._measured_s <= _STALE_S:
            self._shown_for_s += weight_s
        else:
            self._shown_for_s = 0.0
        self._shown = shown
        self._measured_s = time_s

    def at(self, now_s: float) -> Perfusion:
        if self._shown_for_s < _STEADY_S or now_s - self._measured_s > _STALE_S:
            return Perfusion.UNKNOWN
        return self._shown
