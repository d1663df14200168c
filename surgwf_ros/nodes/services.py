"""The monitor's services. Each hands its request to the running case."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_srvs.srv import SetBool

from surgwf_ros.case.running import RunningCase
from surgwf_ros.errors import InputError
from surgwf_ros.nodes.convert import frame_source
from surgwf_ros.srv import AcknowledgeAlert, AnnounceReplay, CorrectClamp, NewCase


def create_services(node: Node, case: RunningCase, publish: Callable[[], None]) -> None:
    def serve(kind: Any, name: str, act: Callable[[Any, Any], str]) -> None:
        def callback(request: Any, response: Any) -> Any:
            try:
                response.message = act(request, response)
                response.success = True
            except InputError as error:
                response.message = str(error)
            publish()
            node.get_logger().info(f"{name}: {response.message}")
            return response

        node.create_service(kind, name, callback)

    def new_case(request: Any, response: Any) -> str:
        message = case.start_next(request.case_id)
        response.case_id = case.id
        return message

    def announce_replay(request: Any, response: Any) -> Any:
        if request.finished:
            case.end_replay()
        else:
            case.announce_replay(frame_source(request.header))
        return response

    serve(SetBool, "set_clamp", lambda request, _: case.set_clamp(request.data))
    serve(
        CorrectClamp, "correct_clamp", lambda request, _: case.set_clamp(request.clamped, request.seconds_ago)
    )
    serve(AcknowledgeAlert, "acknowledge_alert", lambda request, _: case.acknowledge(request.id))
    serve(NewCase, "new_case", new_case)
    node.create_service(AnnounceReplay, "announce_replay", announce_replay)
