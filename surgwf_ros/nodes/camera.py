"""Subscribe to an image topic with whatever type and QoS its publishers have."""

import time
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.topic_endpoint_info import TopicEndpointInfo

from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import IMAGE
from surgwf_ros.frames.serialized import IMAGE_TYPES

_RAW_DEPTH = 2  # Only the newest raw frame matters.
_COMPRESSED_DEPTH = 100  # Every video packet matters, and they are small.
_PATIENCE_S = 3.0  # Discovery can take this long, so only a longer silence is reported.
_TRY_TYPE_S = 2 * _PATIENCE_S  # After this long a silence, a publisher of another type is tried.
_LOOK_EVERY_S = 0.3  # At the graph, once frames flow. Reading it is not free.


class _Stream(NamedTuple):
    message_type: str
    reliable: bool


@cache
def _message_class(message_type: str) -> type | None:
    """Import a type only when a camera uses it. DDS needs its package even to hand over raw bytes."""
    package, _, name = message_type.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), name, None)
    except ImportError:
        return None


class CameraInput:
    """Call `on_image` with each serialized message and its type. `problem` says why none comes."""

    def __init__(self, node: Node, topic: str, on_image: Callable[[bytes, str], None]) -> None:
        try:
            expand_topic_name(topic, node.get_name(), node.get_namespace())
            self.topic = node.resolve_topic_name(topic)
        except (InvalidTopicNameException, ValueError, RuntimeError):
            raise InputError(f"parameter: image_topic: {topic!r} is not a valid topic name") from None
        self._node = node
        self._on_image = on_image
        self._subscription: Any = None
        self._stream: _Stream | None = None
        self._publishers: set[bytes] = set()
        self._looked_s = 0.0
        self._changed_s = time.monotonic()  # When the publishers last changed.
        self._delivered = False  # Whether a frame has come since.
        self._heard_s = 0.0  # When the last frame came, or the stream was chosen if that was later.
        self.problem = ""

    def follow_publishers(self) -> None:
        """Look at the graph, and subscribe anew if the publishers need it."""
        now_s = time.monotonic()
        if self._delivered and now_s - self._looked_s < _LOOK_EVERY_S:
            return
        self._looked_s = now_s
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        cameras = [publisher for publisher in publishers if publisher.topic_type in IMAGE_TYPES]
        if cameras:
            self._subscribe(self._choose_stream(cameras))
        listed = {bytes(camera.endpoint_gid) for camera in cameras}
        if listed != self._publishers:
            self._publishers = listed
            self._changed_s = now_s
            self._delivered = False
        problem = ""
        if not self._delivered and now_s - self._changed_s > _PATIENCE_S:
            problem = self._diagnose(bool(cameras), [publisher.topic_type for publisher in publishers])
        if problem and problem != self.problem:
            self._node.get_logger().warning(problem)
        self.problem = problem

    def _choose_stream(self, cameras: list[TopicEndpointInfo]) -> _Stream:
        message_type = self._choose_type(cameras)
        # Best effort loses nearly all large frames on stock Fast DDS, but reliable matches only reliable.
        reliable = all(
            camera.qos_profile.reliability == ReliabilityPolicy.RELIABLE
            for camera in cameras
            if camera.topic_type == message_type
        )
        return _Stream(message_type, reliable)

    def _choose_type(self, cameras: list[TopicEndpointInfo]) -> str:
        """DDS allows a node one type a topic. If the publishers have several, try each until one delivers."""
        for camera in cameras:  # A killed publisher stays listed for a while, so a newcomer goes first.
            if bytes(camera.endpoint_gid) not in self._publishers:
                return camera.topic_type
        types = sorted({camera.topic_type for camera in cameras})
        if self._stream is None or self._stream.message_type not in types:
            return types[0]
        if time.monotonic() - self._heard_s <= _TRY_TYPE_S:
            return self._stream.message_type
        return types[(types.index(self._stream.message_type) + 1) % len(types)]

    def _subscribe(self, stream: _Stream) -> None:
        changed = stream != self._stream
        self._stream = stream
        if changed:
            self._heard_s = time.monotonic()
        if self._subscription:
            if changed:
                # The executor still holds it, and DDS refuses another type until it lets go: at the next look.
                self._node.destroy_subscription(self._subscription)
                self._subscription = None
            return
        kind, reliable = stream
        message_class = _message_class(kind)
        if message_class is None:
            return
        qos = QoSProfile(
            depth=_RAW_DEPTH if kind == IMAGE else _COMPRESSED_DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        )
        self._subscription = self._node.create_subscription(
            message_class, self.topic, partial(self._receive, kind=kind), qos, raw=True
        )
        self._node.get_logger().info(
            f"reading {kind} from {self.topic}, {'reliably' if reliable else 'best effort'}"
        )

    def _receive(self, data: bytes, kind: str) -> None:
        self._delivered = True
        self._heard_s = time.monotonic()
        self._on_image(data, kind)

    def _diagnose(self, has_publisher: bool, types: list[str]) -> str:
        if has_publisher and self._stream and not _message_class(self._stream.message_type):
            kind = self._stream.message_type
            return (
                f"{self.topic} carries {kind}; install the ROS package {kind.split('/')[0]}, and start again"
            )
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
            if set(IMAGE_TYPES).intersection(kinds) and name not in own
        ]
        fault = f"{self.topic} carries {types[0]}, not images" if types else f"nobody publishes {self.topic}"
        return f"{fault}; the image topics that exist are: {', '.join(sorted(others)) or 'none'}"
