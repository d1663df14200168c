"""Files laid out as real tools write them."""

import numpy as np
import pytest

from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.view import find_view


@pytest.fixture
def inputs(shared):
    return shared / "field-inputs"


@pytest.mark.parametrize(
    ("name", "fps", "count", "period_s"),
    [
        ("reordered-frames/case.avi", None, 250, 0.04),
        ("joined-stream-duration/joined.ts", None, 60, 0.1),
        ("joined-stream-duration/fast_bag", None, 30, 0.2),
        ("split-recording/parts", None, 60, 0.1),
        ("non-utf8-video-tag/case.avi", None, 20, 0.1),
        ("frame-names/dotted", 5, 10, 0.2),
        ("frame-names/nanoseconds", 1e9, 10, 0.2),
        ("frame-names/sec_nsec", 1e9, 5, 0.2),
        ("mcap-other-schema/action_feedback.mcap", None, 10, 0.2),
        ("mcap-other-schema/service_event.mcap", None, 10, 0.2),
        ("zstd-no-metadata/file_mode", None, 10, 0.2),
        ("empty-storage-id/bag", None, 10, 0.2),
        ("sim-time-zero/bag", None, 20, 0.2),
        ("jpeg-rgb8-payload/bag", None, 10, 0.2),
        ("compressed-bayer/jpeg_bag", None, 10, 0.2),
        ("compressed-bayer/png_bag", None, 10, 0.2),
        ("nv12/nv12_bag", None, 10, 0.2),
    ],
)
def test_times_length_and_colour(inputs, name, fps, count, period_s):
    recording = open_recording(inputs / name, fps=fps)
    assert recording.duration_s == pytest.approx(count * period_s, abs=1e-3)
    times, pictures = zip(*recording.pictures(100), strict=True)
    assert times == pytest.approx(period_s * np.arange(count), abs=1e-3)
    assert np.mean(pictures, axis=(0, 1, 2)) == pytest.approx((180, 70, 50), abs=3)
    assert recording.problems == []


def test_a_list_of_parts(inputs):
    recording = open_recording(sorted((inputs / "split-recording/parts").iterdir()))
    assert [time_s for time_s, _ in recording.pictures(5)] == pytest.approx(0.2 * np.arange(30))


def test_top_and_bottom_stereo(inputs):
    pictures = [rgb for _, rgb in open_recording(inputs / "top-bottom-stereo/frames", fps=5).pictures(5)]
    for eye, colour in (("top", (180, 70, 50)), ("bottom", (125, 49, 35))):
        views = [find_view(rgb, eye).rgb for rgb in pictures]
        assert np.mean(views, axis=(0, 1, 2)) == pytest.approx(colour, abs=3)


def test_twelve_bits_in_sixteen_are_named(inputs):
    with pytest.raises(InputError, match="12-bit"):
        list(open_recording(inputs / "bayer-12-in-16/bag").pictures(5))


@pytest.mark.parametrize("name", ["compressed_image", "ffmpeg_packet"])
def test_h264_topics_joined_before_a_keyframe(inputs, name):
    recording = open_recording(inputs / "h264-topics" / name)
    times, pictures = zip(*recording.pictures(100), strict=True)
    assert times == pytest.approx(0.7 + 0.1 * np.arange(20), abs=1e-3)
    assert np.mean(pictures, axis=(0, 1, 2)) == pytest.approx((180, 70, 50), abs=3)
    assert recording.problems == []
