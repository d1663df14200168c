"""Fit the instruments and the triplets in view, with every setting chosen on held-out cases."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import NamedTuple, get_args

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.data.labels.tracks import PresenceKind
from surgwf_ros.evaluation.presence_scores import average_precisions, mean_average_precision
from surgwf_ros.inference.factors import factor_matrices
from surgwf_ros.inference.presence import RecentMean, presence_input
from surgwf_ros.ontology import Term
from surgwf_ros.training.adaptation import FeatureSources
from surgwf_ros.training.corpus import chunks
from surgwf_ros.training.features import CaseFeatures
from surgwf_ros.training.ridge import Linear, Ridge, average, with_shared_factors
from surgwf_ros.training.splits import make_folds
from surgwf_ros.training.statistics import MAX_SAMPLES, feature_scale, sample_features

log = logging.getLogger(__name__)

_PENALTIES = (0.125, 0.5, 2.0, 8.0)
_UNTESTED_PENALTY = 0.5  # For a tuned encoder, from which no case is held out.
_MEMORIES_S = (0.5, 2.0, 6.0)  # A longer one would name an instrument well after it has left.
_PRIOR_FRAMES = 0.5  # Added to each class's count, so that a triplet that no label shows stays possible.

_Penalties = tuple[tuple[int, float], ...]  # Members of the encoder, each with its penalty.


class FittedPresence(NamedTuple):
    names: dict[str, tuple[str, ...]]  # By kind.
    statistics: dict[str, np.ndarray]


class _Labelled:
    """One case's frames, with the classes that each shows."""

    def __init__(
        self, features: CaseFeatures, kind: PresenceKind, names: Sequence[str], scaling: Arrays
    ) -> None:
        self.case = features.case
        self._features = features
        self._scaling = scaling
        present, self._labelled = features.case.presence[kind].at(features.times, names)
        self._present = present
        self.truth = present[self._labelled]

    def _inputs(self, frames: np.ndarray) -> np.ndarray:
        return presence_input(self._features.rows["features"][frames], self._scaling)

    def batches(self, factors: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for part in chunks(np.flatnonzero(self._labelled)):
            yield self._inputs(part), with_shared_factors(self._present[part], factors)

    def scores(self, model: Linear, memory_s: float) -> np.ndarray:
        """Score the labelled frames as the monitor would."""
        times = self._features.times
        raw = np.concatenate([model(self._inputs(part)) for part in chunks(np.arange(len(times)))])
        recent = RecentMean(memory_s)
        averaged = [recent.update(time_s, row) for time_s, row in zip(times.tolist(), raw, strict=True)]
        return np.array(averaged, np.float32)[self._labelled]


def _shows_any(features: CaseFeatures, kind: PresenceKind) -> bool:
    presence = features.case.presence.get(kind)
    return presence is not None and bool(presence.at(features.times).present.any())


def fit_presence(cases: Sequence[CaseFeatures], folds: int, sources: FeatureSources) -> FittedPresence:
    """Fit each kind that at least two cases label."""
    fitted = FittedPresence({}, {})
    for kind in get_args(PresenceKind):
        usable = [features for features in cases if _shows_any(features, kind)]
        if len(usable) == 1:
            log.warning(
                "only case %s labels the %ss in view, and it takes two to learn them", usable[0].case.id, kind
            )
        if len(usable) < 2:
            continue
        if not fitted.statistics:
            samples = sample_features(cases)
            fitted.statistics.update(presence_mean=samples.mean(0), presence_scale=feature_scale(samples))
        names = usable[0].case.presence[kind].names
        labelled = [_Labelled(features, kind, names, fitted.statistics) for features in usable]
        held_out = make_folds([features.case for features in usable], folds)
        fitted.names[kind] = names
        fitted.statistics.update(_fit_kind(kind, names, labelled, held_out, sources))
    return fitted


def _fit_kind(
    kind: str,
    names: Sequence[str],
    cases: Sequence[_Labelled],
    folds: Sequence[Sequence[int]],
    sources: FeatureSources,
) -> dict[str, np.ndarray]:
    factors = factor_matrices([Term.model_validate(name) for name in names])

    def regress(chosen: Sequence[_Labelled]) -> Ridge:
        return Ridge(batch for case in chosen for batch in case.batches(factors))

    # By the encoder's member and the penalty, and then by a case that the model has not seen.
    models: dict[tuple[int, float], dict[int, Linear]] = defaultdict(dict)
    priors: dict[int, np.ndarray] = {}
    tested = sources.probed(case.case for case in cases)
    for fold in folds:
        others = [case for index, case in enumerate(cases) if index not in fold]
        ridge = regress(others)
        priors |= dict.fromkeys(fold, _prior_log_odds(others))
        members = sources.members_without(cases[index].case for index in fold)
        for member, penalty in product(tested, _PENALTIES):
            models[member, penalty] |= dict.fromkeys(fold, ridge.fit(penalty, members[member]))

    def held_out_scores(chosen: _Penalties, memory_s: float) -> list[np.ndarray]:
        means = (average(models[key][index] for key in chosen) for index in range(len(cases)))
        return [case.scores(model, memory_s) for case, model in zip(cases, means, strict=True)]

    @cache
    def quality(chosen: _Penalties, memory_s: float) -> float:
        pairs = zip(cases, held_out_scores(chosen, memory_s), strict=True)
        return mean_average_precision([average_precisions(case.truth, found) for case, found in pairs])

    def best_penalty(member: int) -> float:
        settings = product(_PENALTIES, _MEMORIES_S)
        return max(settings, key=lambda setting: quality(((member, setting[0]),), setting[1]))[0]

    chosen = tuple((member, best_penalty(member)) for member in tested)
    memory_s = max(_MEMORIES_S, key=partial(quality, chosen))
    log.info(
        "%ss in view: held-out mAP %.1f, with a memory of %g s", kind, quality(chosen, memory_s), memory_s
    )

    scale, prior_weight, offset = _calibrate(cases, held_out_scores(chosen, memory_s), priors)
    ridge = regress(cases)
    penalties = dict(chosen)
    members = sources.members_without(())
    model = average(
        ridge.fit(penalties.get(member, _UNTESTED_PENALTY), members[member]) for member in sources.probed(())
    )
    bias = scale * model.bias + prior_weight * _prior_log_odds(cases) + offset
    return {
        f"{kind}_weights": (scale * model.weights.T).astype(np.float32),
        f"{kind}_bias": bias.astype(np.float32),
        f"{kind}_memory_s": np.array([memory_s], np.float32),
    }


def _prior_log_odds(cases: Sequence[_Labelled]) -> np.ndarray:
    truth = np.concatenate([case.truth for case in cases])
    return logit((truth.sum(0) + _PRIOR_FRAMES) / (len(truth) + 2 * _PRIOR_FRAMES))


def _calibrate(
    cases: Sequence[_Labelled], scores: Sequence[np.ndarray], priors: dict[int, np.ndarray]
) -> tuple[float, float, float]:
    """Fit a class's log odds as a weighted sum of its score, its prior log odds and one."""
    inputs = []
    outcomes = []
    for index, (case, found) in enumerate(zip(cases, scores, strict=True)):
        step = 1 + len(found) * len(cases) // MAX_SAMPLES
        inputs.append(np.stack(np.broadcast_arrays(found[::step], priors[index]), axis=-1).reshape(-1, 2))
        outcomes.append(case.truth[::step].ravel())
    # One made-up sample of each outcome keeps the fit defined where all the labels agree.
    model = LogisticRegression().fit(
        np.concatenate([*inputs, np.zeros((2, 2))]), np.concatenate([*outcomes, [0, 1]])
    )
    scale, prior_weight = model.coef_[0]
    return max(0.0, scale), prior_weight, model.intercept_[0]
