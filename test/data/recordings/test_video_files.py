import av
import numpy as np
import pytest
from streams import number_of, write_video

from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.data.recordings.video import Video, VideoWriter
from surgwf_ros.errors import InputError
from surgwf_ros.frames.order import PresentationOrder

WITH_B_FRAMES = {
    "libx264": "mp4 mov mkv avi ts m2ts flv asf mpg h264",
    "libx265": "mp4 mkv ts hevc",
    "mpeg4": "mp4 avi mkv",
    "mpeg2video": "mpg ts mkv avi mxf vob",
}
WITHOUT = {
    "mjpeg": "avi mov mkv",
    "libvpx": "webm",
    "libvpx-vp9": "webm mp4",
    "ffv1": "mkv",
    "prores": "mov",
    "wmv2": "wmv",
}
CLIPS = [
    (codec, suffix, b_frames)
    for table, choices in ((WITH_B_FRAMES, (0, 3)), (WITHOUT, (0,)))
    for codec, suffixes in table.items()
    for suffix in suffixes.split()
    for b_frames in choices
]


def read(recording, rate_hz=100):
    """Return each frame's number by its time at 25 fps, and the number that its picture shows."""
    return [(round(time_s * 25, 2), number_of(rgb)) for time_s, rgb in recording.pictures(rate_hz)]


def in_step(numbers):
    return [(number, number) for number in numbers]


@pytest.mark.parametrize(("codec", "suffix", "b_frames"), CLIPS)
def test_one_clip_has_the_same_times_in_every_container_and_codec(tmp_path, codec, suffix, b_frames):
    recording = open_recording(write_video(tmp_path / f"a.{suffix}", codec, b_frames))
    assert read(recording) == in_step(range(50))
    assert read(recording, 5) == in_step(range(0, 50, 5))
    assert recording.duration_s == pytest.approx(2)
    assert recording.problems == []


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_dropped_frames_leave_a_gap(tmp_path, suffix):
    numbers = [*range(20), *range(60, 90)]
    assert read(
        open_recording(write_video(tmp_path / f"a.{suffix}", b_frames=0, numbers=numbers))
    ) == in_step(numbers)


@pytest.mark.parametrize(
    ("codec", "suffix"), [("libx264", "mp4"), ("libx264", "ts"), ("libx265", "mkv"), ("mjpeg", "avi")]
)
def test_unused_frames_are_not_decoded_and_the_rest_are_unchanged(tmp_path, monkeypatch, codec, suffix):
    recording = open_recording(write_video(tmp_path / f"a.{suffix}", codec, 0 if codec == "mjpeg" else 3))
    every = [frame.load() for frame in recording.frames()]
    decoded = []
    take = PresentationOrder.take
    monkeypatch.setattr(PresentationOrder, "take", lambda *given: decoded.append(1) or take(*given))
    assert np.array_equal([rgb for _, rgb in recording.pictures(5)], every[::5])
    assert len(decoded) <= 36
    decoded.clear()
    list(recording.pictures(25 / 40))  # Only keyframes are due.
    assert len(decoded) <= 10 or codec == "libx265"


@pytest.mark.parametrize("suffix", ["mp4", "ts", "avi"])
@pytest.mark.parametrize(
    ("b_frames", "extra"), [(0, ""), (3, ""), (5, ":b-adapt=1"), (3, ":open-gop=1"), (0, ":intra-refresh=1")]
)
def test_a_low_rate_changes_no_picture(tmp_path, suffix, b_frames, extra):
    path = write_video(tmp_path / f"a.{suffix}", b_frames=b_frames, numbers=range(150), extra=extra)
    recording = open_recording(path)
    every = [frame.load() for frame in recording.frames()]
    for step in (7, 23, 47):
        times, pictures = zip(*recording.pictures(25 / step), strict=True)
        assert times == pytest.approx(np.arange(0, 150, step) / 25)
        assert np.array_equal(pictures, every[::step])
    assert recording.problems == []


@pytest.mark.parametrize(("codec", "suffix"), [("libx264", "ts"), ("mpeg2video", "mpg"), ("libx264", "h264")])
@pytest.mark.parametrize("starts_s", [(0, 0, 0), (500, 0, 90)])
def test_streams_joined_with_cat_play_on(tmp_path, codec, suffix, starts_s):
    parts = [
        write_video(tmp_path / f"{n}.{suffix}", codec, numbers=range(50 * n, 50 * n + 50), start_s=start_s)
        for n, start_s in enumerate(starts_s)
    ]
    (tmp_path / f"all.{suffix}").write_bytes(b"".join(part.read_bytes() for part in parts))
    recording = open_recording(tmp_path / f"all.{suffix}")
    assert recording.duration_s == pytest.approx(6)
    assert read(recording, 5) == in_step(range(0, 150, 5))
    assert bool(recording.problems) == (starts_s[-1] > 0 and suffix != "h264")


@pytest.mark.parametrize("suffix", ["mkv", "ts", "mp4", "flv"])
def test_time_counts_from_the_first_frame(tmp_path, suffix):
    recording = open_recording(write_video(tmp_path / f"a.{suffix}", start_s=100))
    assert read(recording, 5) == in_step(range(0, 50, 5))
    assert (recording.duration_s, recording.problems) == (pytest.approx(2), [])


