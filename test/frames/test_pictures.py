"""Video packets: whatever is lost, a picture that comes out is the one that a whole stream gives."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from streams import EPOCH_NS, number_of, numbered_packets, packet_message

from surgwf_ros.frames.bitstream import START_CODE, H264Inspector, HevcInspector
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.pictures import PictureStream
from surgwf_ros.frames.serialized import COMPRESSED_VIDEO, FFMPEG_PACKET, stamp_seconds

PERIOD_NS = 40_000_000
# The encoder, its B-frames, its keyframe interval and its other settings.
STREAMS = [
    ("libx264", 0, 10),
    ("libx264", 0, 17, ":slices=2:cqm=jvt"),
    ("libx264", 0, 40),
    ("libx264", 3, 20),
    ("libx264", 2, 12, ":open-gop=1"),
    ("libx265", 0, 10),
    ("libx265", 3, 20),
]


def messages(stream, lost=()):
    packets = enumerate(numbered_packets(*stream))
    return [
        packet_message(data, EPOCH_NS + n * PERIOD_NS, stream[0]) for i, (n, data) in packets if i not in lost
    ]


def play(sent):
    """Return each picture or error after the frame number that its stamp implies."""
    stream = PictureStream()
    pictures = [picture for message in sent for picture in stream.feed(message)] + list(stream.finish())
    played = []
    for picture in pictures:
        number = round((stamp_seconds(picture.header.stamp) - EPOCH_NS / 1e9) * 25)
        try:
            played.append((number, picture.load()))
        except FrameError as error:
            played.append((number, str(error)))
    return played


def shown(sent):
    return {number: rgb for number, rgb in play(sent) if not isinstance(rgb, str)}


@cache
def whole(stream):
    return shown(messages(stream))


@pytest.mark.parametrize("stream", STREAMS)
def test_pictures_have_their_stamps_in_either_order_of_stamping(stream):
    counted = [
        packet_message(data, EPOCH_NS + i * PERIOD_NS, stream[0])
        for i, (_, data) in enumerate(numbered_packets(*stream))
    ]
    for sent in (messages(stream), counted):
        assert [(number, number_of(rgb)) for number, rgb in play(sent)] == [(n, n) for n in range(80)]


@settings(max_examples=100)
@given(
    st.sampled_from(STREAMS),
    st.lists(st.tuples(st.integers(0, 38), st.integers(1, 17)), min_size=1, max_size=3),
)
def test_no_loss_lets_out_a_spoiled_picture(stream, bursts):
    lost = {number for start, length in bursts for number in range(start, min(start + length, 39))}
    played = play(messages(stream, lost))
    numbers = [number for number, _ in played]
    assert numbers == sorted(numbers)
    assert all(isinstance(rgb, str) or np.array_equal(rgb, whole(stream)[number]) for number, rgb in played)
    assert [number for number, rgb in played if not isinstance(rgb, str)][-20:] == list(range(60, 80))


@pytest.mark.parametrize("stream", [STREAMS[0], STREAMS[5]])
def test_a_late_join_or_a_loss_waits_for_a_keyframe_and_says_so(stream):
    played = dict(play(messages(stream, {0, 1, 2, 24})))
    assert [number for number, rgb in played.items() if isinstance(rgb, str)] == [
        *range(3, 10),
        *range(25, 30),
    ]
    assert "first keyframe" in played[3]
    assert "lost" in played[25]


def test_an_h264_packet_cut_short_counts_as_lost():
    sent = messages(STREAMS[0])
    sent[20].data = sent[20].data[:-300]
    assert list(shown(sent)) == [*range(20), *range(30, 80)]


def test_intra_refresh_recovers_without_a_keyframe():
    stream = ("libx264", 0, 10, ":intra-refresh=1")
    found = shown(messages(stream, {24}))
    assert set(range(50, 80)) <= found.keys()
    assert all(np.abs(rgb.astype(int) - whole(stream)[number]).mean() < 1 for number, rgb in found.items())


def test_a_camera_that_skips_a_frame_before_encoding_spoils_nothing():
    packets = numbered_packets("libx264", 0, 40)
    assert (
        len(shown([packet_message(data, EPOCH_NS + (n + 2 * (n > 54)) * PERIOD_NS) for n, data in packets]))
        == 80
    )


def test_parameter_sets_may_come_in_a_message_of_their_own():
    (_, first), *rest = numbered_packets(*STREAMS[0])
    slice_at = first.index(START_CODE + b"\x65")
    parts = [(0, first[:slice_at]), (0, first[slice_at:]), *rest]
    assert len(shown([packet_message(data, EPOCH_NS + n * PERIOD_NS) for n, data in parts])) == 80


@pytest.mark.parametrize(
    ("kind", "name", "stream"),
    [
        (FFMPEG_PACKET, "h264_nvenc", STREAMS[0]),
        (FFMPEG_PACKET, "hevc;yuv420p;bgr8;bgr8", STREAMS[5]),
        (COMPRESSED_VIDEO, "h264", STREAMS[0]),
        (COMPRESSED_VIDEO, "h265", STREAMS[5]),
    ],
)
def test_each_message_type_names_its_codec_in_its_own_way(kind, name, stream):
    sent = [
        packet_message(data, EPOCH_NS + n * PERIOD_NS, name, kind) for n, data in numbered_packets(*stream)
    ]
    assert len(shown(sent)) == 80


@pytest.mark.parametrize(("name", "cause"), [("av1", "'av1' is not supported"), ("h264", "Annex B")])
def test_other_packets_are_refused_by_name(name, cause):
    ((_, reason),) = play([packet_message(b"\x00\x00\x02\x10abc", EPOCH_NS, name, COMPRESSED_VIDEO)])
    assert cause in reason


@given(st.lists(st.tuples(st.sampled_from(b"\x67\x65\x41\x26\x02"), st.binary(max_size=40)), max_size=4))
def test_any_bytes_are_inspected_and_give_no_picture(units):
    data = b"".join(START_CODE + bytes([kind]) + body for kind, body in units)
    for inspector in (H264Inspector(), HevcInspector()):
        assert inspector.inspect(data).has_picture in (True, False)
    assert shown([packet_message(data, EPOCH_NS)]) == {}
