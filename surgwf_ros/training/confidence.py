"""Calibrate confidences on answers for cases that the network has not seen."""

import math
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from surgwf_ros.case.workflow import Workflow
from surgwf_ros.inference.decoder import UNCALIBRATED, log_odds

# How hard the fit is pulled toward leaving the odds alone, in cases' worth of evidence. A case's frames
# go right or wrong together, so each case counts once, however long it is.
_LEVEL_PRIOR_CASES = (0.5, 0.1)  # For the scale and the offset. A weak level needs an offset far from 0.
_BLOCKING_PRIOR_CASES = (2.0, 2.0)
# The odds of a right answer grow about as this power of the number of training cases.
_LEARNING_EXPONENT = 0.75
_SCALE_BOUNDS = (0.0, 2.0)  # Calibration may not reverse the log odds, nor more than double them.


class _Answer(NamedTuple):
    log_odds: float  # That the label is right or, for `blocking`, that the clamp fails.
    outcome: bool  # Whether that was so.
    case: int


class HeldOutAnswers:
    def __init__(self) -> None:
        self._answers: dict[str, list[_Answer]] = defaultdict(list)  # By level, and `blocking`.
        self._case_ids: list[str] = []

    def next_case(self, case_id: str) -> None:
        self._case_ids.append(case_id)

    def add(self, workflow: Workflow, ineffective: float | None, truth: dict[str, int]) -> None:
        """Take one frame's uncalibrated answer and its true classes."""
        for level, label in workflow.labels.items():
            if truth[level] >= 0:
                self._record(level, label.confidence, label.id == truth[level])
        if ineffective is not None and truth["blocking"] >= 0:
            self._record("blocking", ineffective, truth["blocking"] == 1)

    def _record(self, name: str, probability: float, outcome: bool) -> None:
        self._answers[name].append(_Answer(log_odds(probability), outcome, len(self._case_ids) - 1))

    def scores(self) -> dict[str, float]:
        """Return accuracies over the frames that were answered."""
        return {f"{name}_accuracy": _accuracy(name, answers) for name, answers in self._answers.items()}

    def scores_by_case(self) -> dict[str, dict[str, float]]:
        return {
            name: {
                self._case_ids[case]: _accuracy(name, list(group))
                for case, group in groupby(answers, key=lambda answer: answer.case)
            }
            for name, answers in self._answers.items()
        }

    def calibration(self, growth: float = 1.0) -> dict[str, tuple[float, float]]:
        """Return the scale and offset of each level's log odds.

        They are for a model with `growth` times as many training cases as those that gave the answers.
        """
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
                scale, offset = _fit_platt(logits, outcomes, weights, _BLOCKING_PRIOR_CASES)
            else:
                scale, offset = _fit_platt(logits, outcomes, weights, _LEVEL_PRIOR_CASES)
                offset += _LEARNING_EXPONENT * math.log(growth)
            calibration[name] = (round(scale, 4), round(offset, 4))
        return calibration


def _accuracy(name: str, answers: list[_Answer]) -> float:
    logits, outcomes, _ = np.array(answers).T
    correct = (logits > 0) == outcomes if name == "blocking" else outcomes
    return round(100 * float(correct.mean()), 1)


def _fit_platt(
    logits: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, prior_cases: tuple[float, float]
) -> tuple[float, float]:
    def loss(parameters: np.ndarray) -> float:
        scale, offset = parameters
        scaled = scale * logits + offset
        cross_entropy = weights @ (np.logaddexp(0, scaled) - outcomes * scaled)
        return cross_entropy + (parameters - UNCALIBRATED) ** 2 @ prior_cases

    scale, offset = minimize(loss, UNCALIBRATED, bounds=(_SCALE_BOUNDS, (None, None))).x
    return float(scale), float(offset)
