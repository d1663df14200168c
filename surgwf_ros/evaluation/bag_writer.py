"""Write the workflow topics as an MCAP bag, with no ROS."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from surgwf_ros.evaluation.predictions import TYPES
from surgwf_ros.evaluation.run import Step
from surgwf_ros.outputs.files import partial
from surgwf_ros.resources import share


class WorkflowBag:
    """The messages' definitions go into the bag, so that Foxglove can read it."""

    def __init__(self, folder: Path) -> None:
        self._types = get_typestore(Stores.ROS2_JAZZY)
        for file in (share() / "msg").glob("*.msg"):
            self._types.register(get_types_from_msg(file.read_text(), f"surgwf_ros/msg/{file.stem}"))
        self._folder, self._staging = folder, partial(folder)
        shutil.rmtree(self._staging, ignore_errors=True)
        self._staging.mkdir()
        self._writer = Writer(self._staging / folder.name, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._topics = {
            topic: self._writer.add_connection(f"/surgwf/{topic}", kind, typestore=self._types)
            for topic, kind in TYPES.items()
        }

    def write(self, step: Step) -> None:
        stamp = step.workflow.header.stamp
        published: tuple[Sequence[object], ...] = ([step.workflow], [step.pringle], step.alerts)
        for topic, messages in zip(TYPES, published, strict=True):
            for message in messages:
                data = self._types.serialize_cdr(self._typed(message, TYPES[topic]), TYPES[topic])
                self._writer.write(self._topics[topic], stamp.sec * 10**9 + stamp.nanosec, data)

    def _typed(self, message: object, kind: str) -> Any:
        values = vars(message).copy()
        fields: Any = self._types.fielddefs[kind][1]
        for name, (node, detail) in fields:
            if node == Nodetype.NAME:
                values[name] = self._typed(values[name], detail)
            elif node == Nodetype.ARRAY:
                values[name] = np.array(values[name], np.float32)
            elif node == Nodetype.SEQUENCE:
                values[name] = [self._typed(item, detail[0][1]) for item in values[name]]
        return self._types.types[kind](**values)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._writer.close()
        if error is None:
            shutil.rmtree(self._folder, ignore_errors=True)
            (self._staging / self._folder.name).rename(self._folder)
            self._staging.rmdir()