def test_a_file_that_is_shorter_or_longer_than_it_says_is_reported(tmp_path):
    whole = write_video(tmp_path / "a.mkv", numbers=range(200)).read_bytes()
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "twice.mkv").write_bytes(whole * 2)
    for name, duration_s in (("cut.mkv", 8), ("twice.mkv", 16)):
        recording = open_recording(tmp_path / name)
        read(recording, 5)
        assert "says it lasts 8.0 s" in recording.problems[-1]
        assert recording.duration_s == pytest.approx(duration_s)


def test_a_cut_or_damaged_avi_is_reported(tmp_path):
    whole = write_video(tmp_path / "a.avi", numbers=range(200)).read_bytes()
    key_at = whole.rindex(b"\x00\x00\x01\x65")
    holed = whole[: key_at + 100] + bytes(300) + whole[key_at + 400 :]
    for data, problem in ((whole[: len(whole) // 2], "says it lasts 8.0 s"), (holed, "damaged")):
        (tmp_path / "a.avi").write_bytes(data)
        recording = open_recording(tmp_path / "a.avi")
        read(recording, 5)
        assert problem in recording.problems[-1]


def test_a_bare_stream_with_no_rate_needs_fps(tmp_path):
    path = write_video(tmp_path / "a.mjpeg", "mjpeg", 0)
    with pytest.raises(InputError, match="give fps"):
        open_recording(path)
    assert open_recording(path, fps=10).duration_s == 5


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_is_honoured(tmp_path, turns):
    path = write_video(tmp_path / "a.mp4", numbers=[5], prepare=lambda s: s.set_display_rotation(90 * turns))
    ((_, rgb),) = open_recording(path).pictures(5)
    assert number_of(np.rot90(rgb, -turns)) == 5


LIVER = (180, 70, 50)
LIVER_YUV = {601: (103, 103, 178), 709: (95, 108, 178), "709 full": (92, 105, 184)}


@pytest.mark.parametrize(
    ("size", "standard", "tags"),
    [
        ((1280, 720), 709, {}),
        ((720, 576), 601, {}),
        ((1280, 720), 601, {"colorspace": 6}),
        ((96, 64), 709, {"colorspace": 1}),
        ((96, 64), "709 full", {"colorspace": 1, "color_range": 2}),
    ],
)
def test_colour_is_read_as_tagged_or_else_by_size(tmp_path, size, standard, tags):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, options={"preset": "ultrafast"})
        stream.codec_context.width, stream.codec_context.height = size
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        frame = av.VideoFrame(*size, "yuv420p")
        for plane, value in zip(frame.planes, LIVER_YUV[standard], strict=True):
            plane.update(bytes([value]) * plane.buffer_size)
        container.mux([*stream.encode(frame), *stream.encode()])
    ((_, rgb),) = Video(tmp_path / "a.mp4").pictures(5)
    assert rgb.mean(axis=(0, 1)) == pytest.approx(LIVER, abs=3)


@pytest.mark.parametrize(("size", "standard", "tag"), [((1280, 720), 709, 1), ((96, 64), 601, 6)])
def test_colour_is_written_as_players_expect(tmp_path, size, standard, tag):
    with VideoWriter(tmp_path / "a.mp4", 5) as video:
        video.write(np.full((size[1], size[0], 3), LIVER, np.uint8), 0)
    with av.open(str(tmp_path / "a.mp4")) as container:
        (frame,) = container.decode(video=0)
    assert frame.colorspace == tag
    assert [bytes(plane)[0] for plane in frame.planes] == pytest.approx(LIVER_YUV[standard], abs=1)


def write_parts(folder, names):
    folder.mkdir()
    return [write_video(folder / name, numbers=range(13 * n, 13 * n + 13)) for n, name in enumerate(names)]


@pytest.mark.parametrize(
    "names",
    [
        ["case7_8.mp4", "case7_9.mp4", "case7_10.mp4"],
        ["00000.MTS", "00001.MTS", "00002.MTS"],
        ["GH010042.mp4", "GH020042.mp4", "GH030042.mp4"],
        ["2024-01-31 23-40-00.mkv", "2024-01-31 23-55-00.mkv", "2024-02-01 00-10-00.mkv"],
    ],
)
def test_one_operations_files_are_one_recording(tmp_path, names):
    parts = write_parts(tmp_path / "parts", names)
    (tmp_path / "parts" / f"._{names[0]}").write_bytes(b"macOS")
    (tmp_path / "parts" / "snapshot_1.jpg").write_bytes(b"")
    for given in (parts, tmp_path / "parts"):
        recording = open_recording(given, fps=25)
        assert read(recording, 5) == in_step(range(0, 39, 5))
        assert (recording.duration_s, recording.problems) == (pytest.approx(39 / 25), [])


@pytest.mark.parametrize(
    "names",
    [
        ["a_1.mp4", "a_2.mp4", "b_1.mp4"],
        ["v1_1.mp4", "v1_2.mp4", "v2_1.mp4"],
        ["case01.mp4", "case02.mp4"],
        ["a.mp4", "a.mkv"],
        ["20240131_101500.mp4", "20240207_090000.mp4"],
    ],
)
def test_a_folder_of_different_operations_is_refused(tmp_path, names):
    write_parts(tmp_path / "parts", names)
    with pytest.raises(InputError, match="parts of one operation"):
        open_recording(tmp_path / "parts")


def test_missing_and_repeated_parts_are_noticed(tmp_path):
    parts = write_parts(tmp_path / "parts", ["a_1.mp4", "a_3.mp4"])
    assert "missing after a_1.mp4" in open_recording(tmp_path / "parts").problems[0]
    with pytest.raises(InputError, match="twice"):
        open_recording([parts[0], parts[0]])
