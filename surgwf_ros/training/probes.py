"""Fit the linear probes by shrunken linear discriminant analysis."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from surgwf_ros.networks.heads import Heads, probe_input
from surgwf_ros.training.corpus import Corpus, chunks

_BETWEEN_CASES = 0.3  # How much a class's drift from case to case counts as noise.
_SPREAD = 1.3  # The standard deviation of a probe's logits over classes.
_LEAST_SPREAD = 1e-3  # Bounds the scale where the classes cannot be told apart.
_UNSEEN_BIAS = -100  # Rules out a class that no frame shows.


class _Moments(NamedTuple):
    counts: Tensor  # (cases, K, 1) labelled frames.
    sums: Tensor  # (cases, K, D) of their features.
    scatter: Tensor  # (D, D): the sum of their outer products.


@torch.no_grad()
def fit_probes(heads: Heads, corpus: Corpus, cases: Sequence[int], shrinkage: float) -> None:
    """Fit each probe in place. Every case counts equally toward a class's mean."""
    for name, probe in heads.probes.items():
        classes = len(probe.get_parameter("bias"))
        weight, bias = _discriminant(_moments(heads, corpus, cases, name, classes), shrinkage)
        probe.load_state_dict({"weight": weight, "bias": bias}, strict=False)


def _moments(heads: Heads, corpus: Corpus, cases: Sequence[int], target: str, classes: int) -> _Moments:
    width = corpus.width
    counts = torch.zeros(len(cases), classes, 1)
    sums = torch.zeros(len(cases), classes, width)
    scatter = torch.zeros(width, width)
    for row, case in enumerate(cases):
        frames = corpus.frames_of([case])
        labelled = frames[corpus.targets[target][frames] >= 0]
        for part in chunks(labelled):
            features = torch.from_numpy(corpus.rows[part][:, :width])
            inputs = probe_input(heads.features(features))
            labels = torch.from_numpy(corpus.targets[target][part])
            scatter += inputs.T @ inputs
            sums[row].index_add_(0, labels, inputs)
            counts[row, :, 0] += labels.bincount(minlength=classes)
    return _Moments(counts, sums, scatter)


def _discriminant(moments: _Moments, shrinkage: float) -> tuple[Tensor, Tensor]:
    """Return the weights (K, D) and the biases (K,)."""
    counts, sums, scatter = moments
    present = (counts > 0).float()
    case_means = sums / counts.clamp(min=1)
    means = case_means.sum(0) / present.sum(0).clamp(min=1)

    within_cases = (scatter - sums.flatten(0, 1).T @ case_means.flatten(0, 1)) / counts.sum().clamp(min=1)
    drift = ((case_means - means) * present).flatten(0, 1)
    between_cases = _BETWEEN_CASES * drift.T @ drift / present.sum().clamp(min=1)
    covariance = within_cases + between_cases + shrinkage * torch.eye(len(scatter))
    weights = torch.linalg.solve(covariance, means.T).T
    bias = -(weights * means).sum(1) / 2

    seen = present.sum(0)[:, 0] > 0
    spread = 1.0
    if seen.sum() > 1:
        logits_at_means = means @ weights.T + bias
        spread = float(logits_at_means[seen][:, seen].std(1).mean())
    scale = _SPREAD / max(spread, _LEAST_SPREAD)
    bias = bias * scale
    if seen.any():
        bias[~seen] = _UNSEEN_BIAS
    return weights * scale, bias
