"""Send the team's word to the monitor, where there is no `ros2` command to do it."""

import os
from collections.abc import Sequence
from typing import Any

import rclpy

from surgwf_ros.errors import InputError
from surgwf_ros.nodes.context import ros
from surgwf_ros.srv import CorrectClamp, NewCase

_DISCOVERY_S = 8.0  # Fast DDS announces a node every 3 s.
_REPLY_S = 5.0


def say_clamp(arguments: Sequence[str], namespace: str, *, clamped: bool, seconds_ago: float) -> str:
    request = CorrectClamp.Request(clamped=clamped, seconds_ago=seconds_ago)
    return _call(arguments, namespace, CorrectClamp, "correct_clamp", request).message


def start_new_case(arguments: Sequence[str], namespace: str, case_id: str) -> str:
    response = _call(arguments, namespace, NewCase, "new_case", NewCase.Request(case_id=case_id))
    return f"{response.message}\nstarted {response.case_id}"


def _call(arguments: Sequence[str], namespace: str, kind: Any, name: str, request: Any) -> Any:
    with ros(arguments):
        node = rclpy.create_node(f"team_{os.getpid()}", namespace=namespace)
        client = node.create_client(kind, name)
        if not client.wait_for_service(_DISCOVERY_S):
            raise InputError(f"NOT SENT: no monitor was found under {node.get_namespace()}")
        reply = client.call_async(request)
        rclpy.spin_until_future_complete(node, reply, timeout_sec=_REPLY_S)
        if not reply.done():
            raise InputError("the monitor did not reply; look at `surgwf watch` to see whether it heard")
        response = reply.result()
    if not response.success:
        raise InputError(response.message)
    return response
