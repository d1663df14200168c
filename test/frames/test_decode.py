import struct
import zlib
from types import SimpleNamespace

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
    st.sampled_from([*RAW, "mono8", "h264"]),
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
