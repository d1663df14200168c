"""A planner that acts on a workflow state only while it is fresh and OK."""

import time
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from surgwf_ros.msg import WorkflowState

FRESH_S = 1.0
CONFIDENT = 0.8


class Planner(Node):
    def __init__(self) -> None:
        super().__init__("example_planner")
        self.state, self.heard_s, self.plan = WorkflowState(), 0.0, ""
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(WorkflowState, "/surgwf/workflow_state", self.on_state, qos)
        self.create_timer(0.1, self.decide)  # A timer, because a dead monitor calls no callback.

    def on_state(self, state: WorkflowState) -> None:
        self.state, self.heard_s = state, time.monotonic()

    def decide(self) -> None:
        state = self.state
        age_s = state.frame_age_s + time.monotonic() - self.heard_s
        usable = state.status == WorkflowState.STATUS_OK and state.validated and age_s < FRESH_S
        plan = (
            f"assist with {state.task.name}"
            if usable and state.task.confidence >= CONFIDENT
            else "hold still"
        )
        if plan != self.plan:
            self.plan = plan
            print(plan, flush=True)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Planner())
