"""Fit the linear probes by shrunken linear discriminant analysis.

Where the labels allow a second linear opinion, a probe is a mix of the two.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from surgwf_ros.inference.factors import path_factors
from surgwf_ros.networks.heads import Heads, probe_input
from surgwf_ros.training.adaptation import FeatureSources
from surgwf_ros.training.corpus import Corpus, chunks
from surgwf_ros.training.presets import Recipe
from surgwf_ros.training.ridge import Ridge, with_shared_factors

_BETWEEN_CASES = 0.3  # How much a class's drift from case to case counts as noise.
_SPREAD = 1.3  # The standard deviation of a probe's logits over classes.
_LEAST_SPREAD = 1e-3  # Bounds the scale where the classes cannot be told apart.
_UNSEEN_BIAS = -100  # Rules out a class that no frame shows.
_FACTORS_SHARE = 0.75  # Most paths are too rare to be learned on their own.
_PENALTY_PER_SHRINKAGE = 0.125  # A second opinion pools classes, so it needs less shrinking than the first.
_INSTRUMENT_SHRINKAGE = 0.02  # On predictions that run from about 0 to 1.

_Weights = tuple[Tensor, Tensor]  # (K, D), and the biases (K,).


class _Moments(NamedTuple):
    counts: Tensor  # (cases, K, 1) labelled frames.
    sums: Tensor  # (cases, K, D) of their features.
    scatter: Tensor  # (D, D): the sum of their outer products.

    def means(self) -> Tensor:
        """Return each class's mean over the cases that show it, (K, D)."""
        case_means = self.sums / self.counts.clamp(min=1)
        return case_means.sum(0) / (self.counts > 0).sum(0).clamp(min=1)


class _Inputs(NamedTuple):
    """One encoder's part of what a probe sees."""

    heads: Heads
    corpus: Corpus
    columns: slice

    def __call__(self, frames: np.ndarray) -> Tensor:
        features = torch.from_numpy(self.corpus.rows[frames][:, : self.corpus.width])
        return probe_input(self.heads.features(features))[:, self.columns]


@torch.no_grad()
def fit_probes(
    heads: Heads,
    corpus: Corpus,
    cases: Sequence[int],
    held_out: Sequence[int],
    recipe: Recipe,
    sources: FeatureSources,
) -> None:
    """Fit each probe in place, as the mean of one for each member of the encoder.

    Fitted together, the members would lean on whichever of them tells the few training cases apart best.
    """
    probed = sources.probed(corpus.cases[index].case for index in held_out)
    members = [sources.members[member] for member in probed]
    for name, probe in heads.probes.items():
        weights = torch.zeros_like(probe.get_parameter("weight"))
        biases = torch.zeros(len(weights))
        for columns in members:
            weight, bias = _fit(_Inputs(heads, corpus, columns), cases, name, len(weights), recipe)
            weights[:, columns] = weight
            biases += bias
        probe.load_state_dict({"weight": weights / len(members), "bias": biases / len(members)}, strict=False)


def _fit(inputs: _Inputs, cases: Sequence[int], name: str, classes: int, recipe: Recipe) -> _Weights:
    """Every case counts equally toward a class's mean."""
    moments = _moments(inputs, cases, name, classes)
    weight, bias = _discriminant(moments, recipe.probe_shrinkage)
    second_opinion = _by_instruments if name == "phase" else _by_factors
    second = second_opinion(inputs, cases, moments, _PENALTY_PER_SHRINKAGE * recipe.probe_shrinkage)
    if second is None:
        return weight, bias
    share = recipe.instrument_share if name == "phase" else _FACTORS_SHARE
    return weight.lerp(second[0], share), bias.lerp(second[1], share)


