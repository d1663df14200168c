"""Write the workflow topics as an MCAP bag, with no ROS."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final, Self

import numpy as np
from rosbags.interfaces import (
    Connection,
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from surgwf_ros.outputs.events import KEPT_EVENTS, LabelChanges
from surgwf_ros.outputs.files import partial_path
from surgwf_ros.outputs.forecast_message import forecast_message
from surgwf_ros.outputs.listener import ALERT_TYPE, PRINGLE_TYPE, WORKFLOW_TYPE
from surgwf_ros.outputs.messages import KEPT_ALERTS
from surgwf_ros.outputs.ontology_message import ontology_message
from surgwf_ros.outputs.run import FrameResult
from surgwf_ros.resources import share

_METADATA_VERSION: Final = 8  # The oldest that rosbags writes.
_UNLIMITED = QosTime(9223372036, 854775807)  # As rmw writes an infinite duration.


def _latched(depth: int) -> Qos:
    """Return the monitor's own QoS. Without it a player is volatile, and reaches no subscriber that is latched."""
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=depth,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL,
        deadline=_UNLIMITED,
        lifespan=_UNLIMITED,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=_UNLIMITED,
        avoid_ros_namespace_conventions=False,
    )


class WorkflowBag:
    """The messages' definitions go into the bag, so that Foxglove can read it."""

    def __init__(self, folder: Path) -> None:
        self._types = get_typestore(Stores.ROS2_JAZZY)
        for file in (share() / "msg").glob("*.msg"):
            self._types.register(get_types_from_msg(file.read_text(), f"surgwf_ros/msg/{file.stem}"))
        self._folder = folder
        # A bag's files are named after its folder, so it is written under its final name, inside this one.
        self._staging = partial_path(folder)
        shutil.rmtree(self._staging, ignore_errors=True)
        self._staging.mkdir()
        self._writer = Writer(
            self._staging / folder.name, version=_METADATA_VERSION, storage_plugin=StoragePlugin.MCAP
        )
        self._writer.open()
        self._workflow = self._add_topic("workflow_state", WORKFLOW_TYPE)
        self._pringle = self._add_topic("pringle_state", PRINGLE_TYPE)
        self._alerts = self._add_topic("blocking_alert", ALERT_TYPE, KEPT_ALERTS)
        self._events = self._add_topic("workflow_event", "surgwf_ros/msg/WorkflowEvent", KEPT_EVENTS)
        self._forecast = self._add_topic("forecast", "surgwf_ros/msg/Forecast")
        self._ontology = self._add_topic("ontology", "surgwf_ros/msg/Ontology")
        self._label_changes = LabelChanges()
        self._model_id: str | None = None  # Of the last ontology written.

    def write(self, result: FrameResult) -> None:
        stamp = result.workflow.header.stamp
        time_ns = stamp.sec * 10**9 + stamp.nanosec
        models = result.models
        if models.ontology and models.id != self._model_id:
            self._model_id = models.id
            self._write(self._ontology, time_ns, ontology_message(models.ontology, models.id))
        self._write(self._workflow, time_ns, result.workflow)
        self._write(self._pringle, time_ns, result.pringle)
        for alert in result.alerts:
            self._write(self._alerts, time_ns, alert)
        for event in self._label_changes.events(result.workflow):
            self._write(self._events, time_ns, event)
        forecast = forecast_message(result.state.observation.workflow, result.workflow)
        self._write(self._forecast, time_ns, forecast)

    def _add_topic(self, name: str, type_name: str, depth: int = 1) -> Connection:
        return self._writer.add_connection(
            f"/surgwf/{name}", type_name, typestore=self._types, offered_qos_profiles=[_latched(depth)]
        )

    def _write(self, topic: Connection, time_ns: int, message: object) -> None:
        data = self._types.serialize_cdr(self._convert(message, topic.msgtype), topic.msgtype)
        self._writer.write(topic, time_ns, data)

    def _convert(self, message: object, type_name: str) -> Any:
        """Copy one of our dataclasses into rosbags' class for the same message."""
        values = vars(message).copy()
        fields: Any
        _, fields = self._types.fielddefs[type_name]
        for name, (node, detail) in fields:
            if node == Nodetype.NAME:
                values[name] = self._convert(values[name], detail)
            elif node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                (item_node, item_type), _ = detail
                values[name] = self._convert_items(values[name], item_node, item_type)
        return self._types.types[type_name](**values)

    def _convert_items(self, items: Sequence[Any], node: Nodetype, item_type: Any) -> list[Any] | np.ndarray:
        """rosbags takes messages and strings as lists, and numbers and booleans as arrays."""
        if node == Nodetype.NAME:
            return [self._convert(item, item_type) for item in items]
        base_type, _ = item_type
        return list(items) if base_type == "string" else np.array(items, base_type)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._writer.close()
        if error is None:
            shutil.rmtree(self._folder, ignore_errors=True)
            (self._staging / self._folder.name).rename(self._folder)
            self._staging.rmdir()
