"""`surgwf train` on cached features: alone, beside a busy process, and against another commit."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.fixtures import Fixtures, Row, ratio_row

HERE = Path(__file__).parents[1]


def train_s(fixtures: Fixtures, checkout: Path, *options: str) -> float:
    dataset = fixtures.arguments.dataset.absolute()
    words = ["train", str(dataset), "--out", str(fixtures.scratch / "trained"), "--overwrite", *options]
    started_s = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "surgwf_ros", *words],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout.absolute())},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - started_s


def training(fixtures: Fixtures) -> Iterator[Row]:
    if not fixtures.arguments.dataset:
        yield Row("`train`", "needs --dataset")
        return
    train_s(fixtures, HERE, "--steps", "1")  # This fills the cache.
    alone_s = train_s(fixtures, HERE)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside_s = train_s(fixtures, HERE)
        finally:
            busy.kill()
    yield ratio_row(
        "`train` on cached features, beside a busy process, against alone", beside_s, alone_s, "s"
    )
    if other := fixtures.arguments.against:
        train_s(fixtures, other, "--steps", "1")
        yield ratio_row(f"… alone, against {other.name}", alone_s, train_s(fixtures, other), "s")
