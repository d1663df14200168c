"""Read and write video files."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from surgwf_ros.data.recordings.base import Frame, Recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError, check_size
from surgwf_ros.frames.view import resize

_MILLISECOND = Fraction(1, 1000)
_DEFAULT_FPS = 25  # FFmpeg's own, for a stream that states no rate.
# A stated duration is approximate, so pictures count as missing only beyond both of these.
_END_SLACK_S = 2.0
_END_SLACK_FRAMES = 3
_X264_OPTIONS = {"crf": "19", "preset": "veryfast"}  # Nearly lossless to the eye, and quick to write.


class Video(Recording):
    """Frames are timed by their own stamps, so a variable frame rate is right."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, 0.0)
        with self._open() as container:
            stream = container.streams.video[0]
            if stream.duration and stream.time_base:
                self.duration_s = float(stream.duration * stream.time_base)
            else:
                self.duration_s = (container.duration or 0) / av.time_base
            try:
                check_size(stream.width, stream.height)
            except FrameError as error:
                raise InputError(f"{path}: {error}") from None

    def _open(self) -> InputContainer:
        try:
            # A playlist could otherwise make FFmpeg contact a host.
            container = av.open(str(self.path.absolute()), options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is not a readable video; it may be damaged or cut short ({error.strerror})"
            ) from None
        streams = container.streams.video
        is_text = container.format.name == "tty"  # FFmpeg would play a text file as a video.
        if not streams or streams[0].codec_context is None or is_text:
            container.close()
            raise InputError(f"{self.path} holds no video")
        return container

    def frames(self) -> Iterator[Frame]:
        converter = VideoReformatter()
        first_s = None
        time_s = 0.0
        with self._open() as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            period_s = 1 / float(stream.guessed_rate or _DEFAULT_FPS)
            for number, frame in enumerate(self._decode(container)):
                stamp_s = number * period_s if frame.time is None else frame.time
                if first_s is None:
                    first_s = stamp_s
                if stamp_s - first_s < time_s:  # Joined files can start their stamps again.
                    first_s = stamp_s - time_s - period_s
                time_s = stamp_s - first_s
                yield Frame(time_s, partial(_to_rgb, converter, frame))
        slack_s = max(_END_SLACK_S, _END_SLACK_FRAMES * period_s)
        if first_s is not None and time_s + slack_s < self.duration_s:
            self.report(f"the pictures end at {time_s:.1f} s of {self.duration_s:.1f} s")

    def _decode(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        try:
            for packet in container.demux(container.streams.video[0]):
                try:
                    yield from packet.decode()
                except av.InvalidDataError:
                    self.report("damaged packets were skipped")
        except av.FFmpegError as error:
            self.report(f"reading stopped early: {error.strerror}")


def _to_rgb(converter: VideoReformatter, frame: av.VideoFrame) -> np.ndarray:
    return converter.reformat(frame, format="rgb24").to_ndarray()


class VideoWriter:
    """Write H.264. The first picture sets the size."""

    def __init__(self, path: Path, fps: float) -> None:
        self.container = av.open(str(path), "w")
        rate = Fraction(fps).limit_denominator(1000)
        self._stream = self.container.add_stream("libx264", rate, options=dict(_X264_OPTIONS))
        self._stream.codec_context.time_base = _MILLISECOND
        self._last_ms = -1

    def write(self, rgb: np.ndarray, time_s: float) -> None:
        stream = self._stream
        if self._last_ms < 0:
            height, width = rgb.shape[:2]
            stream.height = height - height % 2  # 4:2:0 chroma needs even sides.
            stream.width = width - width % 2
        frame = av.VideoFrame.from_ndarray(resize(rgb, stream.width, stream.height), format="rgb24")
        self._last_ms = max(self._last_ms + 1, round(time_s * 1000))  # Stamps must rise.
        frame.pts = self._last_ms
        frame.time_base = _MILLISECOND
        self.container.mux(stream.encode(frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._last_ms >= 0:
            self.container.mux(self._stream.encode())
        self.container.close()
