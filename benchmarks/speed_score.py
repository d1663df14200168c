"""`surgwf score` on a whole test set of per-frame files, against only reading them with `csv`."""

import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.fixtures import Fixtures, Row, interleaved, ratio_row

PAIRS = 40
FPS = 25
# Cholec80's phases, with about their mean lengths. A case lasts 38 minutes on average.
PHASE_S = {
    "Preparation": 125,
    "CalotTriangleDissection": 950,
    "ClippingCutting": 170,
    "GallbladderDissection": 700,
    "GallbladderPackaging": 95,
    "CleaningCoagulation": 180,
    "GallbladderRetraction": 80,
}
BURSTS = 60  # Of errors in each prediction.
LONGEST_BURST_S = 10


def write_pairs(folder: Path) -> float:
    """Write files in Cholec80's layout, and return the mean accuracy that they must score."""
    random = np.random.default_rng(0)
    names = list(PHASE_S)
    accuracies = []
    for case in range(PAIRS):
        lengths = np.array(list(PHASE_S.values())) * FPS * random.uniform(0.5, 1.5, len(names))
        truth = np.repeat(np.arange(len(names)), lengths.astype(int))
        predicted = truth.copy()
        for start in random.integers(len(truth), size=BURSTS):
            predicted[start : start + random.integers(1, LONGEST_BURST_S * FPS)] = random.integers(len(names))
        accuracies.append(100 * np.mean(truth == predicted))
        for side, phases in (("truth", truth), ("predicted", predicted)):
            (folder / side).mkdir(parents=True, exist_ok=True)
            rows = "".join(f"{frame}\t{names[phase]}\n" for frame, phase in enumerate(phases.tolist()))
            (folder / side / f"video{case:02}-phase.txt").write_text(f"Frame\tPhase\n{rows}")
    return float(np.mean(accuracies))


def score(fixtures: Fixtures) -> Iterator[Row]:
    folder = fixtures.scratch / "score"
    accuracy = write_pairs(folder)

    def run_command() -> None:
        words = ["score", str(folder / "truth"), str(folder / "predicted"), "--fps", str(FPS), "--json"]
        printed = subprocess.check_output([sys.executable, "-m", "surgwf_ros", *words])
        assert abs(json.loads(printed)["accuracy"] - accuracy) < 1e-6

    def read_with_csv() -> None:
        for path in folder.glob("*/*.txt"):
            with path.open(newline="") as file:
                for _ in csv.reader(file, delimiter="\t"):
                    pass

    scoring_ms, reading_ms = map(np.median, interleaved([run_command, read_with_csv], rounds=3, each=1))
    what = f"`score`, start-up included, on {PAIRS} pairs of {FPS} fps per-frame files, against `csv` alone"
    yield ratio_row(what, scoring_ms / 1000, reading_ms / 1000, "s")
