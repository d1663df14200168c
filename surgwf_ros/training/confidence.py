"""Calibrate confidences on answers for cases that the network has not seen."""

from collections import defaultdict

import numpy as np
from scipy.optimize import minimize

from surgwf_ros.case.workflow import Workflow
from surgwf_ros.inference.decoder import log_odds

# How hard the fit is pulled toward leaving the odds alone, in cases' worth of evidence. A case's frames
# go right or wrong together, so each case counts once, however long it is.
_PULL = 2.0


class HeldOutAnswers:
    def __init__(self) -> None:
        # By level: log odds, whether they came true, and the case's number.
        self._answers: dict[str, list[tuple[float, bool, int]]] = defaultdict(list)
        self._case = 0

    def next_case(self) -> None:
        self._case += 1

    def add(self, workflow: Workflow, ineffective: float | None, truth: dict[str, int]) -> None:
        """Take one frame's uncalibrated answer and its true classes."""
        for level, label in workflow.labels.items():
            if truth[level] >= 0:
                self._answers[level].append(
                    (log_odds(label.confidence), label.id == truth[level], self._case)
                )
        if ineffective is not None and truth["blocking"] >= 0:
            self._answers["blocking"].append((log_odds(ineffective), truth["blocking"] == 1, self._case))

    def scores(self) -> dict[str, float]:
        """Return accuracies over the frames that were answered."""
        found = {}
        for name, answers in self._answers.items():
            odds, hits, _ = np.array(answers).T
            right = (odds > 0) == hits if name == "blocking" else hits
            found[f"{name}_accuracy"] = round(100 * float(right.mean()), 1)
        return found

    def calibration(self) -> dict[str, tuple[float, float]]:
        found = {}
        for name, answers in self._answers.items():
            odds, hits, cases = np.array(answers).T
            weights = 1 / np.bincount(cases.astype(int))[cases.astype(int)]
            if name == "blocking":  # How many clamps happened to fail must not shift the verdict.
                if hits.min() == hits.max():
                    continue
                failed = np.average(hits, weights=weights)
                weights *= 0.5 / np.where(hits, failed, 1 - failed)
            found[name] = _platt(odds, hits, weights)
        return found


def _platt(odds: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    def loss(parameters: np.ndarray) -> float:
        logits = parameters[0] * odds + parameters[1]
        return weights @ (np.logaddexp(0, logits) - hits * logits) + _PULL * np.sum(
            (parameters - (1, 0)) ** 2
        )

    scale, offset = minimize(loss, (1.0, 0.0), bounds=((0.0, 2.0), (None, None))).x
    return round(float(scale), 4), round(float(offset), 4)
