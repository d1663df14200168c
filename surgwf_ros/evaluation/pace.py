"""How many frames a second `surgwf analyze` processes, unless the user says."""

from collections.abc import Sequence

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.inference.models import Models, load_bundles
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.networks.families import Sampling
from surgwf_ros.outputs.results import Extras

_LEAST_HZ = 1.0  # Keeps the clamp's times to about a second.
_ACTIVITY_HZ = 2.5  # Activities and pauses last only seconds. This is every other frame of the live rate.


def analysis_pipeline(options: Options, extras: Extras) -> Pipeline:
    """Run no faster than the models need. A bag and an overlay are played back, so they keep the live rate."""
    bundles = load_bundles(options.model)
    if not ("rate_hz" in options.model_fields_set or extras.bag or extras.overlay):
        options = options.model_copy(update={"rate_hz": _needed_hz(bundles, options.rate_hz)})
    return Pipeline(options, models=Models(options, offline=True, bundles=bundles))


def _needed_hz(bundles: Sequence[Bundle], live_hz: float) -> float:
    rates = [_LEAST_HZ]
    for bundle in bundles:
        heads = bundle.manifest.heads
        rates.append(1 / heads.stride_s if heads.family.sampling is Sampling.TIME_GRID else live_hz)
        if bundle.manifest.ontology.hierarchy:
            rates.append(_ACTIVITY_HZ)
    return min(live_hz, max(rates))
