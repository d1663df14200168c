"""Send the demo case, in real time, raw to one monitor and as H.264 to another, and compare their answers.

python -m benchmarks.h264 [--fps 30] [--crf 23] [--control]
"""

import argparse
import array
import time
from bisect import bisect_right
from collections.abc import Callable
from fractions import Fraction
from typing import Any, cast

import av
import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from surgwf_ros.msg import PringleState, WorkflowState

from benchmarks.common import print_table
from benchmarks.live import monitor_command, running
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.script import demo_script
from surgwf_ros.frames.colour import ColourConverter
from surgwf_ros.frames.serialized import stamp_seconds
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.convert import image_message
from surgwf_ros.nodes.qos import latched
from surgwf_ros.outputs.messages import header

LEVELS = ("phase", "step", "task", "activity")
GRID_S = 0.05


class Rig(Node):
    """One monitor's camera and listener. `answers` holds each answer from its frame's time on."""

    def __init__(self, namespace: str, message_type: type) -> None:
        super().__init__("rig", namespace=namespace)
        self.camera = self.create_publisher(message_type, "image", 100)
        self.sends_packets = message_type is CompressedImage
        self.answers: dict[str, list[tuple[float, object]]] = {}
        self._stamp_s = 0.0
        self.create_subscription(WorkflowState, "workflow_state", self._on_workflow, latched(100))
        self.create_subscription(PringleState, "pringle_state", self._on_pringle, latched(100))

    def _on_workflow(self, state: WorkflowState) -> None:
        self._stamp_s = stamp_seconds(state.header.stamp)
        self._note(status=state.status, **{level: getattr(state, level).id for level in LEVELS})

    def _on_pringle(self, state: PringleState) -> None:
        self._note(clamp=state.clamp, blocking=state.blocking)

    def _note(self, **values: object) -> None:
        for name, value in values.items():
            self.answers.setdefault(name, []).append((self._stamp_s, value))

    def at(self, name: str, times: np.ndarray) -> np.ndarray:
        stamps, values = zip(*self.answers[name], strict=True)
        return np.array([values[max(0, bisect_right(stamps, time_s) - 1)] for time_s in times])


def h264_encoder(rgb: np.ndarray, fps: int, crf: int) -> Callable[[np.ndarray], bytes]:
    """Encode as a low-latency camera driver does, with a keyframe a second."""
    encoder = cast(av.VideoCodecContext, av.CodecContext.create("libx264", "w"))
    encoder.height, encoder.width = rgb.shape[:2]
    encoder.pix_fmt = "yuv420p"
    encoder.time_base = Fraction(1, fps)
    encoder.options = {"preset": "veryfast", "tune": "zerolatency", "crf": str(crf), "g": str(fps)}
    converter = ColourConverter()
    return lambda picture: b"".join(map(bytes, encoder.encode(converter.to_yuv(picture))))


def play(raw: Rig, h264: Rig, fps: int, crf: int) -> float:
    executor = SingleThreadedExecutor()
    executor.add_node(raw)
    executor.add_node(h264)
    while not (raw.camera.get_subscription_count() and h264.camera.get_subscription_count()):
        executor.spin_once(0.1)
    camera = Camera(demo_script())
    encode = h264_encoder(camera.render(0), fps, crf)
    started_s = time.monotonic() + 1
    for number in range(int(camera.script.duration_s * fps)):
        rgb = camera.render(number / fps)
        image = image_message(rgb, header(number / fps, "camera"))
        packet = image
        if h264.sends_packets:
            packet = CompressedImage(header=image.header, format="h264", data=array.array("B", encode(rgb)))
        executor.spin_once(0)
        while (left_s := started_s + number / fps - time.monotonic()) > 0:
            executor.spin_once(left_s)
        raw.camera.publish(image)
        h264.camera.publish(packet)
    return camera.script.duration_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fps", type=int, default=30)
    parser.add_argument("--crf", type=int, default=23, help="x264's quality; 23 is its default")
    parser.add_argument("--control", action="store_true", help="send raw frames to both")
    arguments = parser.parse_args()
    monitor = monitor_command({"device": "cpu"})
    with running(*monitor, "-r", "__ns:=/raw"), running(*monitor, "-r", "__ns:=/h264"), ros([]):
        raw = Rig("/raw", Image)
        h264 = Rig("/h264", Image if arguments.control else CompressedImage)
        times = np.arange(0, play(raw, h264, arguments.fps, arguments.crf), GRID_S)
    same: dict[str, Any] = {name: raw.at(name, times) == h264.at(name, times) for name in raw.answers}
    same["all at once"] = np.all(list(same.values()), axis=0)
    print_table(
        ["answer", "share of the time that agrees"], [(n, f"{s.mean():.2%}") for n, s in same.items()]
    )


if __name__ == "__main__":
    main()
