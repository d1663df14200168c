"""A planner that acts on the workflow and its forecast only while they are fresh and OK.

python examples/planner.py [--namespace /left]
"""

import argparse
import sys
import time
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.utilities import remove_ros_args
from surgwf_ros.msg import Forecast, WorkflowState

FRESH_S = 1.0
CONFIDENT = 0.8
LEAD_S = 120.0  # How long the robot needs to get ready for what comes next.


class Planner(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("example_planner", namespace=namespace)
        self.state = WorkflowState()
        self.state_heard_s = 0.0
        self.forecast = Forecast()
        self.forecast_heard_s = 0.0
        self.plan = ""
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(WorkflowState, "workflow_state", self.on_state, qos)
        self.create_subscription(Forecast, "forecast", self.on_forecast, qos)
        self.create_timer(0.1, self.decide)  # A timer, because a dead monitor calls no callback.

    def on_state(self, state: WorkflowState) -> None:
        self.state = state
        self.state_heard_s = time.monotonic()

    def on_forecast(self, forecast: Forecast) -> None:
        self.forecast = forecast
        self.forecast_heard_s = time.monotonic()

    def decide(self) -> None:
        plan = "hold still"
        if work := self.present_work():
            plan = f"assist with {work}"
            if coming := self.coming_work():
                plan += f", and get ready for {coming}"
        if plan != self.plan:
            self.plan = plan
            print(plan, flush=True)

    def present_work(self) -> str:
        """Name the task or, if that is not sure, whichever other level is. A level that the model lacks never is."""
        state = self.state
        usable = state.status == WorkflowState.STATUS_OK and state.validated
        if usable and is_fresh(state.frame_age_s, self.state_heard_s):
            for label in (state.task, state.step, state.phase, state.activity):
                if label.confidence >= CONFIDENT:
                    return label.name
        return ""

    def coming_work(self) -> str:
        """Name what comes next, once it may come soon. The interval's low end is too late one time in ten."""
        forecast = self.forecast
        usable = forecast.known and is_fresh(forecast.frame_age_s, self.forecast_heard_s)
        if usable and forecast.next.confidence >= CONFIDENT and forecast.current_left.low_s <= LEAD_S:
            return forecast.next.name
        return ""


def is_fresh(frame_age_s: float, heard_s: float) -> bool:
    return frame_age_s + time.monotonic() - heard_s < FRESH_S


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--namespace", default="/surgwf", help="the monitor's")
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Planner(arguments.namespace))
