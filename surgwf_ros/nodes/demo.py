"""`surgwf demo`: a simulated camera, the monitor in its own process, the live views, and a report."""

import os
import random
import select
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rclpy.executors import SingleThreadedExecutor

from surgwf_ros.data.simulator.export import SimulatedRecording, true_labels
from surgwf_ros.data.simulator.script import demo_script
from surgwf_ros.display.server import DisplayServer
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.report import ReportCase, write_report
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.msg import BlockingAlert, PringleState, WorkflowState
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.display import DisplayNode
from surgwf_ros.nodes.qos import latched
from surgwf_ros.nodes.replay import ReplayNode
from surgwf_ros.nodes.watch import WatchNode, has_keyboard
from surgwf_ros.outputs.listener import Listener

_NAMESPACE = "/surgwf_demo"
_PARAMETERS = {"rate_hz": 1.5, "reperfusion_min_s": 30.0}  # The case is minutes long, not hours.
_SPEED = 25.0
_WATCHED_SPEED = 10.0  # Slow enough to follow on the display.
_TIME_TO_OPEN_S = 30.0
_TIME_TO_TRY_S = 300.0
_POLL_S = 0.1


def run_demo(report: Path, speed: float | None) -> None:
    os.environ |= {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(random.randrange(60, 100)),
    }
    os.environ.pop("ROS_STATIC_PEERS", None)
    namespace = f"{_NAMESPACE}_{os.getpid()}"
    script = demo_script()
    print("A simulated liver resection: one clamp that works, then one that fails.", flush=True)
    with ros(), _display(namespace) as display:
        print(f"Display: {display.address}", flush=True)
        if has_keyboard():
            _wait_to_be_opened(display)
        with _monitor(namespace) as check:
            replay = ReplayNode(namespace=namespace)
            watch = WatchNode(namespace)
            listener = Listener()
            for kind, topic, callback in (
                (WorkflowState, "workflow_state", listener.on_workflow),
                (PringleState, "pringle_state", listener.on_pringle),
                (BlockingAlert, "blocking_alert", listener.on_alert),
            ):
                watch.create_subscription(kind, topic, callback, latched(100))
            replay.spinner.add_node(watch)
            with watch.showing():
                recording = SimulatedRecording(script, _PARAMETERS["rate_hz"])
                replay.wait(for_monitor=True, check=check)
                if speed is None:
                    speed = _WATCHED_SPEED if display.watched else _SPEED
                replay.play(recording, speed, progress=False)
            pipeline = Pipeline(Options.model_validate(_PARAMETERS))
            case = ReportCase("demo (simulated)", true_labels(script), listener.finish())
            write_report(report, pipeline, [case])
            print(f"Report: {report}", flush=True)
            if has_keyboard() and display.watched:
                print("Try the display's buttons. Close its page, or press Enter, to end.", flush=True)
                _wait(lambda: not display.watched, _TIME_TO_TRY_S)


@contextmanager
def _display(namespace: str) -> Iterator[DisplayServer]:
    """Serve it on a free port. It has its own executor, so that it stays live while the report is written."""
    node = DisplayNode(namespace)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    stopping = threading.Event()

    def spin() -> None:
        while not stopping.is_set():
            executor.spin_once(timeout_sec=_POLL_S)

    thread = threading.Thread(target=spin)
    with node.server.serving(node):
        thread.start()
        try:
            yield node.server
        finally:
            stopping.set()
            thread.join()


@contextmanager
def _monitor(namespace: str) -> Iterator[Callable[[], None]]:
    """Run the monitor, and give a check that it is still running."""
    command = [sys.executable, "-P", "-m", "surgwf_ros", "monitor", "--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in {**_PARAMETERS, "state_dir": "''"}.items():
        command += ["-p", f"{name}:={value}"]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "monitor.log")
        with log.open("wb") as output:
            monitor = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

        def check() -> None:
            if monitor.poll() is not None:
                raise InputError(f"the monitor stopped: {(log.read_text().splitlines() or [''])[-1]}")

        try:
            yield check
        finally:
            monitor.terminate()
            monitor.wait()


def _wait_to_be_opened(display: DisplayServer) -> None:
    print(
        f"Open it in a browser. The case starts then, or at Enter, or in {_TIME_TO_OPEN_S:.0f} s.", flush=True
    )
    _wait(lambda: display.watched, _TIME_TO_OPEN_S)


def _wait(done: Callable[[], bool], timeout_s: float) -> None:
    """Enter also ends the wait."""
    deadline_s = time.monotonic() + timeout_s
    while not done() and time.monotonic() < deadline_s:
        if select.select([sys.stdin], [], [], _POLL_S)[0]:
            sys.stdin.readline()
            return
