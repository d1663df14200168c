"""The monitor's publishers."""

import time
from types import SimpleNamespace

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image

from surgwf_ros.inference.pipeline import Observation
from surgwf_ros.msg import BlockingAlert, PringleState, WorkflowState
from surgwf_ros.nodes.plumbing import fill, image_message, latched
from surgwf_ros.outputs import messages
from surgwf_ros.outputs.overlay import draw_overlay
from surgwf_ros.pringle import monitor
from surgwf_ros.pringle.alerts import Alert

_OVERLAY_PERIOD_S = 0.09


class Outputs:
    def __init__(self, node: Node) -> None:
        self._log = node.get_logger()
        self._workflow = node.create_publisher(WorkflowState, "workflow_state", latched(1))
        self._pringle = node.create_publisher(PringleState, "pringle_state", latched(1))
        self._alerts = node.create_publisher(BlockingAlert, "blocking_alert", latched(100))
        self._overlay = node.create_publisher(Image, "overlay", 1)
        self.diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.published_s = self._drawn_s = 0.0

    def states(self, workflow: SimpleNamespace, pringle: SimpleNamespace) -> None:
        self._workflow.publish(fill(WorkflowState(), workflow))
        self._pringle.publish(fill(PringleState(), pringle))
        self.published_s = time.monotonic()

    def alerts(self, changes: list[Alert], case_id: str) -> None:
        for alert in changes:
            self._alerts.publish(fill(BlockingAlert(), messages.alert_message(alert, case_id)))
            if alert.active and not alert.acknowledged:
                self._log.warning(f"alert {alert.id}: {alert.concern.text}")

    def overlay(
        self, observation: Observation, pringle: monitor.PringleState, header: SimpleNamespace
    ) -> None:
        if time.monotonic() - self._drawn_s >= _OVERLAY_PERIOD_S and self._overlay.get_subscription_count():
            self._drawn_s = time.monotonic()
            self._overlay.publish(image_message(draw_overlay(observation, pringle), header))
