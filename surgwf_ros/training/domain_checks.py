"""Fit both checks of whether video is like the training cases. They need no network and no label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surgwf_ros.training.features import CaseFeatures
from surgwf_ros.training.procedure import fit_procedure_check
from surgwf_ros.training.statistics import domain_threshold, fit_domain


class DomainChecks(NamedTuple):
    frame_threshold: float
    statistics: dict[str, np.ndarray]


def fit_domain_checks(
    cases: Sequence[CaseFeatures], folds: Sequence[Sequence[int]], used: np.ndarray
) -> DomainChecks:
    """Fit on the features (D,) that are flagged as `used`."""
    statistics = fit_domain(cases, used) | fit_procedure_check(cases, folds, used)
    return DomainChecks(domain_threshold(cases, folds, used), statistics)
