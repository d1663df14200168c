"""`analyze` and feature caching against decoding alone plus the bare encoder, and against only decoding."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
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
from surgwf_ros.evaluation.pace import analysis_pipeline
from surgwf_ros.frames.decode import COMPRESSED_IMAGE, IMAGE
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.results import Extras
from surgwf_ros.training.features import FeatureCache

FPS, RATE_HZ = 25, 5
CACHING_HZ = 1  # As the `default` preset samples.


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
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for number, frame in enumerate(container.decode(video=0)):
            if number % (FPS // RATE_HZ) == 0:
                frame.to_ndarray(format="rgb24")
                used += 1
    return used


def against_decoding(what: str, fixtures: Fixtures, path: Path, work: Callable[[], object]) -> Row:
    ours, theirs = [], []
    for _ in range(2):
        started_s = time.perf_counter()
        used = decode_alone(path)
        theirs.append(time.perf_counter() - started_s + used * fixtures.bare_ms() / 1000)
        started_s = time.perf_counter()
        work()
        ours.append(time.perf_counter() - started_s)
    return ratio_row(f"{what}, {used // RATE_HZ} s", min(ours), min(theirs), "s")


def only_decode(path: Path) -> None:
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def against_only_decoding(what: str, path: Path, work: Callable[[], object]) -> Iterator[Row]:
    """Compare with decoding every frame on all cores. CPU time says more than the clock on a busy machine."""
    clocks = {"": time.perf_counter, ", CPU time": time.process_time}
    taken = np.zeros((2, 2, len(clocks)))  # By round, side and clock.
    for round_ in taken:
        for side, call in zip(round_, (work, lambda: only_decode(path)), strict=True):
            side -= [clock() for clock in clocks.values()]
            call()
            side += [clock() for clock in clocks.values()]
    for name, (ours, theirs) in zip(clocks, taken.min(axis=0).T, strict=True):
        yield ratio_row(f"{what}, against only decoding{name}", ours, theirs, "s")


def archives(fixtures: Fixtures) -> Iterator[Row]:
    """A long 1080p recording with B-frames. It has a keyframe every 2 s, and rarer ones would spare less."""
    scratch = fixtures.scratch
    path = write_video(fixtures.frames, scratch / "long.mp4", (1920, 1080), 60)
    options = Options(
        model=str(fixtures.default.folder), device="cpu", precision=fixtures.arguments.precision
    )
    pipeline = analysis_pipeline(options, Extras()).load()
    what = f"`analyze` at its own {pipeline.options.rate_hz:g} Hz, 1080p H.264 with B-frames, 120 s"
    yield from against_only_decoding(what, path, partial(analyze_path, pipeline, path))
    yield from against_only_decoding(
        f"Feature caching at {CACHING_HZ} Hz, the same", path, caching(pipeline, path, CACHING_HZ)
    )


def analyze_path(pipeline: Pipeline, path: Path) -> None:
    analyze(pipeline, open_recording(path), path.parent / "out", Extras())


def caching(pipeline: Pipeline, path: Path, sample_hz: float) -> Callable[[], object]:
    case = Case(CaseEntry(id="1", recording=(path,), labels=()), path.parent, pipeline.models.ontology)
    cache = FeatureCache(path.parent / "features", "", sample_hz=sample_hz, extras=("cells",))
    (encoder,) = pipeline.models.encoders.values()
    return lambda: cache.fill(case, encoder)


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
            partial(analyze_path, pipeline, path),
        )
        shutil.rmtree(path, ignore_errors=True)
    path = scratch / "1080.mp4"
    yield against_decoding("Feature caching, 1080p H.264", fixtures, path, caching(pipeline, path, RATE_HZ))
