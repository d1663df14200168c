"""`surgwf demo`: a simulated camera, the monitor in its own process, the live view, and a report."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from surgwf_ros.data.simulator.export import SimulatedRecording, true_labels
from surgwf_ros.data.simulator.script import demo_script
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.report import ReportCase, write_report
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.msg import BlockingAlert, PringleState, WorkflowState
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.qos import latched
from surgwf_ros.nodes.replay import ReplayNode
from surgwf_ros.nodes.watch import WatchNode
from surgwf_ros.outputs.listener import Listener

_NAMESPACE = "/surgwf_demo"
_PARAMETERS = {"rate_hz": 1.5, "reperfusion_min_s": 30.0}  # The case is minutes long, not hours.


def run_demo(report: Path, speed: float) -> None:
    os.environ |= {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(random.randrange(60, 100)),
    }
    os.environ.pop("ROS_STATIC_PEERS", None)
    namespace, script = f"{_NAMESPACE}_{os.getpid()}", demo_script()
    settings = [
        word
        for name, value in {**_PARAMETERS, "state_dir": "''"}.items()
        for word in ("-p", f"{name}:={value}")
    ]
    command = [
        sys.executable,
        "-P",
        "-m",
        "surgwf_ros",
        "monitor",
        "--ros-args",
        "-r",
        f"__ns:={namespace}",
        *settings,
    ]
    print("A simulated liver resection: one clamp that works, then one that fails.", flush=True)
    with tempfile.TemporaryDirectory() as scratch, ros():
        log = Path(scratch, "monitor.log")
        with log.open("wb") as output:
            monitor = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

        def check() -> None:
            if monitor.poll() is not None:
                raise InputError(f"the monitor stopped: {(log.read_text().splitlines() or [''])[-1]}")

        try:
            replay, watch, listener = ReplayNode(namespace=namespace), WatchNode(namespace), Listener()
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
                replay.play(recording, speed, progress=False)
        finally:
            monitor.terminate()
            monitor.wait()
    pipeline = Pipeline(Options.model_validate(_PARAMETERS))
    write_report(report, pipeline, [ReportCase("demo (simulated)", true_labels(script), listener.finish())])
    print(f"Report: {report}")
