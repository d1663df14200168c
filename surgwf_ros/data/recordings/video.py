"""Read and write video files."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import ColorRange
from av.video.stream import VideoStream

from surgwf_ros.data.recordings.base import TIME_DECIMALS, Due, Frame, Recording
from surgwf_ros.data.recordings.skipping import Skipping
from surgwf_ros.data.recordings.timing import PacketTimeline, Schedule, TimedPacket
from surgwf_ros.errors import InputError
from surgwf_ros.frames.colour import ColourConverter, usual_standard
from surgwf_ros.frames.decode import FrameError, check_size
from surgwf_ros.frames.order import MAX_REORDER, PresentationOrder
from surgwf_ros.frames.view import resize

_MILLISECOND = Fraction(1, 1000)
# A stated duration is approximate, so it counts as wrong only beyond both of these.
_END_SLACK_S = 2.0
_END_SLACK_FRAMES = 3
_DAMAGED = "parts of the video are damaged, so pictures are missing, or smeared until the next keyframe"
_NEARLY_LOSSLESS_CRF = 19  # To the eye. A higher number compresses more.


class Video(Recording):
    """Frames are timed by their own stamps, so a variable frame rate is right."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        super().__init__(path, 0.0)
        self._fps = fps  # For a bare stream that states no rate.
        with self._open() as (container, stream):
            try:
                check_size(stream.codec_context.width, stream.codec_context.height)
            except FrameError as error:
                raise InputError(f"{path}: {error}") from None
            timeline = PacketTimeline(container, stream, self.report, self._fps)
            self._slack_s = max(_END_SLACK_S, _END_SLACK_FRAMES * timeline.period_s)
            self.rough_duration_s = _stated_duration_s(container, stream)
            # A broadcast stream states no duration. FFmpeg guesses one from its first and last stamps.
            self._stated_s = 0.0 if timeline.may_be_spliced else self.rough_duration_s
            everything = ((timed, True) for timed in timeline.packets())
            first = next(self._decode(stream, everything), None)
            if first is None:
                raise InputError(f"{path}: it holds no frames that can be decoded")
            self._first_s, frame = first
            self._skipping = Skipping(stream, frame)

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            # A playlist could otherwise make FFmpeg contact a host.
            container = av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is not a readable video; it may be damaged or cut short ({error.strerror})"
            ) from None
        with container:
            streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
            is_text = container.format.name == "tty"  # FFmpeg would play a text file as a video.
            if not streams or streams[0].codec_context is None or is_text:
                raise InputError(f"{self.path} holds no video")
            yield container, streams[0]

    def _measure_duration_s(self) -> float:
        """Find the last packet, and decode nothing. A file that is cut short keeps the length that it states."""
        end_s = self._find_end_s(from_s=self._stated_s)
        if end_s == -math.inf:
            end_s = self._find_end_s(from_s=0)
        measured_s = round(end_s - self._first_s, TIME_DECIMALS)
        return self._stated_s if measured_s < self._stated_s - self._slack_s else measured_s

    def _find_end_s(self, from_s: float) -> float:
        with self._open() as (container, stream):
            if from_s:
                with suppress(av.FFmpegError):  # With no index to seek by, all packets are read.
                    container.seek(round((self._first_s + from_s) * av.time_base))
            timeline = PacketTimeline(container, stream, self.report, self._fps)
            for _ in timeline.packets():
                pass
        return timeline.end_s

    def frames(self) -> Iterator[Frame]:
        return self.due_frames(lambda _: True)

    def due_frames(self, due: Due) -> Iterator[Frame]:
        converter = ColourConverter()
        schedule = Schedule(
            lambda stamp_s: stamp_s >= self._first_s and due(self._time_s(stamp_s)),
            lookahead=MAX_REORDER if self._skipping.reorders else 0,
        )
        last_s = self._first_s
        with self._open() as (container, stream):
            stream.codec_context.thread_type = "AUTO"
            timeline = PacketTimeline(container, stream, self.report, self._fps)
            marked = self._skipping.needed(schedule.mark(timeline.packets()))
            for last_s, frame in self._decode(stream, marked):
                if schedule.claims(last_s):
                    yield Frame(self._time_s(last_s), partial(converter.to_rgb, frame))
        end_s = self._time_s(last_s) + timeline.period_s
        if self._stated_s and abs(end_s - self._stated_s) > self._slack_s:
            self.report(
                f"the pictures end at {end_s:.1f} s, but the file says it lasts {self._stated_s:.1f} s"
            )

    def _time_s(self, stamp_s: float) -> float:
        return round(stamp_s - self._first_s, TIME_DECIMALS)

    def _decode(
        self, stream: VideoStream, marked: Iterable[tuple[TimedPacket, bool]]
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield frames with their stamps. Those that are not wanted may be left out."""
        decoder = stream.codec_context
        order = PresentationOrder[float]()

        def decoded(packet: av.Packet | None) -> Iterator[tuple[float, av.VideoFrame]]:
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                self.report(_DAMAGED)
                return
            for frame in frames:
                if frame.is_corrupt:
                    self.report(_DAMAGED)
                if (stamp_s := order.take(frame, decoder.reorder_depth)) is not None:
                    yield stamp_s, frame

        for timed, wanted in marked:
            skipped = not wanted and self._skipping.may_skip_non_reference(timed)
            decoder.skip_frame = "NONREF" if skipped else "DEFAULT"
            order.add(timed.packet, timed.stamp_s, timed.stamp_s)
            yield from decoded(timed.packet)
        yield from decoded(None)


def _stated_duration_s(container: InputContainer, stream: VideoStream) -> float:
    if container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg shortens a cut file's own duration to fit.
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    duration = container.duration or 0
    if "matroska" in container.format.name:  # It states when it ends, wherever it starts.
        duration -= container.start_time or 0
    return max(0, duration) / av.time_base


class VideoWriter:
    """Write H.264. The first picture sets the size."""

    def __init__(self, path: Path, fps: float, *, crf: int = _NEARLY_LOSSLESS_CRF) -> None:
        self.container = av.open(str(path), "w")
        rate = Fraction(fps).limit_denominator(1000)
        self._stream = self.container.add_stream(
            "libx264", rate, options={"crf": str(crf), "preset": "veryfast"}
        )
        self._stream.codec_context.time_base = _MILLISECOND
        self._converter = ColourConverter()
        self._last_ms = -1

    def write(self, rgb: np.ndarray, time_s: float) -> None:
        stream = self._stream
        if self._last_ms < 0:
            self._describe(*rgb.shape[:2])
        frame = self._converter.to_yuv(resize(rgb, stream.codec_context.width, stream.codec_context.height))
        self._last_ms = max(self._last_ms + 1, round(time_s * 1000))  # Stamps must rise.
        frame.pts = self._last_ms
        frame.time_base = _MILLISECOND
        self.container.mux(stream.encode(frame))

    def _describe(self, height: int, width: int) -> None:
        encoder = self._stream.codec_context
        encoder.height = height - height % 2  # 4:2:0 chroma needs even sides.
        encoder.width = width - width % 2
        encoder.colorspace = usual_standard(encoder.width, encoder.height)
        encoder.color_range = ColorRange.MPEG

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._last_ms >= 0:
            self.container.mux(self._stream.encode())
        self.container.close()