def _by_instruments(
    inputs: _Inputs, cases: Sequence[int], moments: _Moments, penalty: float
) -> _Weights | None:
    """Tell phases by the predicted instruments, which look more alike between patients than the scene does."""
    corpus = inputs.corpus
    labelled = {
        case: found for case in cases if (found := corpus.cases[case].case.presence.get("instrument"))
    }

    def batches() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for case, presence in labelled.items():
            frames = corpus.frames_of([case])
            present, known = presence.at(corpus.times[frames], next(iter(labelled.values())).names)
            for part in chunks(np.flatnonzero(known)):
                yield inputs(frames[part]).numpy(), present[part].astype(np.float32)

    ridge = Ridge(batches())
    if ridge.count == 0:
        return None
    to_instruments = torch.tensor(ridge.fit(penalty).weights)
    scatter = to_instruments.T @ moments.scatter @ to_instruments
    projected = _Moments(moments.counts, moments.sums @ to_instruments, scatter)
    weight, bias = _discriminant(projected, _INSTRUMENT_SHRINKAGE)
    return weight @ to_instruments.T, bias


def _by_factors(inputs: _Inputs, cases: Sequence[int], moments: _Moments, penalty: float) -> _Weights | None:
    """Score each path by its activity's instrument, verb and target too, which it shares with others."""
    corpus = inputs.corpus
    ontology = corpus.ontology
    frames = corpus.frames_of(cases)
    frames = frames[corpus.targets["path"][frames] >= 0]
    factors = path_factors(ontology)
    if not factors or len(frames) == 0:
        return None
    targets = with_shared_factors(np.eye(len(ontology.path_ids), dtype=bool), factors)
    paths = corpus.targets["path"]
    ridge = Ridge((inputs(part).numpy(), targets[paths[part]]) for part in chunks(frames))
    weights, bias = ridge.fit(penalty)
    return _as_logits(torch.tensor(weights.T), torch.tensor(bias), moments)


def _moments(inputs: _Inputs, cases: Sequence[int], target: str, classes: int) -> _Moments:
    corpus = inputs.corpus
    width = inputs.columns.stop - inputs.columns.start
    counts = torch.zeros(len(cases), classes, 1)
    sums = torch.zeros(len(cases), classes, width)
    scatter = torch.zeros(width, width)
    for row, case in enumerate(cases):
        frames = corpus.frames_of([case])
        labelled = frames[corpus.targets[target][frames] >= 0]
        for part in chunks(labelled):
            batch = inputs(part)
            labels = torch.from_numpy(corpus.targets[target][part])
            scatter += batch.T @ batch
            sums[row].index_add_(0, labels, batch)
            counts[row, :, 0] += labels.bincount(minlength=classes)
    return _Moments(counts, sums, scatter)


def _discriminant(moments: _Moments, shrinkage: float) -> _Weights:
    counts, sums, scatter = moments
    present = (counts > 0).float()
    case_means = sums / counts.clamp(min=1)
    means = moments.means()

    within_cases = (scatter - sums.flatten(0, 1).T @ case_means.flatten(0, 1)) / counts.sum().clamp(min=1)
    drift = ((case_means - means) * present).flatten(0, 1)
    between_cases = _BETWEEN_CASES * drift.T @ drift / present.sum().clamp(min=1)
    covariance = within_cases + between_cases + shrinkage * torch.eye(len(scatter))
    weights = torch.linalg.solve(covariance, means.T).T
    return _as_logits(weights, -(weights * means).sum(1) / 2, moments)


def _as_logits(weights: Tensor, bias: Tensor, moments: _Moments) -> _Weights:
    """Scale to a common spread, and rule out the classes that no frame shows."""
    means = moments.means()
    seen = moments.counts.sum(0)[:, 0] > 0
    spread = 1.0
    if seen.sum() > 1:
        logits_at_means = means @ weights.T + bias
        spread = float(logits_at_means[seen][:, seen].std(1).mean())
    scale = _SPREAD / max(spread, _LEAST_SPREAD)
    bias = bias * scale
    if seen.any():
        bias[~seen] = _UNSEEN_BIAS
    return weights * scale, bias
