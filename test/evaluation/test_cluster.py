"""`analyze` on real Dask workers."""

import os
import shutil
import subprocess
import sys
import time

import dask.config
import distributed.config  # noqa: F401  # Its defaults must be there before a test changes one.
import psutil
import pytest
from support import SURGWF, read_csv, surgwf, write_excerpt

from surgwf_ros.cluster import run_on_cluster
from surgwf_ros.errors import BAD_INPUT, InputError


def test_two_workers_give_one_process_s_results_though_one_is_killed(loaded, camera, tmp_path):
    start_s = camera.script.cycles[0].start_s
    videos = [write_excerpt(tmp_path, f"v{n}", camera, start_s - 4 * n, 24, fps=1) for n in range(4)]
    videos.append(shutil.copy(tmp_path / "v0.csv", tmp_path / "bad.mp4"))
    with pytest.raises(InputError, match="1 of 5"):
        surgwf("analyze", *videos, "--out", tmp_path / "alone")
    with subprocess.Popen(
        [*SURGWF, "analyze", *videos, "--out", tmp_path / "dask", "--cluster", "2"]
    ) as command:
        family = psutil.Process(command.pid)
        busy = None
        while not busy and command.poll() is None:
            time.sleep(0.01)
            if any(tmp_path.glob("dask/*/timeline.partial.csv")):
                busy = next(filter(is_writing_a_timeline, family.children()), None)
        sockets = [socket for process in (family, *family.children()) for socket in process.net_connections()]
        busy.kill()
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert read_csv(tmp_path / "dask" / "cases.csv") == read_csv(tmp_path / "alone" / "cases.csv")
    for table in (tmp_path / "alone").glob("*/*.csv"):
        assert read_csv(tmp_path / "dask" / table.parent.name / table.name) == read_csv(table)
    assert not list(tmp_path.glob("dask/*/*.partial.*"))


def is_writing_a_timeline(process):
    return any(file.path.endswith("timeline.partial.csv") for file in process.open_files())


def test_a_task_that_kills_every_worker_fails_alone():
    def halve(number):
        if number == 2:
            time.sleep(1)  # Dask does not replace a worker that dies as it starts.
            os._exit(1)
        return number / 2

    with dask.config.set({"distributed.scheduler.allowed-failures": 0}):
        results = dict(run_on_cluster("1", halve, [2, 4, 6]))
    assert "every worker that took it died" in str(results.pop(2))
    assert results == {4: 2, 6: 3}


@pytest.mark.parametrize(
    ("cluster", "message"), [("0", "1 to 256"), ("8786", "1 to 256"), ("slurm", "is not a")]
)
def test_a_mistyped_cluster_is_refused(cluster, message):
    with pytest.raises(InputError, match=message):
        list(run_on_cluster(cluster, abs, [1]))


def test_a_cluster_with_no_workers_is_named_and_a_lost_scheduler_is_one_line(loaded, clip, tmp_path):
    address = tmp_path / "scheduler.json"
    loopback = ["--host", "127.0.0.1", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    with subprocess.Popen(
        [sys.executable, "-m", "dask", "scheduler", *loopback, "--scheduler-file", address]
    ) as scheduler:
        try:
            while not address.exists() and scheduler.poll() is None:
                time.sleep(0.05)
            words = ["analyze", clip, "--out", tmp_path / "out", "--cluster", address]
            command = subprocess.Popen([*SURGWF, *words], stderr=subprocess.PIPE, text=True)
            assert any("has no workers" in line for line in command.stderr)
        finally:
            scheduler.kill()
    _, rest = command.communicate(timeout=60)
    assert command.returncode == BAD_INPUT
    assert rest.endswith(f"the scheduler at {address} was lost; run the same command again to resume\n")
