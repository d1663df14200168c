"""Turn sensor_msgs images into RGB arrays.

cv_bridge is not used: its distribution build fails under NumPy 2, and its PyPI port shears padded
rows and lacks YUV. The messages may be rclpy's or rosbags'; only their fields are read.
"""

import io
import warnings
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from surgwf_ros.errors import InputError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
MAX_PIXELS = 64_000_000  # Side-by-side 4K is 17 million.
MIN_SIDE = 16


class _Layout(NamedTuple):
    channels: int
    conversion: int | None  # OpenCV's code for converting it to RGB.
    channel_bytes: int = 1


# These come in 8 and 16 bits. OpenCV names a Bayer pattern by its second row.
_CHANNEL_ORDERS = {
    "rgb": _Layout(3, None),
    "bgr": _Layout(3, cv2.COLOR_BGR2RGB),
    "rgba": _Layout(4, cv2.COLOR_RGBA2RGB),
    "bgra": _Layout(4, cv2.COLOR_BGRA2RGB),
    "mono": _Layout(1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": _Layout(1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": _Layout(1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": _Layout(1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": _Layout(1, cv2.COLOR_BayerGB2RGB),
}
_LAYOUTS = {
    **{f"{name}8": layout for name, layout in _CHANNEL_ORDERS.items()},
    **{f"{name}16": layout._replace(channel_bytes=2) for name, layout in _CHANNEL_ORDERS.items()},
    "yuv422": _Layout(2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": _Layout(2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": _Layout(2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": _Layout(2, cv2.COLOR_YUV2RGB_YUY2),
    "8uc1": _CHANNEL_ORDERS["mono"],
    "8uc3": _CHANNEL_ORDERS["bgr"],
    "8uc4": _CHANNEL_ORDERS["bgra"],
}
_DEPTH_FORMATS = ("compresseddepth", "16uc1", "32fc1")


class FrameError(InputError):
    """One frame cannot be decoded. Later ones may be fine."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FrameError(f"a frame of {width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
    if min(width, height) < MIN_SIDE:
        raise FrameError(f"a frame of {width}x{height} is under the limit of {MIN_SIDE} pixels a side")


def decode(message: Any) -> np.ndarray:
    """Return (height, width, 3) uint8 RGB, which may be a view of the message's data."""
    if not hasattr(message, "format"):
        return _decode_raw(message)
    # `format` is read only to refuse depth. The data's own header says how to decode it.
    if any(word in message.format.lower() for word in _DEPTH_FORMATS):
        raise FrameError(f"the format {message.format!r} holds depth, not a picture; choose a colour topic")
    try:
        return decode_file(message.data)
    except FrameError as error:
        raise FrameError(f"format {message.format!r}: {error}") from None


def decode_file(data: Any) -> np.ndarray:
    """Decode the bytes of a JPEG, PNG or similar file, once its header shows a size within limits."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as header:
            check_size(*header.size)
    except Image.DecompressionBombError:
        raise FrameError(f"the frame is over the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError):
        raise FrameError("the data is not a JPEG, PNG or other still picture") from None
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise FrameError("the picture is damaged")
    return pixels[..., ::-1]


def _decode_raw(message: Any) -> np.ndarray:
    layout = _LAYOUTS.get(message.encoding.lower())
    if layout is None:
        raise FrameError(
            f"the encoding {message.encoding!r} is not supported; "
            "send RGB, BGR, mono, YUV 4:2:2 or Bayer, or JPEG or PNG as a CompressedImage"
        )
    channels, conversion, channel_bytes = layout
    height, width = message.height, message.width
    check_size(width, height)
    pixel_bytes = channels * channel_bytes
    row_bytes = width * pixel_bytes
    step = message.step or row_bytes
    too_short = len(message.data) < step * (height - 1) + row_bytes
    splits_yuv_pair = channels == 2 and width % 2 == 1  # In YUV 4:2:2, two pixels share their colour.
    if step < row_bytes or too_short or splits_yuv_pair:
        raise FrameError(
            f"{len(message.data)} bytes with step {step} are not a {width}x{height} {message.encoding} frame"
        )
    high_byte = 1 if channel_bytes == 2 and not message.is_bigendian else 0  # Only that byte is read.
    pixels: np.ndarray = np.ndarray(
        (height, width, channels),
        np.uint8,
        buffer=message.data,
        offset=high_byte,
        strides=(step, pixel_bytes, channel_bytes),
    )
    if conversion == cv2.COLOR_BGR2RGB:
        return pixels[..., ::-1]  # `view.resize` swaps the channels after shrinking, which is cheaper.
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
