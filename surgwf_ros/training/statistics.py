"""Fit what statistics.safetensors holds: the region, the filter's dynamics and the domain check."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.inference.domain import Domain, direction
from surgwf_ros.inference.filter import learn_dynamics
from surgwf_ros.inference.region import CENTRES, cell_inputs
from surgwf_ros.training.corpus import Corpus
from surgwf_ros.training.features import CaseFeatures

MAX_SAMPLES = 4000  # The most frames that a fit holds in memory.

_MAX_BOXES = 600  # Each gives a sample for every cell of the grid.
_REGION_INVERSE_PENALTY = 0.01  # Strong regularisation, because neighbouring frames are nearly alike.
_REGION_ITERATIONS = 300

_UNSEEN_PATH = 0.05  # Which path comes next varies far more between cases than which phase does.
_UNSEEN_MANOEUVRE = 1.0  # A clamp can be handled at any time, and is over too soon to overcome long odds.

_BANK_SIZE = 256  # Typical frames, each of which is compared with every live frame.
_K_MEANS_ITERATIONS = 20  # Centres need only cover the points, so k-means need not converge.
_DEVIATION_FLOOR_SHARE = 0.1  # Of the median deviation, so that a near-constant feature cannot dominate.
# The threshold lies beyond nearly all held-out distances, by a share of their spread above the median.
_THRESHOLD_PERCENTILE = 99.5
_THRESHOLD_MARGIN = 0.25


def sample_features(cases: Sequence[CaseFeatures]) -> np.ndarray:
    return np.concatenate([case.rows["features"][case.sample(MAX_SAMPLES // len(cases))] for case in cases])


def _cells_inside(corners: np.ndarray) -> np.ndarray:
    """Flag the cells whose centre lies in a box (2, 2). A box smaller than a cell still claims its cell."""
    half_cell = CENTRES[0]
    half_size = np.maximum((corners[1] - corners[0]) / 2, half_cell)
    columns, rows = (np.abs(CENTRES[:, None] - corners.mean(0)) <= half_size).T
    return np.outer(rows, columns).ravel()


def fit_region(cases: Sequence[CaseFeatures]) -> np.ndarray | None:
    """Fit a logistic regression of whether a cell lies in the labelled box. Return its weights, then its bias."""
    inputs = []
    inside = []
    boxed = [case for case in cases if case.case.boxes]
    for case in boxed:
        boxes = case.case.boxes.at(case.times)
        frames = np.flatnonzero(boxes != "")
        step = 1 + len(frames) * len(boxed) // _MAX_BOXES
        for frame in frames[::step]:
            corners = np.array(astuple(boxes[frame])).reshape(2, 2)
            inside.append(_cells_inside(case.box_in_view(frame, corners)))
            inputs.append(cell_inputs(case.rows["cells"][frame], case.rows["colours"][frame]))
    if not inputs or len(np.unique(inside)) < 2:
        return None
    cells = np.concatenate(inputs)
    mean = cells.mean(0)
    deviation = cells.std(0) + 1e-6
    model = LogisticRegression(C=_REGION_INVERSE_PENALTY, max_iter=_REGION_ITERATIONS)
    model.fit((cells - mean) / deviation, np.concatenate(inside))
    weights = model.coef_[0] / deviation
    return np.append(weights, model.intercept_[0] - mean @ weights).astype(np.float32)


def fit_dynamics(corpus: Corpus, cases: Sequence[int], manifest: Manifest) -> dict[str, np.ndarray]:
    """Learn the transition rates of each output that is filtered."""
    ontology = manifest.ontology
    outputs = manifest.heads.outputs

    def sequences(target: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for case in cases:
            frames = corpus.frames_of([case])
            spans_s = np.diff(corpus.times[frames], prepend=-np.inf).clip(max=manifest.heads.stride_s)
            yield corpus.targets[target][frames], spans_s

    dynamics = {}
    if "phase" in outputs:
        classes = len(ontology.phases)
        unseen = np.full(classes, manifest.filter.unseen)
        unseen[ontology.manoeuvres] = _UNSEEN_MANOEUVRE
        dynamics["phase_dynamics"] = learn_dynamics(sequences("phase"), classes, unseen, ontology.forbidden)
    if "gate" in outputs:
        dynamics["gate_dynamics"] = learn_dynamics(sequences("gate"), 2, _UNSEEN_PATH)
    if "path" in outputs:
        dynamics["path_dynamics"] = learn_dynamics(sequences("path"), len(ontology.path_ids), _UNSEEN_PATH)
    return dynamics


def widen(values: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Spread the last axis over the features (D,) that are flagged as `used`, with zero for the others."""
    widened = np.zeros((*values.shape[:-1], len(used)), values.dtype)
    widened[..., used] = values
    return widened


def feature_scale(samples: np.ndarray) -> np.ndarray:
    deviation = samples.std(0)
    return 1 / (deviation + _DEVIATION_FLOOR_SHARE * np.median(deviation) + 1e-6)


def typical_directions(points: np.ndarray, count: int) -> np.ndarray:
    """Cluster points (N, D) of length one. Return up to `count` centres, also of length one."""
    points = np.unique(points, axis=0)
    clusters = min(count, len(points))
    k_means = KMeans(clusters, init="random", n_init=1, max_iter=_K_MEANS_ITERATIONS, random_state=0)
    centres = k_means.fit(points).cluster_centers_
    return centres / (np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6)


def fit_domain(cases: Sequence[CaseFeatures], used: np.ndarray) -> dict[str, np.ndarray]:
    """Fit on the features (D,) that are flagged as `used`."""
    samples = sample_features(cases)[:, used]
    scale = feature_scale(samples)
    bank = widen(typical_directions(direction(samples, scale), _BANK_SIZE), used)
    scale = widen(scale, used)
    return {"domain_scale": scale, "domain_bank": bank.astype(np.float16)}


def domain_threshold(
    cases: Sequence[CaseFeatures], folds: Sequence[Sequence[int]], used: np.ndarray
) -> float:
    """Fit the threshold on each fold's distances from the other cases.

    A threshold fitted on the bank's own cases would reject most new frames.
    """
    distances = []
    for fold in folds:
        others = [case for index, case in enumerate(cases) if index not in fold]
        domain = Domain(fit_domain(others, used))
        held_out = sample_features([cases[index] for index in fold])
        distances += [domain.distance(features) for features in held_out]
    return threshold_beyond(distances)


def threshold_beyond(distances: Sequence[float]) -> float:
    median, high = np.percentile(distances, (50, _THRESHOLD_PERCENTILE))
    return float(high + _THRESHOLD_MARGIN * (high - median))
