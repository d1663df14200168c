"""Turn one topic's messages, whether still pictures or video packets, into pictures."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from surgwf_ros.frames.decode import FrameError, decode
from surgwf_ros.frames.serialized import COMPRESSED_VIDEO, FFMPEG_PACKET, Header, header_of, stamp_seconds

if TYPE_CHECKING:
    from av import VideoFrame

# As in `h264`, `libx265`, `hevc_nvenc` and `h264;yuv420p;bgr8;bgr8`.
_CODECS = {"h264": re.compile(r"[hx]\.?264|avc"), "hevc": re.compile(r"[hx]\.?265|hevc")}
_REORDER_S = 1.0  # A stamp that is behind by less than this belongs to a B-frame, and not to a new clock.


class Picture(NamedTuple):
    header: Header
    load: Callable[[], np.ndarray]  # Converts to RGB, or raises FrameError.
    recorded_ns: int = 0
    awaits_keyframe: bool = False  # It stands for a packet that could not be decoded.


def still_picture(message: Any, recorded_ns: int = 0) -> Picture:
    return Picture(header_of(message), partial(decode, message), recorded_ns)


def is_packet(message: Any) -> bool:
    """Say whether a message is part of a video stream, and so needs those before it."""
    if message.__msgtype__ in (FFMPEG_PACKET, COMPRESSED_VIDEO):
        return True
    return hasattr(message, "format") and _codec(message.format) is not None


def _codec(name: str) -> str | None:
    if "bayer" in name.lower():  # A mosaic that was encoded as if it were grey.
        return None
    return next((codec for codec, pattern in _CODECS.items() if pattern.search(name.lower())), None)


def _refuse(reason: str) -> NoReturn:
    raise FrameError(reason)


class PictureStream:
    """Every packet is decoded, but a picture is converted to RGB only if its `load` is called."""

    def __init__(self) -> None:
        self._video: _Video | None = None

    def feed(self, message: Any, recorded_ns: int = 0) -> Iterator[Picture]:
        if not is_packet(message):
            yield still_picture(message, recorded_ns)
            return
        name = message.format if hasattr(message, "format") else message.encoding
        codec = _codec(name)
        if codec is None:
            reason = f"the video format {name!r} is not supported; send colour H.264 or H.265"
            yield Picture(header_of(message), partial(_refuse, reason), recorded_ns)
            return
        if self._video is None or self._video.decoder.codec != codec:
            yield from self.finish()
            self._video = _Video(codec)
        yield from self._video.feed(message, recorded_ns)

    def finish(self) -> Iterator[Picture]:
        """Yield the pictures that the decoder still holds. Call it at the end, and after dropping packets."""
        if self._video:
            yield from self._video.finish()


class _Video:
    def __init__(self, codec: str) -> None:
        # They import PyAV, which is slow.
        from surgwf_ros.frames.colour import ColourConverter
        from surgwf_ros.frames.packets import PacketDecoder

        self.decoder = PacketDecoder[tuple[Header, int]](codec)
        self._converter = ColourConverter()
        self._latest_s = -math.inf

    def feed(self, message: Any, recorded_ns: int) -> Iterator[Picture]:
        header = header_of(message)
        stamp_s = stamp_seconds(header.stamp)
        yield from self._pictures(self.decoder.feed(bytes(message.data), stamp_s, (header, recorded_ns)))
        if self.decoder.problem and self._is_next(header):
            yield Picture(header, partial(_refuse, self.decoder.problem), recorded_ns, awaits_keyframe=True)

    def finish(self) -> Iterator[Picture]:
        return self._pictures(self.decoder.interrupt())

    def _pictures(self, frames: Iterable[tuple[tuple[Header, int], "VideoFrame"]]) -> Iterator[Picture]:
        for (header, recorded_ns), frame in frames:
            if self._is_next(header):
                yield Picture(header, partial(self._converter.to_rgb, frame), recorded_ns)

    def _is_next(self, header: Header) -> bool:
        """Keep time from stepping back where undecodable packets, in their own order, meet pictures."""
        stamp_s = stamp_seconds(header.stamp)
        if 0 < self._latest_s - stamp_s < _REORDER_S:
            return False
        self._latest_s = stamp_s
        return True
