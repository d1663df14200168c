"""A monitor in its own process, on loopback, for the benchmarks that need ROS."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import psutil

os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(50 + os.getpid() % 10)}
os.environ.pop("ROS_STATIC_PEERS", None)


@contextmanager
def running(*words: str) -> Iterator[psutil.Process]:
    child = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield psutil.Process(child.pid)
    finally:
        child.terminate()
        child.wait()
        time.sleep(0.3)


def monitor_command(parameters: Mapping[str, object]) -> list[str]:
    settings = [
        word
        for name, value in {"state_dir": "''", **parameters}.items()
        for word in ("-p", f"{name}:={value}")
    ]
    return ["-m", "surgwf_ros", "monitor", "--ros-args", *settings]


def cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
