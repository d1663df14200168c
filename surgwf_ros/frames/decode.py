"""Turn sensor_msgs images into RGB arrays.

cv_bridge is not used: its distribution build fails under NumPy 2, and its PyPI port shears padded
rows and lacks YUV. The messages may be rclpy's or rosbags'; only their fields are read.
"""

import io
import warnings
from typing import Any

import cv2
import numpy as np
from PIL import Image

from surgwf_ros.errors import InputError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
MAX_PIXELS = 64_000_000  # Side-by-side 4K is 17 million.
MIN_SIDE = 16

# Encoding: channels, bytes a channel, conversion to RGB. OpenCV names a Bayer pattern by its second row.
_LAYOUTS: dict[str, tuple[int, int, int | None]] = {
    **{
        f"{name}{8 * size}": (channels, size, conversion)
        for size in (1, 2)
        for name, channels, conversion in (
            ("rgb", 3, None),
            ("bgr", 3, cv2.COLOR_BGR2RGB),
            ("rgba", 4, cv2.COLOR_RGBA2RGB),
            ("bgra", 4, cv2.COLOR_BGRA2RGB),
            ("mono", 1, cv2.COLOR_GRAY2RGB),
            ("bayer_rggb", 1, cv2.COLOR_BayerBG2RGB),
            ("bayer_bggr", 1, cv2.COLOR_BayerRG2RGB),
            ("bayer_gbrg", 1, cv2.COLOR_BayerGR2RGB),
            ("bayer_grbg", 1, cv2.COLOR_BayerGB2RGB),
        )
    },
    **dict.fromkeys(("yuv422", "uyvy"), (2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    "8uc1": (1, 1, cv2.COLOR_GRAY2RGB),
    "8uc3": (3, 1, cv2.COLOR_BGR2RGB),
    "8uc4": (4, 1, cv2.COLOR_BGRA2RGB),
}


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
    # The first word is the encoding before compression. The payload describes itself.
    if any(word in message.format.lower() for word in ("compresseddepth", "16uc1", "32fc1")):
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
    channels, size, conversion = layout
    height, width = message.height, message.width
    check_size(width, height)
    row = width * channels * size
    step = message.step or row
    if step < row or len(message.data) < step * (height - 1) + row or (channels == 2 and width % 2):
        raise FrameError(
            f"{len(message.data)} bytes with step {step} are not a {width}x{height} {message.encoding} frame"
        )
    high_byte = int(size == 2 and not message.is_bigendian)
    pixels: np.ndarray = np.ndarray(
        (height, width, channels), np.uint8, message.data, high_byte, (step, channels * size, size)
    )
    if conversion == cv2.COLOR_BGR2RGB:
        return pixels[..., ::-1]  # `view.resize` swaps the channels after shrinking, for less.
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
