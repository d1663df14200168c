"""Subscribe to an image topic with whatever type and QoS its publishers have."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import COMPRESSED_IMAGE, IMAGE

_TYPES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage}
_PATIENCE_S = 3.0


class CameraInput:
    """Call `on_image` with each serialized message and its type. `problem` says why none comes."""

    def __init__(self, node: Node, topic: str, on_image: Callable[[bytes, str], None]) -> None:
        try:
            expand_topic_name(topic, node.get_name(), node.get_namespace())
            self.topic = node.resolve_topic_name(topic)
        except (InvalidTopicNameException, ValueError, RuntimeError):
            raise InputError(f"parameter: image_topic: {topic!r} is not a valid topic name") from None
        self._node, self._on_image = node, on_image
        self._subscription: Any = None
        self._subscribed: tuple[str, bool] | None = None
        self._publishers: set[bytes] = set()
        self._changed_s, self._delivered = time.monotonic(), False
        self.problem = ""

    def look(self) -> None:
        """Look at the graph, and subscribe anew if the publishers need it."""
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        images = [publisher for publisher in publishers if publisher.topic_type in _TYPES]
        known, self._publishers = self._publishers, {bytes(publisher.endpoint_gid) for publisher in images}
        if self._publishers != known:
            self._changed_s, self._delivered = time.monotonic(), False
        if images:
            # A killed publisher stays listed for a while, so the newcomer decides the type.
            fresh = [
                publisher.topic_type for publisher in images if bytes(publisher.endpoint_gid) not in known
            ]
            listed = [publisher.topic_type for publisher in images]
            kind = (
                fresh
                or [kind for kind in listed if self._subscribed and kind == self._subscribed[0]]
                or listed
            )[0]
            # Best effort loses nearly all large frames on stock Fast DDS, but reliable matches only reliable.
            self._subscribe(
                kind, all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in images)
            )
        problem = ""
        if not self._delivered and time.monotonic() - self._changed_s > _PATIENCE_S:
            problem = self._diagnose(bool(images), [publisher.topic_type for publisher in publishers])
        if problem and problem != self.problem:
            self._node.get_logger().warning(problem)
        self.problem = problem

    def _subscribe(self, kind: str, reliable: bool) -> None:
        wanted, self._subscribed = self._subscribed, (kind, reliable)
        if self._subscription:
            if wanted != self._subscribed:
                # The executor still holds it, and DDS refuses another type until it lets go: at the next look.
                self._node.destroy_subscription(self._subscription)
                self._subscription = None
            return
        qos = QoSProfile(
            depth=2, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        )
        self._subscription = self._node.create_subscription(
            _TYPES[kind], self.topic, partial(self._receive, kind=kind), qos, raw=True
        )
        self._node.get_logger().info(
            f"reading {kind} from {self.topic}, {'reliably' if reliable else 'best effort'}"
        )

    def _receive(self, data: bytes, kind: str) -> None:
        self._delivered = True
        self._on_image(data, kind)

    def _diagnose(self, has_publisher: bool, types: list[str]) -> str:
        if has_publisher:
            return (
                f"{self.topic} has a publisher, but no frame arrives. Likely causes are shared memory that the two "
                "processes cannot share (containers, different users) and a message size too large for best effort: "
                "see config/fastdds_large_images.xml"
            )
        own = self._node.resolve_topic_name("overlay"), self.topic
        others = [
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if _TYPES.keys() & kinds and name not in own
        ]
        fault = f"{self.topic} carries {types[0]}, not images" if types else f"nobody publishes {self.topic}"
        return f"{fault}; the image topics that exist are: {', '.join(sorted(others)) or 'none'}"
