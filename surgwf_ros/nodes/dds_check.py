"""Find out how much of a 1080p stream DDS carries between two processes on this machine."""

import os
import subprocess
import sys
import time

import numpy as np
import rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from surgwf_ros.errors import InputError
from surgwf_ros.nodes.context import keep_to_this_machine, ros
from surgwf_ros.nodes.convert import image_message
from surgwf_ros.outputs.messages import header

CAMERA_HZ = 30
FRAMES = 2 * CAMERA_HZ
_DISCOVERY_S = 20.0
_SETTLE_S = 0.5  # For the far end to finish matching, and for the last frames to arrive.
_POLICIES = {"reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT}


def _qos(name: str) -> QoSProfile:
    return QoSProfile(depth=2, reliability=_POLICIES[name])  # As the monitor subscribes.


def frames_received() -> dict[str, int]:
    """Count the frames that arrive from a publisher of each reliability."""
    keep_to_this_machine()
    namespace = f"/surgwf_doctor_{os.getpid()}"
    received = dict.fromkeys(_POLICIES, 0)
    with ros():
        node = rclpy.create_node("subscriber", namespace=namespace)
        for name in _POLICIES:

            def count(_: bytes, name: str = name) -> None:
                received[name] += 1

            node.create_subscription(Image, name, count, _qos(name), raw=True)
        with subprocess.Popen([sys.executable, "-P", "-m", __name__, namespace]) as camera:
            while camera.poll() is None:
                rclpy.spin_once(node, timeout_sec=1 / CAMERA_HZ)
    if camera.returncode:
        raise InputError("two processes on this machine did not find each other")
    return received


def _publish(node: Node, name: str, image: bytes) -> None:
    publisher = node.create_publisher(Image, name, _qos(name))
    deadline_s = time.monotonic() + _DISCOVERY_S
    while not publisher.get_subscription_count():
        if time.monotonic() > deadline_s:
            sys.exit(1)
        time.sleep(1 / CAMERA_HZ)
    started_s = time.monotonic() + _SETTLE_S
    for number in range(FRAMES):
        time.sleep(max(0.0, started_s + number / CAMERA_HZ - time.monotonic()))
        publisher.publish(image)
    time.sleep(_SETTLE_S)


def _be_the_camera(namespace: str) -> None:
    with ros():
        node = rclpy.create_node("camera", namespace=namespace)
        image = serialize_message(image_message(np.zeros((1080, 1920, 3), np.uint8), header(0)))
        for name in _POLICIES:
            _publish(node, name, image)


if __name__ == "__main__":
    _be_the_camera(sys.argv[1])
