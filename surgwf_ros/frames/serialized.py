"""Read serialized image messages in place.

Deserializing a 1080p frame in rclpy copies its pixels twice, which is wasted on a frame that is then
skipped. rosbags copies nothing, if it is given a memoryview.
"""

from functools import cache
from typing import Any, NamedTuple

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from surgwf_ros.frames.decode import COMPRESSED_IMAGE, IMAGE, FrameError

FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE, FFMPEG_PACKET, COMPRESSED_VIDEO)

# Loading a whole distribution's types would add to every start-up.
_DEFINITIONS = {
    "builtin_interfaces/msg/Time": "int32 sec\nuint32 nanosec",
    "std_msgs/msg/Header": "builtin_interfaces/Time stamp\nstring frame_id",
    COMPRESSED_IMAGE: "std_msgs/Header header\nstring format\nuint8[] data",
    IMAGE: "std_msgs/Header header\nuint32 height\nuint32 width\nstring encoding\n"
    "uint8 is_bigendian\nuint32 step\nuint8[] data",
    FFMPEG_PACKET: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
    "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
    COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
}


class Header(NamedTuple):
    stamp: Any
    frame_id: str


@cache
def image_types() -> Typestore:
    store = get_typestore(Stores.EMPTY)
    for name, definition in _DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))
    return store


def read_image(data: bytes, message_type: str) -> Any:
    try:
        return image_types().deserialize_cdr(memoryview(data), message_type)
    except Exception as error:  # rosbags asserts, and passes on struct's and the text codec's errors.
        raise FrameError(f"the message is not a valid {message_type} ({type(error).__name__})") from None


def header_of(message: Any) -> Header:
    """Return the header of any image message. Foxglove's has the same fields under other names."""
    if hasattr(message, "header"):
        return Header(message.header.stamp, message.header.frame_id)
    return Header(message.timestamp, message.frame_id)


def stamp_seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9
