"""Helpers that several test modules share."""

import csv
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from surgwf_ros.cli.arguments import parse
from surgwf_ros.cli.main import run
from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.data.simulator.export import write_labels

ROOT = Path(__file__).parents[1]
SURGWF = [sys.executable, "-m", "surgwf_ros"]


def surgwf(*words):
    """Run a command in this process, which saves importing torch again."""
    run(parse([str(word) for word in words]))


def surgwf_process(*words, **options):
    return subprocess.run([*SURGWF, *map(str, words)], capture_output=True, text=True, timeout=240, **options)


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_excerpt(folder, name, camera, start_s, seconds, *, fps):
    with VideoWriter(folder / f"{name}.mp4", fps) as video:
        for number in range(round(seconds * fps)):
            video.write(camera.render(start_s + number / fps), number / fps)
    write_labels(camera.script, folder / f"{name}.csv")
    rows = read_csv(folder / f"{name}.csv")
    with (folder / f"{name}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        for row in rows:
            first, last = (
                round(min(max(float(row[edge]) - start_s, 0), seconds), 2) for edge in ("start_s", "end_s")
            )
            if last > first:
                table.writerow(row | {"start_s": first, "end_s": last})
    return folder / f"{name}.mp4"


def write_bag(path, frames, *, storage="MCAP", jpeg=False, topics=("/camera",), compression=None, stamp=None):
    """Write (time, RGB) pairs as a ROS 2 bag. `stamp` maps a time to its header's."""
    store = get_typestore(Stores.ROS2_JAZZY)
    kind = "sensor_msgs/msg/CompressedImage" if jpeg else "sensor_msgs/msg/Image"
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(*compression)
    with writer:
        connections = [writer.add_connection(topic, kind, typestore=store) for topic in topics]
        for time_s, rgb in frames:
            recorded = 1_700_000_000 * 10**9 + round(time_s * 1e9)
            stamped = divmod(round(stamp(time_s) * 1e9) if stamp else recorded, 10**9)
            header = store.types["std_msgs/msg/Header"](
                store.types["builtin_interfaces/msg/Time"](*stamped), ""
            )
            if jpeg:
                message = store.types[kind](header, "jpeg", cv2.imencode(".jpg", rgb[..., ::-1])[1].ravel())
            else:
                message = store.types[kind](
                    header, *rgb.shape[:2], "rgb8", 0, 3 * rgb.shape[1], np.ravel(rgb)
                )
            for connection in connections:
                writer.write(connection, recorded, store.serialize_cdr(message, kind))
    return path


def agreement(first, second):
    return np.mean([a == b for a, b in zip(first, second, strict=True)])
