"""From a stream of logits to filtered labels with calibrated confidences."""

import math
from collections.abc import Mapping

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.case.workflow import Effective, Label, Status, Workflow
from surgwf_ros.inference.filter import Filter
from surgwf_ros.inference.forecast import Forecaster

_LEAST_PROBABILITY = 1e-6  # Keeps log odds finite.
_GATE_EVIDENCE_FACTOR = 2  # The gate must follow a pause at once, so its evidence counts for more.
UNCALIBRATED = (1.0, 0.0)  # The scale and offset that leave log odds as they are.


def log_odds(probability: float) -> float:
    probability = min(max(probability, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
    return math.log(probability / (1 - probability))


def make_filter(name: str, manifest: Manifest, statistics: Arrays) -> Filter:
    """Make the filter for `phase`, `path` or `gate`."""
    spec = manifest.filters.get(name, manifest.filter)
    if name != "phase":  # Only phases have a typical length.
        spec = spec.model_copy(update={"stages": 1})
    if name == "gate":
        spec = spec.model_copy(update={"evidence": _GATE_EVIDENCE_FACTOR * spec.evidence, "margin": 0.0})
    return Filter(statistics[f"{name}_dynamics"], spec, manifest.heads.stride_s)


class Decoder:
    def __init__(self, manifest: Manifest, statistics: Arrays) -> None:
        self._manifest = manifest
        self._ontology = manifest.ontology
        filtered = [name for name in manifest.heads.outputs if name != "blocking"]
        self._filters = {name: make_filter(name, manifest, statistics) for name in filtered}
        self._paths = np.array(self._ontology.path_ids)
        self._has_path = False
        self._forecaster = Forecaster(self._ontology, statistics)

    def update(self, time_s: float, logits: Mapping[str, np.ndarray]) -> Workflow:
        labels = {}
        effective = Effective.UNKNOWN
        if phase := self._filters.get("phase"):
            phase.update(time_s, logits["phase"])
            labels["phase"] = self._label("phase", phase.best, phase.probabilities[phase.best])
        if "path" in self._filters:
            if self._manifest.gated:
                gate = self._filters["gate"]
                gate.update(time_s, logits["gate"])
                effective = Effective.YES if gate.best else Effective.NO
            labels |= self._update_hierarchy(time_s, logits["path"], paused=effective is Effective.NO)
        triplet = self._ontology.activities[labels["activity"].id].triplet if "activity" in labels else None
        forecast = None
        if shown := labels.get(self._forecaster.level):
            forecast = self._forecaster.update(time_s, shown, self._coarsest_probabilities())
        return Workflow(Status.OK, "", labels, triplet or ("", "", ""), effective, forecast)

    def _coarsest_probabilities(self) -> np.ndarray:
        if phase := self._filters.get("phase"):
            return phase.probabilities
        classes = len(self._ontology.terms(self._forecaster.level))
        return np.bincount(self._paths[:, 0], self._filters["path"].probabilities, classes)

    def _update_hierarchy(self, time_s: float, logits: np.ndarray, *, paused: bool) -> dict[str, Label]:
        """Label each level. A pause has no activity, and holds the step and the task."""
        path = self._filters["path"]
        if not paused:  # The next update spans the pause, as time in which the path may have changed.
            path.update(time_s, logits)
            self._has_path = True
        if not self._has_path:
            return {}
        labels = {}
        for column, level in enumerate(self._ontology.hierarchy):
            if paused and level == "activity":
                continue
            best = int(self._paths[path.best, column])
            paths_through_best = self._paths[:, column] == best
            labels[level] = self._label(level, best, path.probabilities @ paths_through_best)
        return labels

    def ineffective(self, phase: int, logits: np.ndarray) -> float | None:
        """Return the probability that blocking fails, in the phases where the bundle learned to tell."""
        blocking = self._manifest.blocking
        if blocking is None or phase not in blocking.phases:
            return None
        return self._calibrate("blocking", float(logits[1] - logits[0]))

    def _label(self, level: str, index: int, probability: float) -> Label:
        name = self._ontology.terms(level)[index].name
        return Label(index, name, self._calibrate(level, log_odds(probability)))

    def _calibrate(self, name: str, logit: float) -> float:
        """Turn log odds into a probability by Platt scaling."""
        scale, offset = self._manifest.calibration.get(name, UNCALIBRATED)
        return 0.5 + 0.5 * math.tanh((scale * logit + offset) / 2)  # A sigmoid that cannot overflow.
