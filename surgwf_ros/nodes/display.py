"""Carry messages to the theatre's display, and its buttons to the monitor's services."""

import asyncio
import os
from collections.abc import Sequence
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.subscription import Subscription
from sensor_msgs.msg import Image

from surgwf_ros.display.server import DisplayServer
from surgwf_ros.errors import InputError
from surgwf_ros.msg import Forecast, PringleState, WorkflowEvent, WorkflowState
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.qos import latched
from surgwf_ros.outputs.wording import NOT_SENT
from surgwf_ros.srv import AcknowledgeAlert, CorrectClamp, NewCase

_KEPT_EVENTS = 10_000
_REPLY_S = 4.0
_POLL_S = 0.02
_PICTURE_CHECK_S = 0.25


class DisplayNode(Node):
    def __init__(self, namespace: str, **listening: Any) -> None:
        """`listening` has the server's host, port and token."""
        super().__init__(f"display_{os.getpid()}", namespace=namespace)
        self.server = DisplayServer(self.get_namespace(), **listening)
        board = self.server.board
        for kind, topic, callback, depth in (
            (WorkflowEvent, "workflow_event", board.on_event, _KEPT_EVENTS),
            (WorkflowState, "workflow_state", board.on_workflow, 1),
            (Forecast, "forecast", board.on_forecast, 1),
            (PringleState, "pringle_state", board.on_pringle, 1),
        ):
            self.create_subscription(kind, topic, self.server.on_own_thread(callback), latched(depth))
        self._clamp = self.create_client(CorrectClamp, "correct_clamp")
        self._acknowledge = self.create_client(AcknowledgeAlert, "acknowledge_alert")
        self._new_case = self.create_client(NewCase, "new_case")
        self._overlay: Subscription | None = None
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_PICTURE_CHECK_S, self._follow_picture_requests, clock=steady)

    def _follow_picture_requests(self) -> None:
        """The monitor draws its overlay only while that has a subscriber."""
        picture = self.server.picture
        if picture.wanted and self._overlay is None:
            self._overlay = self.create_subscription(
                Image, "overlay", self.server.on_own_thread(picture.on_image), 1
            )
        elif self._overlay and not picture.wanted:
            self.destroy_subscription(self._overlay)
            self._overlay = None

    async def correct_clamp(self, clamped: bool, seconds_ago: float) -> str:
        return (
            await _call(self._clamp, CorrectClamp.Request(clamped=clamped, seconds_ago=seconds_ago))
        ).message

    async def acknowledge_alert(self, alert_id: int) -> str:
        return (await _call(self._acknowledge, AcknowledgeAlert.Request(id=alert_id))).message

    async def new_case(self, case_id: str) -> str:
        response = await _call(self._new_case, NewCase.Request(case_id=case_id))
        return f"started {response.case_id}"


async def _call(client: Any, request: Any) -> Any:
    """Call a service from the server's thread, while the executor's thread takes the reply."""
    if not client.service_is_ready():
        raise InputError(NOT_SENT)
    reply = client.call_async(request)
    try:
        async with asyncio.timeout(_REPLY_S):
            while not reply.done():
                await asyncio.sleep(_POLL_S)
    except TimeoutError:
        client.remove_pending_request(reply)
        raise InputError("the monitor did not reply; look at the clock to see whether it heard") from None
    response = reply.result()
    if not response.success:
        raise InputError(response.message)
    return response


def run_display(arguments: Sequence[str], namespace: str, *, host: str, port: int, token: str) -> None:
    with ros(arguments):
        node = DisplayNode(namespace, host=host, port=port, token=token)
        with node.server.serving(node):
            print(f"Display: {node.server.address}", flush=True)
            rclpy.spin(node)
