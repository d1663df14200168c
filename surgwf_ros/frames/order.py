"""Give decoded frames their stamps.

With B-frames, packets come in another order than their pictures are shown in. Most sources stamp a packet
with its picture's time, so the stamps go back and forth. AVI files, bare streams and some ROS drivers count
up from packet to packet, and then the nth picture out of the decoder takes the nth stamp.
"""

import math
from typing import Generic, TypeVar

import av

MAX_REORDER = 32  # No encoder moves a picture by more packets than this.

Tag = TypeVar("Tag")


class PresentationOrder(Generic[Tag]):
    """Call `add` with each packet before it is decoded, and `take` with each frame that comes out."""

    def __init__(self) -> None:
        self._waiting: dict[int, Tag] = {}  # By packet number, oldest first.
        self._count = 0
        self._last_stamp_s = -math.inf
        self._stepped_back_at = -math.inf  # The last packet whose stamp was below the one before.

    def add(self, packet: av.Packet, stamp_s: float, tag: Tag) -> None:
        """Overwrite the packet's own times with its number, by which its frame is known later."""
        self._count += 1
        packet.pts = packet.dts = self._count
        if stamp_s < self._last_stamp_s:
            self._stepped_back_at = self._count
        self._last_stamp_s = stamp_s
        self._waiting[self._count] = tag
        self._waiting.pop(self._count - 4 * MAX_REORDER, None)  # Even a decoder with many threads is done.

    def take(self, frame: av.VideoFrame, reorder_depth: int) -> Tag | None:
        """Return the tag that came with this frame's stamp, or None if no packet is left for it."""
        number = frame.pts or 0
        stamps_follow_pictures = number - self._stepped_back_at < 2 * MAX_REORDER
        if stamps_follow_pictures or not reorder_depth:
            self._forget_before(number - MAX_REORDER)
            return self._waiting.pop(number, None)
        # A frame's dts is that of the packet that pushed it out. Packets too old to be waiting gave no picture.
        if frame.dts is not None:
            self._forget_before(frame.dts - reorder_depth)
        return self._waiting.pop(min(self._waiting, default=0), None)

    def _forget_before(self, number: int) -> None:
        for old in [waiting for waiting in self._waiting if waiting < number]:
            del self._waiting[old]
