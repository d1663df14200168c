"""What one usable frame tells the Pringle monitor."""

from dataclasses import dataclass
from enum import IntEnum

from surgwf_ros.frames.view import Box
from surgwf_ros.pringle.darkening import DarkeningScale

Colour = tuple[float, float, float]


class RegionSource(IntEnum):
    UNKNOWN = 0
    LEARNED = 1
    FIXED = 2


@dataclass(frozen=True)
class Region:
    """The watched patch of tissue, in the source frame."""

    source: RegionSource = RegionSource.UNKNOWN
    box: Box = (0.0, 0.0, 0.0, 0.0)
    colour: Colour = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Look:
    """The liver beside the commonest other tissue in view, in log RGB."""

    contrast: Colour  # The liver less the reference. Exposure and white balance cancel in it.
    reference: Colour


@dataclass(frozen=True)
class Evidence:
    role: str | None  # The phase's field in the ontology's `clamp`, if it has one.
    confidence: float = 1.0
    ineffective: float | None = None  # The probability that blocking fails, where the model can tell.
    no_verdict: str = ""  # Why it never can on frames like this one.
    settle_s: float = 0.0  # How long after Knotting `ineffective` starts to count.
    region: Region | None = None
    lag_s: float = 0.0  # How long the unfiltered network has been seeing a manoeuvre.
    spacing_s: float = 1.0  # How far apart frames are expected.
    look: Look | None = None
    no_look: str = ""  # Why this frame has none. Empty if the model cannot find the liver at all.
    darkening: DarkeningScale | None = None  # With it, `look` decides the verdict, and not `ineffective`.
    light: float | None = None  # How bright the well-lit part of the view is, where a network judges.
