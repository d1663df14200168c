"""Video in the containers, codecs and messages that recorders and cameras use."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
from mcap.writer import CompressionType, Writer

from surgwf_ros.frames.decode import COMPRESSED_IMAGE
from surgwf_ros.frames.serialized import COMPRESSED_VIDEO, FFMPEG_PACKET, image_types

EPOCH_NS = 1_700_000_000 * 10**9
_TEXTURE = np.random.default_rng(0).integers(0, 256, (12, 24, 3), np.uint8).repeat(4, 0).repeat(4, 1)


def numbered(number):
    """A moving picture whose top rows spell its number in binary."""
    rgb = np.empty((64, 96, 3), np.uint8)
    rgb[:16] = (255 * (number >> np.arange(12) & 1)).repeat(8)[:, None]
    rgb[16:] = np.roll(_TEXTURE, number, axis=1)
    return rgb


def number_of(rgb):
    return int((rgb[8, 4::8, 1] > 127) @ (1 << np.arange(12)))


def _options(codec, b_frames, gop, extra):
    if codec == "libx264":
        return {"x264-params": f"bframes={b_frames}:b-adapt=0:keyint={gop}:scenecut=0:threads=1{extra}"}
    if codec == "libx265":
        shared = f"bframes={b_frames}:b-adapt=0:keyint={gop}:scenecut=0:repeat-headers=1"
        return {"preset": "ultrafast", "x265-params": f"{shared}:rc-lookahead=5:log-level=none{extra}"}
    quick = {"deadline": "realtime"} if codec.startswith("libvpx") else {}
    return {"bf": str(b_frames), "g": str(gop), "b": "2M"} | quick


def write_video(
    path, codec="libx264", b_frames=3, *, numbers=range(50), start_s=0, fps=25, prepare=None, extra=""
):
    """Write the pictures `numbers`, each at its number over `fps`."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, options=_options(codec, b_frames, 20, extra))
        stream.codec_context.width, stream.codec_context.height = 96, 64
        stream.codec_context.pix_fmt = {"mjpeg": "yuvj420p", "prores": "yuv422p10le"}.get(codec, "yuv420p")
        if prepare:
            prepare(stream)
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(numbered(number), format="rgb24")
            frame.pts = number - numbers[0] + start_s * fps
            frame.time_base = Fraction(1, fps)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def encode(pictures, codec="libx264", b_frames=0, gop=10, extra=""):
    """Return (picture's number, Annex B packet) pairs in the order sent."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt = "yuv420p"
    encoder.time_base = Fraction(1, 25)
    encoder.options = _options(codec, b_frames, gop, extra)
    packets = []
    for number, rgb in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
        frame.pts = number
        packets += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in [*packets, *encoder.encode()]]


@cache
def numbered_packets(*settings, count=80):
    return encode([numbered(number) for number in range(count)], *settings)


def packet_message(data, stamp_ns, name="h264", kind=COMPRESSED_IMAGE):
    types = image_types().types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    header = types["std_msgs/msg/Header"](stamp, "camera")
    data = np.frombuffer(data, np.uint8)
    if kind == FFMPEG_PACKET:
        return types[kind](header, 96, 64, name, 0, 0, False, data)
    if kind == COMPRESSED_VIDEO:
        return types[kind](stamp, "camera", data, name)
    return types[kind](header, name, data)


def write_mcap(path, messages, *, others=(), **options):
    """Write (recorded_ns, message) pairs on /camera. `others` are (recorded_ns, schema's encoding) pairs."""
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE, **options)
        writer.start("ros2")
        for recorded_ns, encoding in others:
            schema = writer.register_schema("other/action/Grasp_Feedback", encoding, b"\xff---\xfe")
            writer.add_message(writer.register_channel("/other", "cdr", schema), recorded_ns, b"?", 0)
        kind = messages[0][1].__msgtype__
        channel = writer.register_channel("/camera", "cdr", writer.register_schema(kind, "", b""))
        for recorded_ns, message in messages:
            writer.add_message(channel, recorded_ns, bytes(image_types().serialize_cdr(message, kind)), 0)
        writer.finish()
    return path
