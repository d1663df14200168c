"""One picture in each encoding that cameras send."""

import cv2
import numpy as np

RAW = ["rgb8", "bgr8", "rgba8", "bgra8", "rgb16", "bgr16", "yuv422", "uyvy", "yuv422_yuy2", "yuyv"]
RAW += [f"bayer_{pattern}{bits}" for pattern in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
FORMATS = ["jpeg", "jpg", "", "rgb8; jpeg compressed bgr8", "png", "bgr8; png compressed bgr8"]


def raw_fields(rgb, encoding="rgb8", padding=0):
    """Return the fields of a sensor_msgs/Image."""
    if encoding.startswith("bayer"):
        pixels = np.empty(rgb.shape[:2], np.uint8)
        for position, letter in enumerate(encoding[6:10]):
            y, x = divmod(position, 2)
            pixels[y::2, x::2] = rgb[y::2, x::2, "rgb".index(letter)]
    elif "yu" in encoding or encoding == "uyvy":
        pixels = cv2.cvtColor(
            rgb, cv2.COLOR_RGB2YUV_UYVY if encoding in ("yuv422", "uyvy") else cv2.COLOR_RGB2YUV_YUY2
        )
    elif encoding.startswith("mono"):
        pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    else:
        pixels = rgb[..., ::-1] if encoding.startswith("bgr") else rgb
        pixels = np.dstack([pixels, np.full(rgb.shape[:2], 255, np.uint8)]) if "a" in encoding else pixels
    pixels = pixels.astype("<u2") * 256 if encoding.endswith("16") else pixels
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(rgb), -1), ((0, 0), (0, padding)))
    height, width = rgb.shape[:2]
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": 0,
        "step": rows.shape[1],
        "data": rows.tobytes(),
    }


def compressed_fields(rgb, name="jpeg"):
    """Return the fields of a sensor_msgs/CompressedImage."""
    pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) if "mono8" in name else rgb[..., ::-1]
    return {"format": name, "data": cv2.imencode(".png" if "png" in name else ".jpg", pixels)[1].tobytes()}
