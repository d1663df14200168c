"""The node over DDS, with the camera on the same cores, and how long it takes to start."""

import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64
from surgwf_ros.msg import WorkflowState

from benchmarks.fixtures import Fixtures, Row, interleaved, ratio_row
from benchmarks.live import cpu_seconds, monitor_command, running
from surgwf_ros.frames.serialized import stamp_seconds
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.convert import image_message
from surgwf_ros.nodes.replay import ReplayNode
from surgwf_ros.outputs import messages

CAMERA_HZ, SECONDS = 30, 20
LIBRARIES = (
    "import os; os.environ['OPENVINO_TELEMETRY_OPTOUT'] = '1'; from pydantic import BaseModel; "
    "import rclpy.node, sensor_msgs.msg, cv2, openvino, PIL.Image, yaml, filelock, "
    "safetensors.numpy, rosbags.typesys"
)


class Run(NamedTuple):
    answered: int
    delay_ms: float
    cpu_s: float
    memory_mb: tuple[float, float]


class Camera(ReplayNode):
    """Publish frames that are serialized already, and time their answers."""

    def __init__(self, frames: list[np.ndarray], depth: int = 2) -> None:
        super().__init__(depth=depth)
        self._images = [
            bytearray(serialize_message(image_message(rgb, messages.header(0)))) for rgb in frames
        ]
        self.delays: dict[float, float] = {}
        self.heard: list[float] = []  # When each state came.
        self.create_subscription(Float64, "delay", self._on_delay, 10)

    def _on_delay(self, delay: Float64) -> None:
        self.delays[time.time()] = delay.data

    def _on_state(self, state: WorkflowState) -> None:
        self.heard.append(time.time())
        if state.status == WorkflowState.STATUS_OK:
            stamp_s = stamp_seconds(state.header.stamp)
            self.delays.setdefault(stamp_s, time.time() - stamp_s)

    def send(self, count: int) -> None:
        started_s = time.monotonic()
        for number in range(count):
            image = self._images[number % len(self._images)]
            struct.pack_into("<iI", image, 4, *divmod(time.time_ns(), 10**9))
            self._publisher.publish(bytes(image))
            self.spin_for(started_s + (number + 1) / CAMERA_HZ - time.monotonic())

    def measure(self, *command: str) -> Run:
        with running(*command) as process:
            assert self.spin_until(self._publisher.get_subscription_count, 120), "nothing subscribed"
            self.send(3 * CAMERA_HZ)
            self.spin_for(0.3)
            self.delays.clear()
            cpu_s, memory = cpu_seconds(process), process.memory_info().rss
            self.send(SECONDS * CAMERA_HZ)
            self.spin_for(0.2)
            sizes = memory / 1e6, process.memory_info().rss / 1e6
            delays = sorted(self.delays.items())[-SECONDS * CAMERA_HZ :]
            return Run(
                len(delays),
                1000 * float(np.median([delay for _, delay in delays])),
                cpu_seconds(process) - cpu_s,
                sizes,
            )


def live(fixtures: Fixtures) -> Iterator[Row]:
    parameters = {
        "model": fixtures.default.folder,
        "device": "cpu",
        "precision": fixtures.arguments.precision,
    }
    step, bare_ms = fixtures.stream(fixtures.pipeline(fixtures.default)), fixtures.bare_ms()
    started_s = time.process_time()
    interleaved([step], rounds=1, each=199)
    frame_cpu_s = (time.process_time() - started_s) / 200
    with ros():
        camera = Camera(fixtures.frames[:10])
        bare = camera.measure("-m", "benchmarks.bare_subscriber")
        fast, slow = (camera.measure(*monitor_command(parameters | {"rate_hz": rate})) for rate in (30, 5))
        camera.destroy_node()
        camera = Camera(fixtures.frames[:10], depth=1)
        shallow = camera.measure(*monitor_command(parameters))
        camera.destroy_node()
    share = 100 * fast.answered / (SECONDS * CAMERA_HZ)
    yield Row("Live, 1080p at 30 Hz, `rate_hz` 30: frames answered", f"{share:.1f}%")
    yield ratio_row(
        "… stamp to state, against a bare subscriber + the bare encoder",
        fast.delay_ms,
        bare.delay_ms + bare_ms,
    )
    yield ratio_row(
        "Live at 5 Hz: CPU time, against a bare subscriber + the frames processed",
        slow.cpu_s,
        bare.cpu_s + slow.answered * frame_cpu_s,
        "s",
    )
    depth_1_hz = shallow.answered / SECONDS
    yield Row("Live at 5 Hz, from a publisher of depth 1: frames answered", f"{depth_1_hz:.1f} Hz")
    yield Row("Memory of the node, over the 30 Hz run", "{:.0f} to {:.0f} MB".format(*fast.memory_mb))


def _seconds(*words: str) -> float:
    started_s = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started_s


def _start_up(camera: Camera, command: list[str]) -> tuple[float, float]:
    """Time the first state of any kind, and the first with labels."""
    camera.spin_for(0.1)  # Takes the last run's states.
    camera.delays.clear()
    camera.heard.clear()
    started_s = time.time()
    with running(*command):
        while not camera.delays:
            camera.send(1)
        (stamp_s, delay_s), *_ = camera.delays.items()
    return camera.heard[0] - started_s, stamp_s + delay_s - started_s


def start(fixtures: Fixtures) -> Iterator[Row]:
    fixtures.pipeline(fixtures.default)  # The first run fills the compiled cache.
    with ros():
        camera, command = (
            Camera([rgb[::4, ::4] for rgb in fixtures.frames[:1]]),
            monitor_command({"model": fixtures.default.folder, "device": "cpu"}),
        )
        turns = [(*_start_up(camera, command), _seconds("-c", LIBRARIES)) for _ in range(9)]
    # The quickest turn, because Fast DDS often takes up to 3 s to discover any new node, a bare one too.
    first_s, labelled_s, import_s = np.min(turns, axis=0)
    yield ratio_row("Start-up to the first state, against importing the libraries", first_s, import_s, "s")
    yield ratio_row("… to the first state with labels", labelled_s, import_s, "s")
    help_s = float(np.median([_seconds("-m", "surgwf_ros", "--help") for _ in range(5)]))
    yield Row("`surgwf --help`", f"{help_s:.2f} s")
