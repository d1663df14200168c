import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import FORMATS, RAW, compressed_fields, raw_fields

from surgwf_ros.frames.decode import FrameError, decode

RED = np.full((32, 48, 3), (200, 30, 40), np.uint8)


@pytest.mark.parametrize("encoding", RAW)
@pytest.mark.parametrize("padding", [0, 3])
def test_red_is_red_in_every_encoding(encoding, padding):
    assert np.abs(decode(SimpleNamespace(**raw_fields(RED, encoding, padding))).astype(int) - RED).max() <= 3


@pytest.mark.parametrize("name", FORMATS)
def test_the_payload_decides_a_compressed_picture(name):
    assert np.abs(decode(SimpleNamespace(**compressed_fields(RED, name))).astype(int) - RED).max() <= 3


def test_padded_rows_do_not_shear():
    rgb = np.random.default_rng(0).integers(0, 256, (20, 1301, 3), np.uint8)
    message = SimpleNamespace(**raw_fields(rgb, padding=1))
    assert message.step == 3904
    assert (decode(message) == rgb).all()


def test_big_endian_takes_the_other_byte():
    fields = raw_fields(RED, "rgb16")
    fields |= {"is_bigendian": 1, "data": np.frombuffer(fields["data"], "<u2").byteswap().tobytes()}
    assert (decode(SimpleNamespace(**fields)) == RED).all()


@pytest.mark.parametrize("side", [9000, 60000])
def test_a_huge_frame_is_refused_from_its_header(side):
    png = bytearray(compressed_fields(RED, "png")["data"])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    for fields in ({"format": "png", "data": bytes(png)}, raw_fields(RED) | {"height": side, "width": side}):
        with pytest.raises(FrameError, match="over the limit"):
            decode(SimpleNamespace(**fields))


@given(
    st.sampled_from([*RAW, "mono8", "nv12", "nv24", "i420", "h264"]),
    *[st.integers(0, 40)] * 2,
    st.integers(0, 200),
    st.integers(0, 9000),
)
def test_any_header_decodes_or_is_refused(encoding, height, width, step, size):
    message = SimpleNamespace(
        encoding=encoding, height=height, width=width, step=step, is_bigendian=0, data=bytes(size)
    )
    try:
        assert decode(message).shape == (height, width, 3)
    except FrameError as error:
        assert encoding in str(error) or "limit" in str(error)


def scene():
    """Red tissue, lit unevenly."""
    return (RED * np.linspace(0.6, 1.2, 48)[:, None]).astype(np.uint8)


@pytest.mark.parametrize("encoding", ["nv12", "nv21", "nv24", "i420", "yv12"])
@pytest.mark.parametrize("padding", [0, 16])
def test_planar_yuv(encoding, padding):
    y, u, v = 87, 107, 202  # RED by BT.601.
    chroma = {
        "nv12": [np.tile([u, v], (16, 24))],
        "nv21": [np.tile([v, u], (16, 24))],
        "nv24": [np.tile([u, v], (32, 48))],
        "i420": [np.full((16, 24), u), np.full((16, 24), v)],
        "yv12": [np.full((16, 24), v), np.full((16, 24), u)],
    }
    planes = [np.full((32, 48), y), *chroma[encoding]]
    data = b"".join(
        np.pad(p, ((0, 0), (0, padding * p.shape[1] // 48))).astype(np.uint8).tobytes() for p in planes
    )
    message = SimpleNamespace(encoding=encoding, height=32, width=48, step=48 + padding, data=data)
    assert np.abs(decode(message).astype(int) - RED).max() <= 4


@pytest.mark.parametrize("name", ["rgb8; jpeg compressed rgb8", "bgr8; png compressed rgb8"])
def test_a_payload_that_says_rgb_is_rgb(name):
    assert (
        np.abs(decode(SimpleNamespace(**compressed_fields(RED[..., ::-1], name))).astype(int) - RED).max()
        <= 3
    )


@pytest.mark.parametrize("encoding", [name for name in RAW if "bayer" in name])
def test_a_compressed_mosaic_has_colour_unless_it_was_made_grey(encoding):
    mosaic = np.frombuffer(raw_fields(RED, encoding)["data"], "<u2" if "16" in encoding else np.uint8)
    data = cv2.imencode(".png", mosaic.reshape(32, 48))[1]
    assert (decode(SimpleNamespace(format=f"{encoding}; png compressed ", data=data)) == RED).all()
    grey = decode(SimpleNamespace(format=f"{encoding}; png compressed mono8", data=data))
    assert (grey[..., 0] == grey[..., 2]).all()


@pytest.mark.parametrize("bits", [10, 12])
def test_fewer_bits_in_sixteen_are_named_and_then_read(bits):
    fields = raw_fields(scene(), "bayer_rggb16")
    expected = decode(SimpleNamespace(**fields))
    fields["data"] = (np.frombuffer(fields["data"], "<u2") >> 16 - bits).tobytes()
    with pytest.raises(FrameError, match=f"{bits}-bit"):
        decode(SimpleNamespace(**fields))
    assert (decode(SimpleNamespace(**fields | {"encoding": f"bayer_rggb{bits}"})) == expected).all()


@pytest.mark.parametrize(("level", "noise"), [(0, 200), (1000, 300), (3000, 500)])
def test_a_dark_sixteen_bit_frame_stays_black(level, noise):
    values = level + np.random.default_rng(0).integers(0, noise, 32 * 48)
    fields = raw_fields(RED, "bayer_rggb16") | {"data": values.astype("<u2").tobytes()}
    assert decode(SimpleNamespace(**fields)).max() < 16
