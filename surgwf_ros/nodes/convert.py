"""Between the package's dataclasses and ROS messages."""

import array
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np
from sensor_msgs.msg import Image

from surgwf_ros.case.state import FrameSource
from surgwf_ros.frames.view import resize
from surgwf_ros.msg import BlockingAlert, Label, OntologyPath
from surgwf_ros.outputs.messages import Header

MessageT = TypeVar("MessageT")
# The dataclasses that a message may hold a list of.
_ITEM_TYPES = {kind.__name__: kind for kind in (BlockingAlert, Label, OntologyPath)}


def fill(message: MessageT, values: object) -> MessageT:
    """Copy a dataclass into the ROS message that has the same fields."""
    for name, value in vars(values).items():
        if is_dataclass(value):
            fill(getattr(message, name), value)
        elif isinstance(value, list | tuple):
            setattr(message, name, [_item(item) for item in value])
        else:
            setattr(message, name, value)
    return message


def _item(value: object) -> object:
    return fill(_ITEM_TYPES[type(value).__name__](), value) if is_dataclass(value) else value


def frame_source(header: Any) -> FrameSource:
    return FrameSource(header.stamp.sec * 10**9 + header.stamp.nanosec, header.frame_id)


def image_message(rgb: np.ndarray, header: Header) -> Image:
    height, width = rgb.shape[:2]
    message = Image(height=height, width=width, step=3 * width, encoding="rgb8")
    if not rgb.flags.c_contiguous:
        rgb = resize(rgb, width, height)  # Packs a view of BGR far faster than NumPy would.
    fill(message.header, header)
    message.data = array.array("B", rgb.tobytes())  # Any other type is checked byte by byte.
    return message
