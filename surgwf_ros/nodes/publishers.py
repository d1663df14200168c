"""The monitor's states, alerts and overlay."""

import time

from rclpy.node import Node
from sensor_msgs.msg import Image

from surgwf_ros.case.state import State
from surgwf_ros.inference.models import ModelSummary
from surgwf_ros.msg import BlockingAlert, Forecast, PringleState, WorkflowEvent, WorkflowState
from surgwf_ros.msg import Ontology as OntologyMessage
from surgwf_ros.nodes.convert import fill, image_message
from surgwf_ros.nodes.qos import latched
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs import messages
from surgwf_ros.outputs.events import KEPT_EVENTS, LabelChanges
from surgwf_ros.outputs.forecast_message import forecast_message
from surgwf_ros.outputs.ontology_message import ontology_message
from surgwf_ros.outputs.overlay import draw_overlay

_REPEAT_S = 0.45  # Twice a second, so that one late tick does not break the promise of once a second.
_OVERLAY_PERIOD_S = 0.09  # Lets every frame of a 10 Hz stream through, despite jitter.


class Publishers:
    def __init__(self, node: Node, rate_hz: float) -> None:
        self._node = node
        self._rate_hz = rate_hz
        self._workflow = node.create_publisher(WorkflowState, "workflow_state", latched(1))
        self._pringle = node.create_publisher(PringleState, "pringle_state", latched(1))
        self._alerts = node.create_publisher(BlockingAlert, "blocking_alert", latched(messages.KEPT_ALERTS))
        self._events = node.create_publisher(WorkflowEvent, "workflow_event", latched(KEPT_EVENTS))
        self._ontology = node.create_publisher(OntologyMessage, "ontology", latched(1))
        self._label_changes = LabelChanges()
        self._forecast = node.create_publisher(Forecast, "forecast", latched(1))
        self._overlay = node.create_publisher(Image, "overlay", 1)
        self._published_s = 0.0
        self._drawn_s = 0.0

    @property
    def repeat_due(self) -> bool:
        return time.monotonic() - self._published_s >= _REPEAT_S

    def publish_ontology(self, ontology: Ontology, model_id: str) -> None:
        self._ontology.publish(fill(OntologyMessage(), ontology_message(ontology, model_id)))

    def publish(self, state: State, models: ModelSummary) -> None:
        for alert in state.alerts:
            self._alerts.publish(fill(BlockingAlert(), messages.alert_message(alert)))
            if alert.active and not alert.acknowledged:
                self._node.get_logger().warning(f"alert {alert.id}: {alert.concern.text}")
        workflow = messages.workflow_message(state, models, self._rate_hz)
        self._workflow.publish(fill(WorkflowState(), workflow))
        pringle = messages.pringle_message(state.pringle, self._node.get_clock().now().nanoseconds / 1e9)
        self._pringle.publish(fill(PringleState(), pringle))
        for event in self._label_changes.events(workflow):
            self._events.publish(fill(WorkflowEvent(), event))
        self._forecast.publish(fill(Forecast(), forecast_message(state.observation.workflow, workflow)))
        self._published_s = time.monotonic()
        if self._published_s - self._drawn_s >= _OVERLAY_PERIOD_S and self._overlay.get_subscription_count():
            self._drawn_s = self._published_s
            picture = draw_overlay(state.observation, state.pringle)
            self._overlay.publish(image_message(picture, workflow.header))
