"""Calibrate confidences on answers for cases that the network has not seen."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from surgwf_ros.case.workflow import Workflow
from surgwf_ros.inference.decoder import UNCALIBRATED, log_odds

# How hard the fit is pulled toward leaving the odds alone, in cases' worth of evidence. A case's frames
# go right or wrong together, so each case counts once, however long it is.
_PRIOR_CASES = 2.0
_SCALE_BOUNDS = (0.0, 2.0)  # Calibration may not reverse the log odds, nor more than double them.


class _Answer(NamedTuple):
    log_odds: float  # That the label is right or, for `blocking`, that the clamp fails.
    outcome: bool  # Whether that was so.
    case: int


class HeldOutAnswers:
    def __init__(self) -> None:
        self._answers: dict[str, list[_Answer]] = defaultdict(list)  # By level, and `blocking`.
        self._case = 0

    def next_case(self) -> None:
        self._case += 1

    def add(self, workflow: Workflow, ineffective: float | None, truth: dict[str, int]) -> None:
        """Take one frame's uncalibrated answer and its true classes."""
        for level, label in workflow.labels.items():
            if truth[level] >= 0:
                self._record(level, label.confidence, label.id == truth[level])
        if ineffective is not None and truth["blocking"] >= 0:
            self._record("blocking", ineffective, truth["blocking"] == 1)

    def _record(self, name: str, probability: float, outcome: bool) -> None:
        self._answers[name].append(_Answer(log_odds(probability), outcome, self._case))

    def scores(self) -> dict[str, float]:
        """Return accuracies over the frames that were answered."""
        scores = {}
        for name, answers in self._answers.items():
            logits, outcomes, _ = np.array(answers).T
            correct = (logits > 0) == outcomes if name == "blocking" else outcomes
            scores[f"{name}_accuracy"] = round(100 * float(correct.mean()), 1)
        return scores

    def calibration(self) -> dict[str, tuple[float, float]]:
        """Return the scale and offset of each level's log odds."""
        calibration = {}
        for name, answers in self._answers.items():
            logits, outcomes, cases = np.array(answers).T
            cases = cases.astype(int)
            weights = 1 / np.bincount(cases)[cases]
            if name == "blocking":  # How many clamps happened to fail must not shift the verdict.
                if outcomes.min() == outcomes.max():
                    continue
                failed_share = np.average(outcomes, weights=weights)
                weights *= 0.5 / np.where(outcomes, failed_share, 1 - failed_share)
            calibration[name] = _fit_platt(logits, outcomes, weights)
        return calibration


def _fit_platt(logits: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    def loss(parameters: np.ndarray) -> float:
        scale, offset = parameters
        scaled = scale * logits + offset
        cross_entropy = weights @ (np.logaddexp(0, scaled) - outcomes * scaled)
        return cross_entropy + _PRIOR_CASES * np.sum((parameters - UNCALIBRATED) ** 2)

    scale, offset = minimize(loss, UNCALIBRATED, bounds=(_SCALE_BOUNDS, (None, None))).x
    return round(float(scale), 4), round(float(offset), 4)
