"""Mean average precision of the instruments and triplets in view, as CholecT50's `ivtmetrics` defines it."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from surgwf_ros.case.state import Observation
from surgwf_ros.data.labels.presence import Presence
from surgwf_ros.data.labels.tracks import PresenceKind
from surgwf_ros.inference.factors import factor_matrices
from surgwf_ros.ontology import TRIPLET, Term


class FrameScores(NamedTuple):
    truth: np.ndarray  # (frames, classes), bool.
    scores: np.ndarray  # (frames, classes)


class PresenceRecord:
    """One case's probabilities, frame by frame. An unanswered frame has 0 for every class."""

    def __init__(self, names: Mapping[str, Sequence[str]]) -> None:
        self._names = names
        self._times = array("d")
        self._scores = {kind: array("f") for kind in names}

    def add(self, observation: Observation) -> None:
        self._times.append(observation.time_s)
        for kind, scores in self._scores.items():
            found = observation.workflow.in_view.get(kind)
            scores.extend(found.probabilities if found else [0.0] * len(self._names[kind]))

    def compare(self, truth: Mapping[PresenceKind, Presence]) -> dict[str, FrameScores]:
        """Pair the labelled frames with their truth. Where there are triplets, their parts are taken from them."""
        compared: dict[str, FrameScores] = {}
        for kind, presence in truth.items():
            if kind in self._names:
                present, labelled = presence.at(np.array(self._times), self._names[kind])
                scores = np.array(self._scores[kind]).reshape(present.shape)
                compared[kind] = FrameScores(present[labelled], scores[labelled])
        if "triplet" in compared:
            compared |= triplet_parts(compared["triplet"], self._names["triplet"])
        return compared


def triplet_parts(triplets: FrameScores, names: Sequence[str]) -> dict[str, FrameScores]:
    """Give each instrument, verb and target the greatest value among its triplets."""
    factors = factor_matrices([Term.model_validate(name) for name in names])
    return {
        part: FrameScores(*(np.stack([side[:, has].max(1) for has in factor.T], axis=1) for side in triplets))
        for part, factor in zip(TRIPLET, factors, strict=False)
    }


def average_precisions(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Score each class of one case, in percent. One that the case never shows has NaN."""
    from sklearn.metrics import average_precision_score  # Slow to import, and needed only with labels.

    precisions = np.full(truth.shape[1], np.nan)
    for column in np.flatnonzero(truth.any(0)):
        precisions[column] = 100 * average_precision_score(truth[:, column], scores[:, column])
    return precisions


def mean_average_precision(cases: Sequence[np.ndarray]) -> float:
    """Average each class over the cases that show it, and then the classes."""
    precisions = np.array(cases)
    shown = np.isfinite(precisions).any(0)
    return float(np.nanmean(precisions[:, shown], axis=0).mean())


def map_scores(cases: Sequence[Mapping[str, FrameScores]]) -> dict[str, float]:
    by_kind = defaultdict(list)
    for case in cases:
        for kind, frames in case.items():
            if frames.truth.any():
                by_kind[kind].append(average_precisions(*frames))
    return {kind: mean_average_precision(by_kind[kind]) for kind in ("triplet", *TRIPLET) if kind in by_kind}
