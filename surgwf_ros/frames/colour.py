"""Convert between video frames and RGB as players do."""

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from surgwf_ros.frames.decode import FrameError, check_size

# ITU-T H.273's codes, which FFmpeg uses for matrices, primaries and transfer curves alike.
BT709 = 1
_UNSPECIFIED = 2
BT601 = 6

_HD_WIDTH = 1280
_SD_HEIGHT = 576


def usual_standard(width: int, height: int) -> int:
    """Return the colour standard that players assume for a video of this size that names none."""
    return BT709 if width >= _HD_WIDTH or height > _SD_HEIGHT else BT601


class ColourConverter:
    """It keeps FFmpeg's tables between frames, so each thread needs its own."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def to_rgb(self, frame: av.VideoFrame) -> np.ndarray:
        """Return (height, width, 3) uint8 RGB, turned upright."""
        check_size(frame.width, frame.height)
        if frame.colorspace == _UNSPECIFIED and not frame.format.is_rgb:
            frame.colorspace = usual_standard(frame.width, frame.height)
        try:
            rgb = self._reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        except av.FFmpegError as error:
            raise FrameError(f"the frame's colours cannot be converted: {error.strerror}") from None
        quarter_turns = round(frame.rotation / 90) % 4
        return np.ascontiguousarray(np.rot90(rgb, quarter_turns)) if quarter_turns else rgb

    def to_yuv(self, rgb: np.ndarray) -> av.VideoFrame:
        """Return a 4:2:0 frame in the usual standard for its size."""
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        is_hd = usual_standard(frame.width, frame.height) == BT709
        return self._reformatter.reformat(
            frame,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709 if is_hd else Colorspace.ITU601,
            dst_color_range=ColorRange.MPEG,
        )
