"""The parts of a bundle that are fitted directly: means, region, probe, dynamics and the domain check."""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.inference.domain import Domain, direction
from surgwf_ros.inference.filter import learn_dynamics
from surgwf_ros.inference.region import CENTRES, cell_inputs
from surgwf_ros.networks.heads import Heads, probe_input
from surgwf_ros.training.corpus import Corpus, chunks
from surgwf_ros.training.features import CaseFeatures

SAMPLE = 4000  # The most frames that any fit here holds in memory.
_BOXES = 600
_UNSEEN_PATH = 0.05  # Which path comes next varies far more between cases than which phase does.
_UNSEEN_MANOEUVRE = 1.0  # A clamp can be handled at any time, and is over too soon to overcome long odds.
_BANK = 256
_BETWEEN_CASES = 0.3  # How much a class's drift from case to case counts as noise.
_PROBE_SPREAD = 1.3  # The standard deviation of the probe's logits over classes.


def sample_features(cases: Sequence[CaseFeatures]) -> np.ndarray:
    return np.concatenate([case.rows["features"][case.sample(SAMPLE // len(cases))] for case in cases])


def fit_region(cases: Sequence[CaseFeatures]) -> np.ndarray | None:
    """Fit a logistic regression of whether a cell lies in the labelled box. Return its weights, then its bias."""
    inputs, inside = [], []
    boxed = [case for case in cases if case.case.labels.get("box")]
    for case in boxed:
        boxes = case.case.labels["box"].at(case.times)
        frames = np.flatnonzero(boxes != "")
        for frame in frames[:: 1 + len(frames) * len(boxed) // _BOXES]:
            geometry, box = case.rows["geometry"][frame], np.array(boxes[frame].split(), float).reshape(2, 2)
            box = box if box.max() <= 1 else box / geometry[4:6]
            box = (box - geometry[:2]) / (geometry[2:4] - geometry[:2])
            # A box smaller than a cell still claims the cell that it is in.
            near = np.abs(CENTRES[:, None] - box.mean(0)) <= np.maximum((box[1] - box[0]) / 2, CENTRES[0])
            inside.append(np.outer(near[:, 1], near[:, 0]).ravel())
            inputs.append(cell_inputs(case.rows["cells"][frame], case.rows["colours"][frame]))
    if not inputs or len(np.unique(inside)) < 2:
        return None
    cells = np.concatenate(inputs)
    mean, deviation = cells.mean(0), cells.std(0) + 1e-6
    model = LogisticRegression(C=0.01, max_iter=300).fit((cells - mean) / deviation, np.concatenate(inside))
    weights = model.coef_[0] / deviation
    return np.append(weights, model.intercept_[0] - mean @ weights).astype(np.float32)


@torch.no_grad()
def fit_probes(heads: Heads, corpus: Corpus, cases: Sequence[int], shrinkage: float) -> None:
    """Fit each probe by shrunken linear discriminant analysis, in which every case counts equally."""
    width = corpus.width
    for name, probe in heads.probes.items():
        classes = len(probe.bias)  # type: ignore[arg-type]
        scatter = torch.zeros(width, width)
        sums, counts = torch.zeros(len(cases), classes, width), torch.zeros(len(cases), classes, 1)
        for row, case in enumerate(cases):
            frames = corpus.frames_of([case])
            for part in chunks(frames[corpus.targets[name][frames] >= 0]):
                x = probe_input(heads.features(torch.from_numpy(corpus.rows[part][:, :width])))
                labels = torch.from_numpy(corpus.targets[name][part])
                scatter += x.T @ x
                sums[row].index_add_(0, labels, x)
                counts[row, :, 0] += labels.bincount(minlength=classes)
        present = (counts > 0).float()
        case_means = sums / counts.clamp(min=1)
        means = case_means.sum(0) / present.sum(0).clamp(min=1)
        within = (scatter - sums.flatten(0, 1).T @ case_means.flatten(0, 1)) / counts.sum().clamp(min=1)
        drift = ((case_means - means) * present).flatten(0, 1)
        noise = (
            within
            + _BETWEEN_CASES * drift.T @ drift / present.sum().clamp(min=1)
            + shrinkage * torch.eye(width)
        )
        weights = torch.linalg.solve(noise, means.T).T
        bias, seen = -(weights * means).sum(1) / 2, present.sum(0)[:, 0] > 0
        spread = (means @ weights.T + bias)[seen][:, seen].std(1).mean() if seen.sum() > 1 else 1.0
        scale = _PROBE_SPREAD / max(float(spread), 1e-3)
        fitted = {"weight": weights * scale, "bias": torch.where(seen | ~seen.any(), bias * scale, -100)}
        probe.load_state_dict(fitted, strict=False)


def fit_dynamics(corpus: Corpus, cases: Sequence[int], manifest: Manifest) -> dict[str, np.ndarray]:
    ontology, found = manifest.ontology, {}
    for name, classes in (("phase", len(ontology.phases)), ("gate", 2), ("path", len(ontology.path_ids))):
        if name in manifest.heads.outputs:
            sequences = [
                (
                    corpus.targets[name][frames],
                    np.diff(corpus.times[frames], prepend=-np.inf).clip(max=manifest.heads.stride_s),
                )
                for frames in (corpus.frames_of([case]) for case in cases)
            ]
            unseen = np.full(classes, manifest.filter.unseen if name == "phase" else _UNSEEN_PATH)
            if name == "phase":
                unseen[ontology.manoeuvres] = _UNSEEN_MANOEUVRE
            found[f"{name}_dynamics"] = learn_dynamics(
                sequences, classes, unseen, ontology.forbidden * (name == "phase")
            )
    return found


def fit_domain(cases: Sequence[CaseFeatures]) -> dict[str, np.ndarray]:
    samples = sample_features(cases)
    deviation = samples.std(0)
    scale = 1 / (deviation + 0.1 * np.median(deviation) + 1e-6)
    points = np.unique(direction(samples, scale), axis=0)
    centres = (
        KMeans(min(_BANK, len(points)), init="random", n_init=1, max_iter=20, random_state=0)
        .fit(points)
        .cluster_centers_
    )
    bank = centres / (np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6)
    return {"domain_scale": scale, "domain_bank": bank.astype(np.float16)}


def domain_threshold(cases: Sequence[CaseFeatures], folds: Sequence[Sequence[int]]) -> float:
    """Fit the threshold on each fold's distances from the other cases. In sample it would reject most new frames."""
    distances = []
    for fold in folds:
        domain = Domain(fit_domain([case for index, case in enumerate(cases) if index not in fold]))
        distances += [
            domain.distance(features) for features in sample_features([cases[index] for index in fold])
        ]
    usual, rare = np.percentile(distances, (50, 99.5))
    return float(rare + 0.25 * (rare - usual))
