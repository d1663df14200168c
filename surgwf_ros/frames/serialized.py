"""Read serialized image messages in place.

Deserializing a 1080p frame in rclpy copies its pixels twice, which is wasted on a frame that is then
skipped. rosbags copies nothing, if it is given a memoryview.
"""

from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from surgwf_ros.frames.decode import COMPRESSED_IMAGE, IMAGE, FrameError

# Loading a whole distribution's types would add to every start-up.
_DEFINITIONS = {
    "builtin_interfaces/msg/Time": "int32 sec\nuint32 nanosec",
    "std_msgs/msg/Header": "builtin_interfaces/Time stamp\nstring frame_id",
    COMPRESSED_IMAGE: "std_msgs/Header header\nstring format\nuint8[] data",
    IMAGE: "std_msgs/Header header\nuint32 height\nuint32 width\nstring encoding\n"
    "uint8 is_bigendian\nuint32 step\nuint8[] data",
}


@cache
def _types() -> Typestore:
    store = get_typestore(Stores.EMPTY)
    for name, definition in _DEFINITIONS.items():
        store.register(get_types_from_msg(definition, name))
    return store


def read_image(data: bytes, message_type: str) -> Any:
    try:
        return _types().deserialize_cdr(memoryview(data), message_type)
    except Exception as error:  # rosbags asserts, and passes on struct's and the text codec's errors.
        raise FrameError(f"the message is not a valid {message_type} ({type(error).__name__})") from None


def stamp_seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nanosec / 1e9
