"""The colour of the watched region over time."""

import math

from surgwf_ros.pringle.evidence import Colour, Region

_MEMORY_S = 5.0  # Long enough to average out an instrument that crosses the region.
NO_CHANGE: Colour = (0.0, 0.0, 0.0)


class ColourTrend:
    def __init__(self) -> None:
        self.region = Region()  # Of the last usable frame.
        self.smoothed: Colour | None = None

    def observe(self, region: Region | None, weight_s: float) -> None:
        self.region = region or Region()
        if region is None:
            return
        share = -math.expm1(-weight_s / _MEMORY_S)
        channels = zip(self.smoothed or region.colour, region.colour, strict=True)
        red, green, blue = (old + share * (new - old) for old, new in channels)
        self.smoothed = red, green, blue

    def change_since(self, before: Colour | None) -> Colour:
        if before is None or self.smoothed is None:
            return NO_CHANGE
        red, green, blue = (now - then for now, then in zip(self.smoothed, before, strict=True))
        return red, green, blue
