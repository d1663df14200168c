"""`analyze` and feature caching against decoding alone plus the bare encoder."""

import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from benchmarks.fixtures import Fixtures, Row, ratio_row
from surgwf_ros.data.dataset import Case, CaseEntry
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.evaluation.analyze import analyze
from surgwf_ros.frames.decode import COMPRESSED_IMAGE, IMAGE
from surgwf_ros.outputs.results import Extras
from surgwf_ros.training.features import FeatureCache

FPS, RATE_HZ = 25, 5


def write_video(frames: list[np.ndarray], path: Path, size: tuple[int, int], repeats: int) -> Path:
    """Encode the frames once, and repeat their packets."""
    once = path.with_suffix(".once.mp4")
    with VideoWriter(once, FPS) as video:
        for number, rgb in enumerate(frames):
            video.write(cv2.resize(rgb, size), number / FPS)
    with av.open(str(path), "w") as target:
        for repeat in range(repeats):
            with av.open(str(once)) as source:
                stream = (
                    target.streams.video[0]
                    if repeat
                    else target.add_stream_from_template(source.streams.video[0])
                )
                for packet in source.demux():
                    if packet.pts is not None and packet.dts is not None:
                        shift = round(repeat * len(frames) / FPS / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        target.mux(packet)
    return path


def write_bag(frames: list[np.ndarray], path: Path, kind: str, repeats: int) -> Path:
    store = get_typestore(Stores.ROS2_JAZZY)
    bodies = [
        (1080, 1920, "rgb8", 0, 5760, rgb.ravel())
        if kind == IMAGE
        else ("jpeg", cv2.imencode(".jpg", rgb[..., ::-1])[1].ravel())
        for rgb in frames
    ]
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/camera", kind, typestore=store)
        for number in range(repeats * len(frames)):
            stamp_ns = 10**9 + number * 10**9 // FPS
            header = store.types["std_msgs/msg/Header"](
                store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9)), ""
            )
            writer.write(
                connection,
                stamp_ns,
                store.serialize_cdr(store.types[kind](header, *bodies[number % len(frames)]), kind),
            )
    return path


def decode_alone(path: Path) -> int:
    """Read everything with the libraries alone, make RGB of the frames used, and count those."""
    used = 0
    if path.is_dir():
        with AnyReader([path]) as reader:
            for number, (connection, _, data) in enumerate(reader.messages()):
                if number % (FPS // RATE_HZ) == 0:
                    message, used = reader.deserialize(memoryview(data), connection.msgtype), used + 1  # type: ignore[arg-type]
                    if connection.msgtype == COMPRESSED_IMAGE:
                        cv2.imdecode(message.data, cv2.IMREAD_COLOR)  # type: ignore[attr-defined]
        return used
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        for number, frame in enumerate(container.decode(video=0)):
            if number % (FPS // RATE_HZ) == 0:
                frame.to_ndarray(format="rgb24")
                used += 1
    return used


def against_decoding(
    what: str, fixtures: Fixtures, path: Path, work: Callable[[], object], limit: float
) -> Row:
    ours, theirs = [], []
    for _ in range(2):
        started_s = time.perf_counter()
        used = decode_alone(path)
        theirs.append(time.perf_counter() - started_s + used * fixtures.bare_ms() / 1000)
        started_s = time.perf_counter()
        work()
        ours.append(time.perf_counter() - started_s)
    return ratio_row(f"{what}, {used // RATE_HZ} s", min(ours), min(theirs), limit, "s")


def offline(fixtures: Fixtures) -> Iterator[Row]:
    frames, scratch, bundle = fixtures.frames, fixtures.scratch, fixtures.default
    pipeline = fixtures.pipeline(bundle, offline=True)
    sources: dict[str, Callable[[], Path]] = {
        "720p H.264": lambda: write_video(frames, scratch / "720.mp4", (1280, 720), 40),
        "1080p H.264": lambda: write_video(frames, scratch / "1080.mp4", (1920, 1080), 30),
        "1080p raw bag": lambda: write_bag(frames, scratch / "raw", IMAGE, 12),
        "1080p JPEG bag": lambda: write_bag(frames, scratch / "jpeg", COMPRESSED_IMAGE, 30),
    }
    for name, write in sources.items():
        path = write()
        yield against_decoding(
            f"`analyze`, {name}",
            fixtures,
            path,
            lambda path=path: analyze(pipeline, open_recording(path), scratch / "out", Extras()),  # type: ignore[misc]
            1.2,
        )
        shutil.rmtree(path, ignore_errors=True)
    case = Case(
        CaseEntry(id="1", recording=(Path("1080.mp4"),), labels=()), scratch, pipeline.models.ontology
    )
    cache = FeatureCache(scratch / "features", "", sample_hz=RATE_HZ, extras=("cells",))
    (encoder,) = pipeline.models.encoders.values()
    yield against_decoding(
        "Feature caching, 1080p H.264", fixtures, case.path, lambda: cache.fill(case, encoder), 1.3
    )
