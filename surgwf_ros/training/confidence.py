"""Calibrate confidences on answers for cases that the network has not seen."""

from collections import defaultdict

import numpy as np
from scipy.optimize import minimize

from surgwf_ros.inference.decoder import log_odds
from surgwf_ros.inference.state import Workflow

_PULL = 2.0  # Toward leaving the odds alone. It decides only where the answers are few or all right.


class HeldOutAnswers:
    def __init__(self) -> None:
        self._answers: dict[str, list[tuple[float, bool]]] = defaultdict(list)

    def add(self, workflow: Workflow, ineffective: float | None, truth: dict[str, int]) -> None:
        """Take one frame's uncalibrated answer and its true classes."""
        for level, label in workflow.labels.items():
            if truth[level] >= 0:
                self._answers[level].append((log_odds(label.confidence), label.id == truth[level]))
        if ineffective is not None and truth["blocking"] >= 0:
            self._answers["blocking"].append((log_odds(ineffective), truth["blocking"] == 1))

    def scores(self) -> dict[str, float]:
        """Return accuracies over the frames that were answered."""
        return {
            f"{name}_accuracy": round(
                100
                * float(np.mean([(odds > 0) == hit if name == "blocking" else hit for odds, hit in answers])),
                1,
            )
            for name, answers in self._answers.items()
        }

    def calibration(self) -> dict[str, tuple[float, float]]:
        found = {}
        for name, answers in self._answers.items():
            odds, hits = np.array(answers).T
            weights = np.ones(len(hits))
            if name == "blocking":  # How many clamps happened to fail must not shift the verdict.
                if hits.min() == hits.max():
                    continue
                weights = 0.5 / np.where(hits, hits.mean(), 1 - hits.mean())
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
