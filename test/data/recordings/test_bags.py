import tempfile

import cv2
import pytest
import zstandard
from rosbags.rosbag2 import CompressionFormat, CompressionMode
from streams import EPOCH_NS, number_of, numbered, numbered_packets, packet_message, write_mcap
from support import write_bag

from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.serialized import COMPRESSED_VIDEO

STEP_NS = 200_000_000
TEN = [(n / 5, n) for n in range(10)]


def jpeg(number, stamp_ns):
    return packet_message(cv2.imencode(".jpg", numbered(number))[1], stamp_ns, "jpeg")


def jpegs(numbers, start_ns=EPOCH_NS):
    return [(start_ns + n * STEP_NS, jpeg(n, start_ns + n * STEP_NS)) for n in numbers]


def read(path, rate_hz=100):
    pictures = open_recording(path).pictures(rate_hz)
    return [(round(t, 3), None if isinstance(rgb, FrameError) else number_of(rgb)) for t, rgb in pictures]


@pytest.mark.parametrize("encoding", ["ros2msg", "ros2idl", "protobuf", "unknown"])
def test_other_topics_are_never_parsed(tmp_path, caplog, encoding):
    assert read(write_mcap(tmp_path / "a.mcap", jpegs(range(10)), others=[(EPOCH_NS, encoding)])) == TEN
    assert not caplog.text


@pytest.mark.parametrize(
    ("other_ns", "start_ns", "first_s"),
    [(0, EPOCH_NS, 0), (0, 500 * 10**9, 0), (7 * 10**9, EPOCH_NS, 0), (EPOCH_NS - 3 * 10**9, EPOCH_NS, 3)],
)
def test_time_counts_from_the_bags_start_unless_that_had_another_clock(tmp_path, other_ns, start_ns, first_s):
    path = write_mcap(tmp_path / "a.mcap", jpegs(range(10), start_ns), others=[(other_ns, "ros2msg")])
    assert read(path)[0] == (first_s, 0)
    assert open_recording(path).duration_s == pytest.approx(first_s + 2)


@pytest.mark.parametrize("start_ns", [EPOCH_NS, 500 * 10**9])
def test_frames_recorded_before_the_first_clock_message(tmp_path, start_ns):
    messages = [(at_ns * (n > 2), message) for n, (at_ns, message) in enumerate(jpegs(range(10), start_ns))]
    path = write_mcap(tmp_path / "a.mcap", messages)
    assert read(path) == TEN
    assert open_recording(path).duration_s == pytest.approx(2)


def test_a_list_of_bags_keeps_real_gaps_and_goes_on_past_a_clock_that_starts_again(tmp_path):
    first = write_mcap(tmp_path / "a.mcap", jpegs(range(5)))
    later = write_mcap(tmp_path / "b.mcap", jpegs(range(5, 10), EPOCH_NS + 60 * 10**9))
    restarted = write_mcap(tmp_path / "c.mcap", jpegs(range(5, 10), 10**9))
    assert read([first, later])[5] == (61, 5)
    assert read([first, restarted]) == TEN
    assert open_recording([first, restarted]).duration_s == pytest.approx(2)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_mcap_is_read_as_far_as_it_goes_and_never_unpacked(tmp_path, monkeypatch, caplog, compressed):
    data = write_mcap(tmp_path / "whole.mcap", jpegs(range(100)), chunk_size=1).read_bytes()
    data = zstandard.compress(data) if compressed else data
    path = tmp_path / ("a.mcap.zstd" if compressed else "a.mcap")
    path.write_bytes(data[: len(data) * 3 // 4])
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nowhere"))
    found = read(path)
    assert 20 < len(found) < 100
    assert found == [(n / 5, n) for n in range(len(found))]
    assert "mcap recover" in caplog.text


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("mode", [CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_compressed_bag_needs_no_metadata(tmp_path, monkeypatch, storage, mode):
    frames = [(time_s, numbered(n)) for time_s, n in TEN]
    bag = write_bag(tmp_path / "bag", frames, storage=storage, compression=(mode, CompressionFormat.ZSTD))
    (bag / "metadata.yaml").unlink()
    bag = bag.rename(tmp_path / "case #1 at 50%?")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert read(bag) == TEN
    assert list(tmp_path.iterdir()) == [bag]


def test_a_file_that_the_metadata_lists_is_missed(tmp_path, caplog):
    write_mcap(tmp_path / "a_0.mcap", jpegs(range(10)))
    (tmp_path / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [a_0.mcap, a_1.mcap]}"
    )
    assert read(tmp_path) == TEN
    assert "a_1.mcap is listed" in caplog.text


def packets(stream, name, lost=()):
    sent = []
    for index, (number, data) in enumerate(numbered_packets(*stream)):
        message = packet_message(data, EPOCH_NS + number * 40_000_000, name, COMPRESSED_VIDEO)
        if index not in lost:
            sent.append((EPOCH_NS + index * 40_000_000, message))
    return sent


@pytest.mark.parametrize(("stream", "name"), [(("libx264", 3, 20), "h264"), (("libx265", 3, 20), "h265")])
def test_video_with_b_frames_across_a_split(tmp_path, stream, name):
    sent = packets(stream, name)
    write_mcap(tmp_path / "a_0.mcap", sent[:33])
    write_mcap(tmp_path / "a_1.mcap", sent[33:])
    assert read(tmp_path, 5) == [(n / 25, n) for n in range(0, 80, 5)]
    assert open_recording(tmp_path).duration_s == pytest.approx(3.2, abs=0.15)


def test_video_after_a_loss_has_no_pictures_until_a_keyframe(tmp_path, caplog):
    found = read(write_mcap(tmp_path / "a.mcap", packets(("libx264", 0, 10), "h264", {24})), 5)
    assert found == [(n / 25, None if n == 25 else n) for n in range(0, 80, 5)]
    assert "lost" in caplog.text


def test_video_with_no_keyframe_is_refused(tmp_path):
    with pytest.raises(InputError, match="keyframe"):
        read(write_mcap(tmp_path / "a.mcap", packets(("libx264", 0, 10), "h264")[1:10]))
