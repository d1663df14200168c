import cv2
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode
from support import write_bag

from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError

TIMES = [0, 0.1, 0.3, 0.4, 2.0, 2.5]


@pytest.fixture(scope="module")
def frames(camera):
    return [(time_s, camera.render(time_s)) for time_s in TIMES]


def times(path, **options):
    return [time_s for time_s, _ in open_recording(path, **options).pictures(100)]


def test_a_variable_frame_rate_keeps_its_times(tmp_path, frames):
    with VideoWriter(tmp_path / "a.mp4", 10) as video:
        for time_s, rgb in frames:
            video.write(rgb, time_s)
    assert times(tmp_path / "a.mp4") == pytest.approx(TIMES)


@pytest.mark.parametrize(
    "options",
    [
        {"storage": "SQLITE3", "jpeg": True},
        {"storage": "SQLITE3", "compression": (CompressionMode.FILE, CompressionFormat.ZSTD)},
        {"storage": "SQLITE3", "compression": (CompressionMode.MESSAGE, CompressionFormat.ZSTD)},
        {"compression": (CompressionMode.STORAGE, CompressionFormat.ZSTD)},
        {"stamp": lambda t: 0},
        {"stamp": lambda t: t + 9999 * (t > 0.2)},
    ],
)
def test_bags_keep_their_times_whatever_the_storage_or_stamps(tmp_path, frames, options):
    assert times(write_bag(tmp_path / "bag", frames, **options)) == pytest.approx(TIMES)


def test_a_killed_recorders_split_bag_is_read_as_far_as_it_goes(tmp_path, frames, caplog):
    (tmp_path / "bag").mkdir()
    for number, part in ((2, frames[:2]), (10, frames[2:4]), (11, frames[4:])):
        data = next(write_bag(tmp_path / f"part{number}", part).glob("*.mcap")).read_bytes()
        (tmp_path / "bag" / f"bag_{number}.mcap").write_bytes(data[:5000] if number == 11 else data)
    assert times(tmp_path / "bag") == pytest.approx(TIMES[:4])
    assert "metadata.yaml is missing" in caplog.text
    assert "bag_11.mcap is damaged" in caplog.text
    with pytest.raises(InputError, match="mcap recover"):
        times(tmp_path / "bag" / "bag_11.mcap")


def test_several_image_topics_are_listed_and_not_guessed(tmp_path, frames):
    bag = write_bag(tmp_path / "bag", frames, topics=("/left", "/wrist"))
    with pytest.raises(InputError, match="/left, /wrist"):
        times(bag)
    assert len(times(bag, topic="left")) == len(TIMES)


def test_a_folder_is_ordered_by_number_and_survives_a_damaged_picture(tmp_path, frames):
    for number in (100, 25, 0):
        cv2.imwrite(str(tmp_path / f"cam2_{number}.JPG"), frames[0][1])
    (tmp_path / "cam2_50.jpg").write_bytes(b"broken")
    found = [
        (time_s, isinstance(rgb, FrameError)) for time_s, rgb in open_recording(tmp_path, fps=25).pictures(5)
    ]
    assert found == [(0, False), (1, False), (2, True), (4, False)]
    with pytest.raises(InputError, match="give fps"):
        times(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "empty"),
        ("a.mp4", b"junk" * 99, "damaged"),
        ("a.db3", b"junk" * 99, "damaged"),
        ("a.txt", b"notes\n" * 999, "video"),
    ],
)
def test_an_unreadable_file_names_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        times(tmp_path / name)


def test_bags_from_real_ros_tools(shared):
    bags = shared / "data" / "bags"
    assert times(bags / "ros1_codecs" / "compressed.bag", topic="/spot/camera/hand_color/image/compressed")
    assert times(bags / "ros1_codecs" / "raw.bag", topic="/spot/camera/hand_color/image")
    for name, cause in (
        ("ros1_codecs/compressedDepth.bag", "compressedDepth"),
        ("ros2_no_images/mcap/talker", "no image topic"),
    ):
        with pytest.raises(InputError, match=cause):
            times(bags / name)
