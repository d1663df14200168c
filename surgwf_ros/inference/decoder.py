"""From a stream of logits to filtered labels with calibrated confidences."""

import math
from collections.abc import Mapping

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.case.workflow import Effective, Label, Status, Workflow
from surgwf_ros.inference.filter import Filter


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(probability / (1 - probability))


def make_filter(name: str, manifest: Manifest, statistics: Arrays) -> Filter:
    """Only phases have a typical length. The gate must turn at once, so its evidence counts twice."""
    changes: dict[str, dict[str, float]] = {
        "phase": {},
        "path": {"stages": 1},
        "gate": {"stages": 1, "evidence": 2 * manifest.filter.evidence, "margin": 0.0},
    }
    spec = manifest.filter.model_copy(update=changes[name])
    return Filter(statistics[f"{name}_dynamics"], spec, manifest.heads.stride_s)


class Decoder:
    def __init__(self, manifest: Manifest, statistics: Arrays) -> None:
        self._manifest, self._ontology = manifest, manifest.ontology
        filtered = [name for name in manifest.heads.outputs if name != "blocking"]
        self._filters = {name: make_filter(name, manifest, statistics) for name in filtered}
        self._paths = np.array(self._ontology.path_ids)
        self._has_path = False

    def update(self, time_s: float, logits: Mapping[str, np.ndarray]) -> Workflow:
        labels, effective = {}, Effective.UNKNOWN
        if phase := self._filters.get("phase"):
            phase.update(time_s, logits["phase"])
            labels["phase"] = self._label("phase", phase.best, phase.probabilities[phase.best])
        if path := self._filters.get("path"):
            if self._manifest.gated:
                self._filters["gate"].update(time_s, logits["gate"])
                effective = Effective.YES if self._filters["gate"].best else Effective.NO
            working = effective is not Effective.NO
            if working:  # A pause holds the labels, and counts as time in which they may have changed.
                path.update(time_s, logits["path"])
            self._has_path |= working
            for column, level in enumerate(self._ontology.hierarchy):
                if working or (self._has_path and level != "activity"):
                    best = int(self._paths[path.best, column])
                    labels[level] = self._label(
                        level, best, path.probabilities @ (self._paths[:, column] == best)
                    )
        triplet = self._ontology.activities[labels["activity"].id].triplet if "activity" in labels else None
        return Workflow(Status.OK, "", labels, triplet or ("", "", ""), effective)

    def ineffective(self, phase: int, logits: np.ndarray) -> float | None:
        """Return the probability that blocking fails, in the phases where the bundle learned to tell."""
        blocking = self._manifest.blocking
        if blocking is None or phase not in blocking.phases:
            return None
        return self._calibrate("blocking", float(logits[1] - logits[0]))

    def _label(self, level: str, index: int, probability: float) -> Label:
        return Label(
            index, self._ontology.terms(level)[index].name, self._calibrate(level, log_odds(probability))
        )

    def _calibrate(self, name: str, odds: float) -> float:
        scale, offset = self._manifest.calibration.get(name, (1.0, 0.0))
        return 0.5 + 0.5 * math.tanh((scale * odds + offset) / 2)
