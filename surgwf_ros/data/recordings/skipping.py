"""Which of a video's packets need not be decoded. Leaving them out changes no picture that is used."""

from collections.abc import Iterable, Iterator

import av
from av.video.stream import VideoStream

from surgwf_ros.data.recordings.timing import TimedPacket
from surgwf_ros.frames.bitstream import is_h264_idr

_MOST_HELD = 256  # Packets, while it is not known whether a wanted picture depends on them.


class Skipping:
    def __init__(self, stream: VideoStream, first: av.VideoFrame) -> None:
        decoder = stream.codec_context
        self.reorders = bool(decoder.has_b_frames)
        self._intra_only = decoder.codec.intra_only
        self._extradata = decoder.extradata or b""
        # In interlaced video a packet may be half a picture.
        self._codec = "" if first.interlaced_frame else decoder.name

    def may_skip_non_reference(self, timed: TimedPacket) -> bool:
        """Only a packet that is out of order proves that its stamp is its own picture's."""
        if not timed.is_reordered:
            return False
        if self._codec == "hevc":  # Its non-reference frames can be references for a higher temporal layer.
            return self._hevc_has_one_layer()
        return self._codec in ("h264", "mpeg2video")

    def needed(self, marked: Iterable[tuple[TimedPacket, bool]]) -> Iterator[tuple[TimedPacket, bool]]:
        """Drop the packets between a wanted picture and the next one at which decoding starts afresh."""
        held: list[tuple[TimedPacket, bool]] = []
        stamps_are_own = not self.reorders
        for timed, wanted in marked:
            stamps_are_own = stamps_are_own or timed.is_reordered
            if stamps_are_own and self._starts_afresh(timed.packet):
                held.clear()
            held.append((timed, wanted))
            if wanted or len(held) >= _MOST_HELD:
                yield from held
                held.clear()
        yield from held  # These show where the pictures end.

    def _starts_afresh(self, packet: av.Packet) -> bool:
        if self._intra_only:
            return True
        # Containers also flag the keyframes of open GOPs and intra refresh, which lean on earlier pictures.
        return self._codec == "h264" and packet.is_keyframe and is_h264_idr(bytes(packet), self._extradata)

    def _hevc_has_one_layer(self) -> bool:
        """Read numTemporalLayers from an MP4 or Matroska file's `hvcC` record (ISO 14496-15)."""
        record = self._extradata
        return len(record) > 21 and record[0] == 1 and (record[21] >> 3) & 0b111 == 1
