"""Decode a topic's H.264 or H.265 packets, and let out no picture that a lost packet has spoiled."""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Generic, cast

import av

from surgwf_ros.frames.bitstream import START_CODE, Contents, H264Inspector, HevcInspector
from surgwf_ros.frames.decode import MAX_PIXELS
from surgwf_ros.frames.order import PresentationOrder, Tag

_JOINED = "waiting for the video's first keyframe, with its parameter sets"
_LOST = "video packets were lost or damaged; waiting for a keyframe"
_NOT_ANNEX_B = "the video's packets have no start codes; publish them in Annex B form"
_MAX_PREFIX_BYTES = 65536  # Of parameter sets that come in messages of their own.
_GAP_PERIODS = 1.75  # A longer step between stamps is a missing frame, and not jitter.
_LONG_GAP_PERIODS = 10  # H.264's count of frames could wrap unseen in a gap not much longer than this.


class _GapWatch:
    """Notice, by the stamps, the losses after which the frames' own numbers may seem to follow on.

    Those are long losses and lost keyframes. Other gaps are left to the numbers, because a camera that skips
    a frame before encoding spoils nothing.
    """

    def __init__(self) -> None:
        self._steps_s: deque[float] = deque(maxlen=16)
        self._keyframes_s: deque[float] = deque(maxlen=2)
        self._latest_s = -math.inf

    def suspects_loss(self, stamp_s: float, *, is_keyframe: bool) -> bool:
        step_s = stamp_s - self._latest_s
        if is_keyframe:
            self._keyframes_s.append(stamp_s)
        elif step_s <= 0:  # A B-frame, or stamps that say nothing.
            return False
        suspect = not is_keyframe and self._could_hide_loss(stamp_s, step_s)
        if 0 < step_s < math.inf:
            self._steps_s.append(step_s)
        self._latest_s = stamp_s
        return suspect

    def _could_hide_loss(self, stamp_s: float, step_s: float) -> bool:
        if not self._steps_s:
            return False
        period_s = sorted(self._steps_s)[(len(self._steps_s) - 1) * 3 // 4]
        if step_s < _GAP_PERIODS * period_s:
            return False
        if len(self._keyframes_s) < 2:  # There is no telling when the next is due.
            return True
        keyframe_due_s = 2 * self._keyframes_s[1] - self._keyframes_s[0]
        return step_s > _LONG_GAP_PERIODS * period_s or self._latest_s < keyframe_due_s < stamp_s


class PacketDecoder(Generic[Tag]):
    """One stream, in FFmpeg's `h264` or `hevc`. While it can give no picture, `problem` says why."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self.problem = _JOINED
        self._decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        if codec == "hevc":  # The other marks a damaged frame as corrupt, and would raise on sound open GOPs.
            self._decoder.options["err_detect"] = "explode"
        self._decoder.thread_count = 1  # More threads would each hold back a frame, and hide errors.
        self._inspector = H264Inspector() if codec == "h264" else HevcInspector()
        self._gaps = _GapWatch()
        self._order = PresentationOrder[Tag]()
        self._prefix = b""

    def feed(self, data: bytes, stamp_s: float, tag: Tag) -> Iterator[tuple[Tag, av.VideoFrame]]:
        """Yield the frames that are now complete, each after the tag of the packet whose stamp it has."""
        if not data.startswith((START_CODE, b"\x00" + START_CODE)):
            yield from self.interrupt()
            self.problem = _NOT_ANNEX_B
            return
        contents = self._inspector.inspect(data)
        if not contents.has_picture:
            self._prefix = (self._prefix + data)[-_MAX_PREFIX_BYTES:]
            return
        suspect = self._gaps.suspects_loss(stamp_s, is_keyframe=contents.is_keyframe)
        if suspect or contents.follows_loss:
            yield from self.interrupt()
        packet = av.Packet(self._prefix + data)
        self._prefix = b""
        self._order.add(packet, stamp_s, tag)
        yield from self._decode(packet, contents)

    def interrupt(self) -> Iterator[tuple[Tag, av.VideoFrame]]:
        """Yield the frames that are still held, and then take nothing for granted until a keyframe."""
        with suppress(av.FFmpegError):
            if not self.problem:
                yield from self._tagged(self._decoder.decode(None))
        self._reset()

    def _reset(self) -> None:
        # After this, FFmpeg itself withholds pictures until a keyframe or a finished intra refresh.
        self._decoder.flush_buffers()
        self._order = PresentationOrder[Tag]()
        self.problem = self.problem or _LOST

    def _decode(self, packet: av.Packet, contents: Contents) -> Iterator[tuple[Tag, av.VideoFrame]]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self._reset()
            return
        if any(frame.is_corrupt for frame in frames):
            self._reset()
            return
        if frames or contents.is_keyframe:
            self.problem = ""
        yield from self._tagged(frames)

    def _tagged(self, frames: list[av.VideoFrame]) -> Iterator[tuple[Tag, av.VideoFrame]]:
        for frame in frames:
            tag = self._order.take(frame, self._decoder.reorder_depth)
            if tag is not None and not frame.is_corrupt:
                yield tag, frame
