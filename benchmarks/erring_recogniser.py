"""Operations, and what a recogniser that errs would make of each of their seconds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

PREPARING, KNOTTING, RESECTING, RELEASING, POSTPROCESSING = range(5)
PHASES = 5
OPERATION_S = 3 * 3600
FALSE_BURSTS_PER_S = {RELEASING: 2 / 1000, KNOTTING: 1 / 1000}
MEAN_BURST_S = 4
PARTLY_MISREAD = 0.1
MISSED = 0.03
MISREAD_PAUSE = 0.4
MEAN_MISREAD_PAUSE_S = 20
CONFIDENCE = (0.55, 0.95)  # Of right and wrong answers alike, so that it gives no error away.


class TrueCycle(NamedTuple):
    start_s: int
    end_s: int


@dataclass(frozen=True)
class Operation:
    phases: np.ndarray  # The true phase of each second.
    cycles: list[TrueCycle]
    manoeuvres: list[slice]
    pauses: list[slice]  # Reperfusion without resection.


def operation(random: np.random.Generator, *, resects_on: bool) -> Operation:
    """Draw cycles of 13 to 17 minutes with 5 to 7 between them, and 10 minutes or more at either end."""
    phases = np.full(OPERATION_S, PREPARING)
    cycles, manoeuvres, pauses = list[TrueCycle](), list[slice](), list[slice]()
    start_s = int(random.integers(600, 1200))
    while (end_s := start_s + int(random.integers(13 * 60, 17 * 60))) < OPERATION_S - 600:
        if cycles and resects_on:
            phases[cycles[-1].end_s : start_s] = RESECTING
        elif cycles:
            pauses.append(slice(cycles[-1].end_s, start_s))
        knotting = slice(start_s, start_s + int(random.integers(10, 26)))
        releasing = slice(end_s - int(random.integers(6, 16)), end_s)
        phases[start_s:end_s] = RESECTING
        phases[knotting] = KNOTTING
        phases[releasing] = RELEASING
        manoeuvres += [knotting, releasing]
        cycles.append(TrueCycle(start_s, end_s))
        start_s = end_s + int(random.integers(5 * 60, 7 * 60))
    phases[cycles[-1].end_s :] = POSTPROCESSING
    return Operation(phases, cycles, manoeuvres, pauses)


def recognise(truth: Operation, random: np.random.Generator, error_scale: float) -> np.ndarray:
    """Return logits for each second. `error_scale` multiplies the rates of bursts and of misread manoeuvres."""
    said = truth.phases.copy()
    confidence = random.uniform(*CONFIDENCE, OPERATION_S)
    for pause in truth.pauses:
        _misread_pause(said[pause], random)
    for manoeuvre in truth.manoeuvres:
        draw = random.random() / error_scale
        if draw < MISSED:
            said[manoeuvre] = RESECTING
        elif draw < MISSED + PARTLY_MISREAD:
            _misread_part(said[manoeuvre], random)
    for phase, rate in FALSE_BURSTS_PER_S.items():
        for start_s in np.flatnonzero(random.random(OPERATION_S) < error_scale * rate):
            burst = slice(start_s, start_s + random.geometric(1 / MEAN_BURST_S))
            said[burst] = phase
            confidence[burst] = random.uniform(*CONFIDENCE)
    probabilities = np.repeat((1 - confidence[:, None]) / (PHASES - 1), PHASES, axis=1)
    probabilities[np.arange(OPERATION_S), said] = confidence
    return np.log(probabilities)


def _misread_pause(said: np.ndarray, random: np.random.Generator) -> None:
    mean_right_s = MEAN_MISREAD_PAUSE_S * (1 - MISREAD_PAUSE) / MISREAD_PAUSE
    misread = random.random() < MISREAD_PAUSE
    start_s = 0
    while start_s < len(said):
        end_s = start_s + random.geometric(1 / (MEAN_MISREAD_PAUSE_S if misread else mean_right_s))
        if misread:
            said[start_s:end_s] = RESECTING
        misread = not misread
        start_s = end_s


def _misread_part(said: np.ndarray, random: np.random.Generator) -> None:
    """Read 30 to 70% of a manoeuvre, in one stretch, as the other manoeuvre."""
    length = round(random.uniform(0.3, 0.7) * len(said))
    start = random.integers(len(said) - length + 1)
    said[start : start + length] = RELEASING if said[0] == KNOTTING else KNOTTING
