"""What one frame says about blocking, once the light has been ruled out as its cause."""

from dataclasses import dataclass

import numpy as np

from surgwf_ros.pringle.darkening import DarkeningScale
from surgwf_ros.pringle.evidence import Evidence, Look

UNDECIDED = 0.5
_FAILED_LEVEL = 0.1  # A liver that has darkened this little surely has its inflow,
_BLOCKED_LEVEL = 0.7  # and one that has darkened this far surely has not.
_SAME_LIGHT = 0.15  # In log units, or about as a share. A smaller change is the camera's own wandering.
_LEAST_DARKENING = 0.15  # In log units: more than shading makes of an unchanged liver.

NO_BASELINE = "the liver was not seen well enough before the first clamping to know its own colour"
STRANGE_COLOUR = "smoke, blood or unfamiliar tissue hides the liver's colour"
LIGHT_CHANGED = "the light has changed, and this model cannot tell that from a darker liver"
NOT_DARKER = "the liver is no darker against the tissue around it"


@dataclass(frozen=True)
class Reading:
    ineffective: float | None = None  # From 0, surely blocked, to 1, surely not.
    level: float | None = None  # On the darkening scale, if the bundle has one.
    problem: str = ""  # Why the frame cannot vouch for the clamp.


def read_colour(evidence: Evidence, scale: DarkeningScale, baseline: Look | None) -> Reading:
    """Judge by the liver's colour against the other tissue, and against its own before clamping."""
    if baseline is None:
        return Reading(problem=NO_BASELINE)
    if evidence.look is None:
        return Reading(problem=evidence.no_look)
    level = scale.level(evidence.look.contrast, baseline.contrast)
    if level is None:
        return Reading(problem=STRANGE_COLOUR)
    ineffective = (_BLOCKED_LEVEL - level) / (_BLOCKED_LEVEL - _FAILED_LEVEL)
    return Reading(min(1.0, max(0.0, ineffective)), level)


def read_network(evidence: Evidence, baseline: Look | None, usual_light: float | None) -> Reading:
    """Judge by the blocking head. It takes dim light for a dark liver, so its reassurance needs a witness."""
    if evidence.ineffective is None or evidence.ineffective >= UNDECIDED:
        return Reading(evidence.ineffective)
    finds_liver = evidence.look is not None or evidence.no_look
    if finds_liver and evidence.settle_s > 0:
        problem = _doubt_about_liver(evidence, baseline)
    else:
        problem = _doubt_about_light(evidence.light, usual_light)
    return Reading(UNDECIDED if problem else evidence.ineffective, problem=problem)


def _doubt_about_liver(evidence: Evidence, baseline: Look | None) -> str:
    look = evidence.look
    if baseline is None:
        return NO_BASELINE
    if look is None:
        return evidence.no_look
    if np.abs(np.subtract(look.reference, baseline.reference)).max() > _SAME_LIGHT:
        return "the tissue around the liver looks different, so the light may have changed"
    if np.subtract(baseline.contrast, look.contrast).mean() < _LEAST_DARKENING:
        return NOT_DARKER
    return ""


def _doubt_about_light(light: float | None, usual_light: float | None) -> str:
    if light is None or usual_light is None:
        return "the light before clamping is not known"
    return LIGHT_CHANGED if light < (1 - _SAME_LIGHT) * usual_light else ""
