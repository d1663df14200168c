"""Put a video file's packets on one timeline, and choose the frames to use before any is decoded."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import av
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream

from surgwf_ros.errors import InputError

_DEFAULT_FPS = 25  # FFmpeg's own. With timestamps, the rate only says how long the last frame lasts.
_DECODE_TIMES_ONLY = ("avi", "asf")  # FFmpeg makes up these containers' presentation times.
_JUMP_S = 10.0  # As in FFmpeg, a longer step in a broadcast stream's clock is a splice and not a pause.


class TimedPacket(NamedTuple):
    packet: av.Packet
    stamp_s: float
    is_reordered: bool  # Its picture is shown before that of an earlier packet.


def _has_flag(container: InputContainer, flag: Flags) -> bool:
    return bool(container.format.flags & cast(int, flag.value))


class PacketTimeline:
    """One reading of a file. Where its stamps start again, as in files joined with `cat`, time goes on."""

    def __init__(
        self, container: InputContainer, stream: VideoStream, report: Callable[[str], None], fps: float | None
    ) -> None:
        self._container = container
        self._stream = stream
        self._report = report
        self._is_bare = _has_flag(container, Flags.no_timestamps)
        self.may_be_spliced = self._is_bare or _has_flag(container, Flags.ts_discont)
        if self._is_bare:
            rate = stream.codec_context.framerate or fps
        elif container.format.name == "mpeg":  # It stamps so few packets that a guess from them can be wrong.
            rate = stream.codec_context.framerate or stream.guessed_rate
        else:
            rate = stream.guessed_rate
        if self._is_bare and not rate:
            raise InputError(f"{container.name} has neither timestamps nor a frame rate; give fps")
        self.period_s = 1 / float(rate or _DEFAULT_FPS)
        self.end_s = -math.inf  # When the last picture so far ends.

    def packets(self) -> Iterator[TimedPacket]:
        latest_s = -math.inf
        offset_s = 0.0
        for packet, own_s in self._stamped():
            if latest_s > -math.inf and self._is_splice(packet, own_s + offset_s - latest_s):
                offset_s = latest_s + self.period_s - own_s
            stamp_s = own_s + offset_s
            if not packet.is_discard:  # An edit list hides it.
                self.end_s = max(self.end_s, stamp_s + self.period_s)
            yield TimedPacket(packet, stamp_s, is_reordered=stamp_s < latest_s)
            latest_s = max(latest_s, stamp_s)

    def _is_splice(self, packet: av.Packet, step_s: float) -> bool:
        if self.may_be_spliced and step_s > _JUMP_S:
            self._report(f"a jump of {step_s:.0f} s in the timestamps was closed up, as FFmpeg does")
            return True
        # A B-frame steps back a little, but a keyframe never does.
        return step_s < 0 and (packet.is_keyframe or (self.may_be_spliced and step_s < -_JUMP_S))

    def _stamped(self) -> Iterator[tuple[av.Packet, float]]:
        """Yield presentation times or, once a packet has none, decode times moved to start where those did."""
        has_pts = not self._is_bare and self._container.format.name not in _DECODE_TIMES_ONLY
        time_base = float(self._stream.time_base or 0)
        decode_s = -self.period_s
        delay_s = None
        try:
            for packet in self._container.demux(self._stream):
                if not packet.size:
                    continue
                has_dts = packet.dts is not None and not self._is_bare
                decode_s = (packet.dts or 0) * time_base if has_dts else decode_s + self.period_s
                has_pts = has_pts and packet.pts is not None
                stamp_s = (packet.pts or 0) * time_base if has_pts else decode_s + (delay_s or 0)
                if delay_s is None:
                    delay_s = stamp_s - decode_s
                yield packet, stamp_s
        except av.FFmpegError as error:
            self._report(f"reading stopped early: {error.strerror}")


class Schedule:
    """Ask `due` about each frame in the order shown, by reading `lookahead` packets ahead of the decoder."""

    def __init__(self, due: Callable[[float], bool], lookahead: int) -> None:
        self._due = due
        self._lookahead = lookahead
        self._unasked: list[float] = []  # A heap of stamps.
        self._asked_s = -math.inf
        self._wanted: deque[float] = deque()

    def mark(self, packets: Iterator[TimedPacket]) -> Iterator[tuple[TimedPacket, bool]]:
        """Yield each packet, and whether its own picture is wanted."""
        ahead: deque[TimedPacket] = deque()
        for timed in packets:
            ahead.append(timed)
            heapq.heappush(self._unasked, timed.stamp_s)
            if len(ahead) > self._lookahead:
                yield self._marked(ahead.popleft())
        yield from map(self._marked, ahead)

    def claims(self, stamp_s: float) -> bool:
        """Say whether to use a decoded frame. It stands in for any wanted before it that gave no picture."""
        claimed = False
        while self._wanted and self._wanted[0] <= stamp_s:
            self._wanted.popleft()
            claimed = True
        return claimed

    def _marked(self, timed: TimedPacket) -> tuple[TimedPacket, bool]:
        while self._unasked and self._unasked[0] <= timed.stamp_s:
            stamp_s = heapq.heappop(self._unasked)
            if stamp_s > self._asked_s:
                self._asked_s = stamp_s
                if self._due(stamp_s):
                    self._wanted.append(stamp_s)
        return timed, timed.stamp_s in self._wanted
