"""What all the nodes share: start-up, QoS and filling messages."""

import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from surgwf_ros.errors import InputError
from surgwf_ros.frames.view import resize
from surgwf_ros.msg import BlockingAlert

NAMESPACE = "/surgwf"
MONITOR = "monitor"


def latched(depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@contextmanager
def ros(arguments: Sequence[str] = ()) -> Iterator[None]:
    """Run ROS. Signals stay with Python, which ends a command the same way with or without ROS."""
    try:
        rclpy.init(args=["surgwf", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"--ros-args: {str(error).split(', at ')[0]}") from None
    try:
        yield
    except NameValidationException as error:
        raise InputError(str(error).rstrip("^ ")) from None
    finally:
        rclpy.try_shutdown()


def fill(message: Any, values: SimpleNamespace) -> Any:
    """Copy a plain message into a ROS one."""
    for name, value in vars(values).items():
        if isinstance(value, SimpleNamespace):
            fill(getattr(message, name), value)
        elif name == "active_alerts":
            message.active_alerts = [fill(BlockingAlert(), alert) for alert in value]
        else:
            setattr(message, name, list(value) if isinstance(value, tuple) else value)
    return message


def image_message(rgb: np.ndarray, header: SimpleNamespace) -> Image:
    height, width = rgb.shape[:2]
    message = Image(height=height, width=width, step=3 * width, encoding="rgb8")
    if not rgb.flags.c_contiguous:
        rgb = resize(rgb, width, height)  # Packs a view of BGR far faster than NumPy would.
    fill(message.header, header)
    message.data = array.array("B", rgb.tobytes())  # Any other type is checked byte by byte.
    return message
