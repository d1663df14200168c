"""The CPU time of a live 1080p H.264 stream, with the display open."""

import array
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection

import av
import rclpy
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from surgwf_ros.msg import WorkflowState

from benchmarks.fixtures import Fixtures, Row, ratio_row
from benchmarks.h264 import h264_encoder
from benchmarks.live import cpu_seconds, monitor_command, running
from surgwf_ros.frames.serialized import stamp_seconds
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.convert import fill
from surgwf_ros.nodes.qos import latched
from surgwf_ros.outputs.messages import header

CAMERA_HZ = 30
RATE_HZ = 5
WARM_UP_S = 5
SECONDS = 20
CRF = 23  # x264's default quality.


class PacketCamera(Node):
    """Publish one second of video over and over, and note which frames get labels."""

    def __init__(self, packets: Sequence[bytes]) -> None:
        super().__init__("camera", namespace="/surgwf")
        self._packets = [array.array("B", packet) for packet in packets]
        self.publisher = self.create_publisher(CompressedImage, "image", 100)
        self.answered: set[float] = set()
        self.create_subscription(WorkflowState, "workflow_state", self._on_state, latched(100))
        self._next_s = 0.0

    def _on_state(self, state: WorkflowState) -> None:
        if state.status == WorkflowState.STATUS_OK:
            self.answered.add(stamp_seconds(state.header.stamp))

    def send(self, seconds: int) -> None:
        self._next_s = self._next_s or time.time()
        for packet in self._packets * seconds:
            message = CompressedImage(format="h264", data=packet)
            fill(message.header, header(self._next_s, "camera"))
            self.publisher.publish(message)
            self._next_s += 1 / CAMERA_HZ
            while (left_s := self._next_s - time.time()) > 0:
                rclpy.spin_once(self, timeout_sec=left_s)


def keep_page_open(port: int, stop: threading.Event) -> None:
    """Ask for the view as the page does. The browser is on another machine, so its time is not counted."""
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while not stop.is_set():
            connection.request("GET", "/api/view")
            connection.getresponse().read()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def baseline_cpu_s(fixtures: Fixtures, packets: Sequence[bytes]) -> float:
    """Decode the stream, and process five frames of each second, in this process and at the camera's pace."""
    pipeline = fixtures.pipeline(fixtures.default)
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    started_s = time.monotonic()
    cpu_s = time.process_time()
    for number, packet in enumerate([*packets] * SECONDS):
        time.sleep(max(0, started_s + number / CAMERA_HZ - time.monotonic()))
        for frame in decoder.decode(av.Packet(packet)):
            if number % (CAMERA_HZ // RATE_HZ) == 0:
                pipeline.process(frame.to_ndarray(format="rgb24"), number / CAMERA_HZ)
    return time.process_time() - cpu_s


def video(fixtures: Fixtures) -> Iterator[Row]:
    encode = h264_encoder(fixtures.frames[0], CAMERA_HZ, CRF)
    packets = [encode(rgb) for rgb in fixtures.frames[:CAMERA_HZ]]
    baseline_s = baseline_cpu_s(fixtures, packets)
    parameters = {
        "model": fixtures.default.folder,
        "device": "cpu",
        "precision": fixtures.arguments.precision,
    }
    port = free_port()
    stop = threading.Event()
    with (
        running(*monitor_command(parameters)) as monitor,
        running("-m", "surgwf_ros", "display", "--port", str(port)) as display,
        ros(),
    ):
        camera = PacketCamera(packets)
        while not camera.publisher.get_subscription_count():
            rclpy.spin_once(camera, timeout_sec=0.1)
        camera.send(WARM_UP_S)
        page = threading.Thread(target=keep_page_open, args=(port, stop))
        page.start()
        camera.answered.clear()
        before_s = cpu_seconds(monitor) + cpu_seconds(display)
        camera.send(SECONDS)
        used_s = cpu_seconds(monitor) + cpu_seconds(display) - before_s
        stop.set()
        page.join()
        camera.destroy_node()  # Or its publisher would outlive ROS, and draw the next group's monitor.
    what = (
        "Live 1080p H.264 at 30 Hz: CPU time of monitor and display, against decoding + the frames processed"
    )
    yield ratio_row(what, used_s, baseline_s, "s")
    yield Row("… frames answered", f"{len(camera.answered) / SECONDS:.1f} Hz")
