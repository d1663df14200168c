"""Read as much of H.264 and H.265 packets as it takes to notice that one was lost.

FFmpeg's H.265 decoder notices by itself. Its H.264 decoder paints over the loss and does not say so.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

START_CODE = b"\x00\x00\x01"
_HEAD_BYTES = 512  # Enough for the longest sequence parameter set.
# Types of NAL unit: H.264's Table 7-1, and H.265's.
_H264_SLICE = 1
_H264_IDR = 5
_H264_SPS = 7
_HEVC_SLICES = range(32)
_HEVC_KEYFRAMES = range(16, 24)
_PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_CHROMA_444 = 3


class Contents(NamedTuple):
    has_picture: bool  # Otherwise it has only parameter sets or the like.
    is_keyframe: bool = False
    follows_loss: bool = False


def _units(data: bytes) -> Iterator[bytes]:
    """Yield the start of each NAL unit, without the bytes that keep it from looking like a start code."""
    for start in re.finditer(START_CODE, data):
        if unit := data[start.end() : start.end() + _HEAD_BYTES]:
            yield unit.replace(b"\x00\x00\x03", b"\x00\x00")


def is_h264_idr(data: bytes, extradata: bytes) -> bool:
    """Say whether a file's packet is a keyframe after which no picture refers to any before it."""
    if len(extradata) < 5 or extradata[0] != 1:
        return any(unit[0] & 0b11111 == _H264_IDR for unit in _units(data))
    # With an `avcC` record, as in MP4, each unit follows its length and not a start code.
    length_bytes = (extradata[4] & 0b11) + 1
    at = length_bytes
    while at < len(data) and data[at] & 0b11111 != _H264_IDR:
        at += int.from_bytes(data[at - length_bytes : at]) + length_bytes
    return at < len(data)


class HevcInspector:
    def inspect(self, data: bytes) -> Contents:
        for unit in _units(data):
            kind = (unit[0] >> 1) & 0b111111
            if kind in _HEVC_SLICES:
                return Contents(True, kind in _HEVC_KEYFRAMES)
        return Contents(False)


class _Bits:
    """It raises ValueError past the end."""

    def __init__(self, data: bytes) -> None:
        self._value = int.from_bytes(data)
        self._left = 8 * len(data)

    def fixed(self, count: int) -> int:
        self._left -= count
        return (self._value >> self._left) & ((1 << count) - 1)

    def golomb(self) -> int:
        zeros = 0
        while not self.fixed(1):
            zeros += 1
        return (1 << zeros) - 1 + self.fixed(zeros)

    def signed_golomb(self) -> int:
        code = self.golomb()
        return (code + 1) // 2 if code % 2 else -code // 2


class _Sequence(NamedTuple):
    frame_num_bits: int
    has_colour_planes: bool
    has_fields: bool


class H264Inspector:
    """Follow `frame_num`, which counts the reference frames since a keyframe, and wraps at 16 or later."""

    def __init__(self) -> None:
        self._sequence: _Sequence | None = None
        self._reference_num: int | None = None

    def inspect(self, data: bytes) -> Contents:
        for unit in _units(data):
            kind = unit[0] & 0b11111
            try:
                if kind == _H264_SPS:
                    self._sequence = _read_sequence(_Bits(unit[1:]))
                elif kind in (_H264_SLICE, _H264_IDR):
                    in_turn = self._is_in_turn(unit)
                    return Contents(True, kind == _H264_IDR, follows_loss=kind != _H264_IDR and not in_turn)
            except ValueError:
                return Contents(True, follows_loss=True)
        return Contents(False)

    def _is_in_turn(self, unit: bytes) -> bool:
        """Read a slice's header (7.3.3)."""
        if self._sequence is None:
            return True  # Nothing can be decoded yet.
        bits = _Bits(unit[1:])
        first_macroblock = bits.golomb()
        bits.golomb()  # slice_type
        bits.golomb()  # pic_parameter_set_id
        bits.fixed(2 if self._sequence.has_colour_planes else 0)
        number = bits.fixed(self._sequence.frame_num_bits)
        previous = self._reference_num
        wrap = 1 << self._sequence.frame_num_bits
        is_reference = unit[0] & 0b1100000
        self._reference_num = number if is_reference else (number - 1) % wrap
        if previous is None:
            return True
        is_second_field = self._sequence.has_fields and number == previous
        return first_macroblock == 0 and (number == (previous + 1) % wrap or is_second_field)


def _read_sequence(bits: _Bits) -> _Sequence:
    """Read a sequence parameter set (7.3.2.1.1)."""
    profile = bits.fixed(8)
    bits.fixed(16)  # Constraints and level.
    bits.golomb()  # seq_parameter_set_id
    has_colour_planes = False
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        is_444 = bits.golomb() == _CHROMA_444
        has_colour_planes = is_444 and bool(bits.fixed(1))
        bits.golomb()  # bit_depth_luma_minus8
        bits.golomb()  # bit_depth_chroma_minus8
        bits.fixed(1)  # qpprime_y_zero_transform_bypass_flag
        if bits.fixed(1):
            for size in [16] * 6 + [64] * (6 if is_444 else 2):
                _skip_scaling_list(bits, size)
    frame_num_bits = bits.golomb() + 4
    _skip_picture_order(bits)
    bits.golomb()  # max_num_ref_frames
    bits.fixed(1)  # gaps_in_frame_num_value_allowed_flag
    bits.golomb()  # pic_width_in_mbs_minus1
    bits.golomb()  # pic_height_in_map_units_minus1
    if frame_num_bits > 16:
        raise ValueError("frame_num is too long")
    return _Sequence(frame_num_bits, has_colour_planes, has_fields=not bits.fixed(1))


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    if not bits.fixed(1):
        return
    scale = 8
    for _ in range(size):
        scale = (scale + bits.signed_golomb()) % 256
        if not scale:  # The rest repeat the last.
            return


def _skip_picture_order(bits: _Bits) -> None:
    kind = bits.golomb()
    if kind == 0:
        bits.golomb()  # log2_max_pic_order_cnt_lsb_minus4
    elif kind == 1:
        bits.fixed(1)  # delta_pic_order_always_zero_flag
        bits.golomb()  # offset_for_non_ref_pic
        bits.golomb()  # offset_for_top_to_bottom_field
        for _ in range(bits.golomb()):
            bits.golomb()  # offset_for_ref_frame
