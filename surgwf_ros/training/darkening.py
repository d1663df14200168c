"""Learn from a lab's cases how a blocked liver's colour changes against the tissue around it."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.covariance import MinCovDet

from surgwf_ros.bundles.manifest import DarkeningSpec, Manifest
from surgwf_ros.inference.look import measure_look
from surgwf_ros.inference.region import region_probability
from surgwf_ros.pringle.baseline import Baseline
from surgwf_ros.pringle.evidence import Look
from surgwf_ros.pringle.visibility import MAX_WEIGHT_S
from surgwf_ros.training.corpus import chunks
from surgwf_ros.training.features import CaseFeatures
from surgwf_ros.training.targets import UNLABELLED, frame_targets

log = logging.getLogger(__name__)
_LEAST_FRAMES = 30  # Of good clamps, and of failed ones.
_FRAMES_A_CASE = 200  # Of each kind, so that one long case cannot set the scale.
_LEAST_NOISE = 0.025  # In log units: one grey level of a dark liver. A few cases can look steadier by chance.
_LEAST_SEPARATION = 4.0  # Standard deviations between good and failed clamps. With fewer they overlap.


def fit_darkening(
    cases: Sequence[CaseFeatures], manifest: Manifest, region: np.ndarray
) -> DarkeningSpec | None:
    """Return the scale, or None if colour does not tell these cases' good clamps from their failed ones."""
    if manifest.blocking is None or not manifest.blocking.settle_s:
        return None
    changes = [_changes(case, manifest, region, manifest.blocking.settle_s) for case in cases]
    good, failed = (np.concatenate(kind) for kind in zip(*changes, strict=True))
    if min(len(good), len(failed)) < _LEAST_FRAMES:
        log.warning("too few frames show the liver beside other tissue, so the network will judge blocking")
        return None
    shift = np.median(good, axis=0)
    # A robust fit leaves smoke and blood out of the noise, so that live they stand out as misfits.
    residuals = np.concatenate([good - shift, failed])
    noise = MinCovDet(assume_centered=True, random_state=0).fit(residuals).covariance_
    noise += _LEAST_NOISE**2 * np.eye(3)
    if shift @ np.linalg.solve(noise, shift) < _LEAST_SEPARATION**2:
        log.warning(
            "colour does not tell the good clamps from the failed, so the network will judge blocking"
        )
        return None
    return DarkeningSpec(shift=shift.round(4).tolist(), noise=noise.round(6).tolist())


def _changes(
    case: CaseFeatures, manifest: Manifest, region: np.ndarray, settle_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the settled liver's change of contrast (N, 3) under good clamps, and under failed ones."""
    targets = frame_targets(case, manifest.ontology)
    weights = np.diff(case.times, prepend=case.times[0]).clip(max=MAX_WEIGHT_S)
    baseline = Baseline()
    tightened_s = None
    contrasts: tuple[list, list] = ([], [])
    for frame, look in enumerate(_looks(case, region)):
        time_s = float(case.times[frame])
        phase = int(targets["phase"][frame])
        blocking = int(targets["blocking"][frame])
        role = manifest.ontology.roles.get(phase)
        if role == "closes":
            tightened_s = time_s
        if tightened_s is None:
            if phase != UNLABELLED:
                baseline.observe(time_s, role, look, float(weights[frame]))
        elif look and blocking != UNLABELLED and time_s >= tightened_s + settle_s:
            contrasts[blocking].append(look.contrast)
    before = baseline.look(tightened_s or 0.0)
    if before is None:
        return np.empty((0, 3)), np.empty((0, 3))
    good, failed = (np.reshape(kind[:: 1 + len(kind) // _FRAMES_A_CASE], (-1, 3)) for kind in contrasts)
    return good - before.contrast, failed - before.contrast


def _looks(case: CaseFeatures, region: np.ndarray) -> Iterator[Look | None]:
    is_grey = case.is_grey()
    for part in chunks(np.arange(len(case))):
        rows = (case.rows[name][part] for name in ("thumbnail", "cells", "colours"))
        for grey, thumbnail, cells, colours in zip(is_grey[part], *rows, strict=True):
            look = measure_look(thumbnail, region_probability(cells, colours, region))
            yield look if isinstance(look, Look) and not grey else None
