"""`analyze` on twenty recordings and two Dask workers, one of which is killed, against one process."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.fixtures import Fixtures, Row, ratio_row
from benchmarks.speed_offline import write_video

RECORDINGS = 20
REPEATS = 10  # Of the two seconds of footage.


def kill_a_busy_worker(command: psutil.Process) -> bool:
    for worker in command.children():
        if any(file.path.endswith("timeline.partial.csv") for file in worker.open_files()):
            worker.kill()
            return True
    return False


def analyze_s(fixtures: Fixtures, videos: list[Path], out: Path, *, on_cluster: bool) -> float:
    words = ["analyze", *map(str, videos), "--out", str(out), "--model", str(fixtures.default.folder)]
    if on_cluster:
        words += ["--cluster", "2"]
    started_s = time.perf_counter()
    with psutil.Popen([sys.executable, "-m", "surgwf_ros", *words], stdout=subprocess.DEVNULL) as command:
        killed = False
        while on_cluster and not killed:
            time.sleep(0.05)
            is_midway = len(list(out.glob("*/report.html"))) >= RECORDINGS // 2
            killed = is_midway and kill_a_busy_worker(command)
    return time.perf_counter() - started_s


def cluster(fixtures: Fixtures) -> Iterator[Row]:
    scratch = fixtures.scratch
    videos = [
        write_video(fixtures.frames[number:], scratch / f"case{number}.mp4", (1280, 720), REPEATS)
        for number in range(RECORDINGS)
    ]
    alone, shared = scratch / "alone", scratch / "shared"
    alone_s = analyze_s(fixtures, videos, alone, on_cluster=False)
    shared_s = analyze_s(fixtures, videos, shared, on_cluster=True)
    what = f"{RECORDINGS} short recordings on two Dask workers, one killed midway, against one process"
    yield ratio_row(what, shared_s, alone_s, "s")
    tables = [path.relative_to(alone) for path in alone.rglob("*.csv")]
    same = sum((shared / table).read_bytes() == (alone / table).read_bytes() for table in tables)
    yield Row("… tables that are the same, byte for byte", f"{same} of {len(tables)}")
