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
UNDECODABLE = "the picture cannot be decoded"  # Why a frame is left out, whatever its FrameError says.


class _Layout(NamedTuple):
    channels: int
    conversion: int | None  # OpenCV's code for converting it to RGB.
    bits: int = 8  # More than 8 are the low bits of two bytes.


# These come in several bit depths. OpenCV names a Bayer pattern by its second row.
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
    **{
        f"{name}{bits}": layout._replace(bits=bits)
        for name, layout in _CHANNEL_ORDERS.items()
        for bits in (8, 10, 12, 14, 16)
    },
    "yuv422": _Layout(2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": _Layout(2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": _Layout(2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": _Layout(2, cv2.COLOR_YUV2RGB_YUY2),
    "yuy2": _Layout(2, cv2.COLOR_YUV2RGB_YUY2),
    "yvyu": _Layout(2, cv2.COLOR_YUV2RGB_YVYU),
    "8uc1": _CHANNEL_ORDERS["mono"],
    "8uc3": _CHANNEL_ORDERS["bgr"],
    "8uc4": _CHANNEL_ORDERS["bgra"],
}
_PLANAR = {
    "nv12": cv2.COLOR_YUV2RGB_NV12,
    "nv21": cv2.COLOR_YUV2RGB_NV21,
    "i420": cv2.COLOR_YUV2RGB_I420,
    "yuv420": cv2.COLOR_YUV2RGB_I420,
    "yuv420p": cv2.COLOR_YUV2RGB_I420,
    "yv12": cv2.COLOR_YUV2RGB_YV12,
}
# OpenCV converts the other YUV layouts by this matrix, but has no code for nv24. The last column is added.
_BT601_TO_RGB = np.array(
    [[1.164, 0, 1.596, -222.9], [1.164, -0.391, -0.813, 135.5], [1.164, 2.018, 0, -276.9]]
)
_BYTE = np.dtype(np.uint8)
_SAMPLE_STEP = 7  # Odd, so that a sample has every colour of a Bayer mosaic.
_LIT_AT_10_BITS = 256  # A quarter of that range.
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
    if any(word in message.format.lower() for word in _DEPTH_FORMATS):
        raise FrameError(f"the format {message.format!r} holds depth, not a picture; choose a colour topic")
    try:
        return _decode_compressed(message.data, message.format.lower())
    except FrameError as error:
        raise FrameError(f"format {message.format!r}: {error}") from None


def decode_file(data: Any) -> np.ndarray:
    """Decode the bytes of a JPEG, PNG or similar file."""
    return _decode_compressed(data, "")


def _decode_compressed(data: Any, name: str) -> np.ndarray:
    """Read a format, such as `rgb8; jpeg compressed bgr8`, as compressed_image_transport's subscriber does.

    The first word is the camera's encoding. The last, if there is one, is what the file's channels hold.
    """
    original, _, payload = (part.strip() for part in name.partition(";"))
    pixels = _read_file(data)
    layout = _LAYOUTS.get(original)
    if pixels.dtype == np.uint16:
        pixels = _to_8_bits(pixels, layout.bits if layout and layout.bits > 8 else 16)
    if pixels.ndim == 2:
        is_mosaic = original.startswith("bayer") and "mono" not in payload
        conversion = layout.conversion if layout and is_mosaic else None
        return cv2.cvtColor(pixels, conversion or cv2.COLOR_GRAY2RGB)
    # OpenCV gives back the channels as the publisher handed them over, which is BGR unless it says otherwise.
    return pixels if "compressed rgb" in payload else pixels[..., ::-1]


def _read_file(data: Any) -> np.ndarray:
    """Return grey or BGR pixels, once the file's header shows a size within limits."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as header:
            check_size(*header.size)
    except Image.DecompressionBombError:
        raise FrameError(f"the frame is over the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError):
        raise FrameError("the data is not a JPEG, PNG or other still picture") from None
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise FrameError("the picture is damaged")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise FrameError(f"the picture's values are {pixels.dtype}, and not of 8 or 16 bits")
    return pixels


def _decode_raw(message: Any) -> np.ndarray:
    encoding = message.encoding.lower()
    if encoding not in _LAYOUTS and encoding not in _PLANAR and encoding != "nv24":
        raise FrameError(
            f"the encoding {message.encoding!r} is not supported in an Image; "
            "send RGB, BGR, mono, YUV or Bayer, or JPEG, PNG, H.264 or H.265 as a CompressedImage"
        )
    check_size(message.width, message.height)
    if encoding not in _LAYOUTS:
        return _decode_planar(message, encoding)
    channels, conversion, bits = _LAYOUTS[encoding]
    if channels == 2 and message.width % 2:  # In YUV 4:2:2, two pixels share their colour.
        raise _misfit(message)
    dtype = np.dtype(np.uint8 if bits == 8 else ">u2" if message.is_bigendian else "<u2")
    step = message.step or message.width * channels * dtype.itemsize
    pixels = _plane(message, (message.height, message.width, channels), step, dtype=dtype)
    if bits > 8:
        pixels = _to_8_bits(pixels, bits)
    if conversion == cv2.COLOR_BGR2RGB:
        return pixels[..., ::-1]  # `view.resize` swaps the channels after shrinking, which is cheaper.
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def _decode_planar(message: Any, encoding: str) -> np.ndarray:
    """Convert YUV whose colour follows its brightness, in one plane of pairs or in two planes."""
    height, width = message.height, message.width
    step = message.step or width
    if encoding == "nv24":
        luma = _plane(message, (height, width, 1), step)
        chroma = _plane(message, (height, width, 2), 2 * step, offset=height * step)
        return cv2.transform(np.dstack([luma, chroma]), _BT601_TO_RGB)
    if height % 2 or width % 2:
        raise _misfit(message)
    if step * height == len(message.data) == width * height * 3 // 2:  # Some drivers give the mean step.
        step = width
    luma = _plane(message, (height, width, 1), step)
    if encoding in ("nv12", "nv21"):
        chroma = _plane(message, (height // 2, width, 1), step, offset=height * step)
    else:
        chroma = _plane(message, (height, width // 2, 1), step // 2, offset=height * step)
    return cv2.cvtColor(np.vstack([luma[..., 0], chroma.reshape(-1, width)]), _PLANAR[encoding])


def _plane(
    message: Any, shape: tuple[int, int, int], step: int, *, offset: int = 0, dtype: np.dtype = _BYTE
) -> np.ndarray:
    """Return a view of rows that start `step` bytes apart."""
    rows, columns, channels = shape
    pixel_bytes = channels * dtype.itemsize
    row_bytes = columns * pixel_bytes
    if step < row_bytes or len(message.data) < offset + step * (rows - 1) + row_bytes:
        raise _misfit(message)
    return np.ndarray(shape, dtype, message.data, offset, strides=(step, pixel_bytes, dtype.itemsize))


def _misfit(message: Any) -> FrameError:
    frame = f"{message.width}x{message.height} {message.encoding} frame"
    return FrameError(f"{len(message.data)} bytes with step {message.step} are not a {frame}")


def _to_8_bits(pixels: np.ndarray, bits: int) -> np.ndarray:
    if bits == 16:
        _check_bit_depth(pixels)
    return np.minimum(pixels >> (bits - 8), 255).astype(np.uint8)


def _check_bit_depth(pixels: np.ndarray) -> None:
    """Refuse a scene that fills only the low 10 or 12 bits. To guess its scale would be to guess its colour."""
    sample = pixels[::_SAMPLE_STEP, ::_SAMPLE_STEP]
    darkest, brightest = np.percentile(sample, (5, 95))
    is_scene = brightest >= _LIT_AT_10_BITS and darkest < brightest / 2  # Black is even, whatever its level.
    low_bytes = sample & 0xFF
    was_8_bits = not low_bytes.any() or (low_bytes == sample >> 8).all()
    if is_scene and not was_8_bits and (peak := int(sample.max())) < 2**12:
        bits = 10 if peak < 2**10 else 12
        raise FrameError(
            f"the picture is black as 16-bit data, but looks like {bits}-bit data; scale it to 16 bits, "
            f"or give its bit depth in the encoding, as in bayer_rggb{bits}"
        )
