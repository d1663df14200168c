"""Make each part earn its place on held-out cases: the networks, the filter and the gate."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.training.held_out import HeldOutCase
from surgwf_ros.training.presets import Recipe

log = logging.getLogger(__name__)

_STANDARD_ERRORS = 2  # The gain that an option must show to be clearly better, since a few cases are noisy.
_LEAST_FILTER_GAIN = 0.02  # In HeldOutCase.score. For less, the preset's steadier labels are worth more.
_MOST_GATE_ERRORS = 0.8  # For each frame of a pause. A gate that never closes makes one error for each.
_LEAST_PHASE_CASES = 3  # Phases drive the clamp's clock, so one or two cases may not change their filter.


class _Option(NamedTuple):
    share: float
    manifest: Manifest  # With the filter for this share.
    scores: np.ndarray  # For each held-out case.


def choose_parts(cases: Sequence[HeldOutCase], manifest: Manifest, recipe: Recipe) -> Manifest:
    """Return the manifest with its `filters`, `gated` and the probes' shares settled."""
    shares = {}
    for name in ("phase", "path"):
        if name not in manifest.heads.outputs:
            continue
        factors = recipe.evidence_factors.get(name, ())
        share, manifest, _ = _choose_share(cases, name, manifest, recipe.probe_shares, factors)
        shares[name] = share
        evidence = manifest.filters.get(name, manifest.filter).evidence
        log.info(
            "%s: the probe gives %g%% of the evidence, which the filter weighs by %g",
            name,
            100 * share,
            evidence,
        )
    gated = manifest.gated and _gate_helps(cases, manifest)
    if manifest.gated and not gated:
        log.warning("the gate cannot tell pauses from work in held-out cases, so `effective` will be unknown")
    training = manifest.training.model_copy(update={"probe_shares": shares})
    return manifest.model_copy(update={"gated": gated, "training": training})


def best_option(scores: np.ndarray, *, standard_errors: float, least_gain: float = 0.0) -> int:
    """Take scores (options, cases). Keep the first option, unless another beats it by both margins."""
    if len(scores) == 1:
        return 0
    gains = scores - scores[0]
    cases = scores.shape[1]
    means = gains.mean(axis=1)
    errors = gains.std(axis=1, ddof=1) / np.sqrt(cases) if cases > 1 else 0.0
    return int(np.where(means > np.maximum(standard_errors * errors, least_gain), means, 0.0).argmax())


def _choose_share(
    cases: Sequence[HeldOutCase],
    name: str,
    manifest: Manifest,
    shares: Sequence[float],
    factors: Sequence[float],
) -> _Option:
    """Give the probe the largest share, unless a smaller one scores clearly better.

    Each share is judged with the filter that suits it. Otherwise a filter that is too slow for the
    probe would make the network look better than it is.
    """
    shares = sorted(shares, reverse=True)
    options = [_choose_filter(cases, name, manifest, share, factors) for share in shares]
    scores = np.array([option.scores for option in options])
    return options[best_option(scores, standard_errors=_STANDARD_ERRORS)]


def _choose_filter(
    cases: Sequence[HeldOutCase], name: str, manifest: Manifest, share: float, factors: Sequence[float]
) -> _Option:
    if not manifest.filter.enabled or (name == "phase" and len(cases) < _LEAST_PHASE_CASES):
        factors = ()
    manifests = [manifest]
    for factor in factors:
        spec = manifest.filter.model_copy(update={"evidence": round(factor * manifest.filter.evidence, 6)})
        manifests.append(manifest.model_copy(update={"filters": manifest.filters | {name: spec}}))
    scores = np.array([[case.score(name, share, option) for case in cases] for option in manifests])
    standard_errors = _STANDARD_ERRORS if name == "phase" else 0
    best = best_option(scores, standard_errors=standard_errors, least_gain=_LEAST_FILTER_GAIN)
    return _Option(share, manifests[best], scores[best])


def _gate_helps(cases: Sequence[HeldOutCase], manifest: Manifest) -> bool:
    """Say whether the gate clearly beats calling every frame effective. With no pause to test on, trust it."""
    tracks = [case.track("gate", 0.0, manifest) for case in cases]
    pauses = sum(np.sum(truth == 0) for truth, _ in tracks)
    errors = sum(np.sum(truth != predicted) for truth, predicted in tracks)
    return bool(pauses == 0 or errors <= _MOST_GATE_ERRORS * pauses)
