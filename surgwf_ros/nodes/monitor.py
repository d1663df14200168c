"""The monitor node. It carries messages to and from a running case, which only the executor's thread touches."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from surgwf_ros.case.clock import SimulatedClock
from surgwf_ros.case.journal_policy import JournalPolicy
from surgwf_ros.case.running import RunningCase
from surgwf_ros.case.workflow import Status
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.serialized import read_image
from surgwf_ros.inference.live import Fault, Job
from surgwf_ros.inference.models import Models
from surgwf_ros.nodes.camera import CameraInput
from surgwf_ros.nodes.context import log_through, ros
from surgwf_ros.nodes.convert import frame_source
from surgwf_ros.nodes.health import Health
from surgwf_ros.nodes.parameters import Parameters, read_parameters
from surgwf_ros.nodes.publishers import Publishers
from surgwf_ros.nodes.qos import MONITOR, NAMESPACE
from surgwf_ros.nodes.services import create_services
from surgwf_ros.nodes.worker import Worker

_TICK_S = 0.1
_DIAGNOSTICS_S = 1.0
_WORKER_STOP_S = 0.5  # Longer than a frame takes, and short enough for launch not to escalate its signal.


class MonitorNode(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__(MONITOR, namespace=NAMESPACE, **options)
        log_through(self)
        parameters = read_parameters(self)
        self.models = Models(parameters)
        self._camera = CameraInput(self, parameters.image_topic, self._on_image)
        self._journal = JournalPolicy(
            self._journal_folder(parameters), resume_within_s=parameters.resume_within_s
        )
        self._case = RunningCase(
            parameters,
            watches_clamp=self.models.ontology.clamp is not None,
            clock=self._case_clock(),
            stamp=lambda _: self._ros_time_s(),
            journal=self._journal,
        )
        self._outputs = Publishers(self, self.models, parameters.rate_hz)
        self._health = Health(self)
        create_services(self, self._case, self._publish)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # States repeat even while /clock is paused.
        self.create_timer(_TICK_S, self._on_tick, clock=steady)
        self.create_timer(_DIAGNOSTICS_S, self._on_diagnostics, clock=steady)
        self._worker = Worker(self.models, self.create_guard_condition(self._on_worker).trigger)
        self._on_tick()
        self._worker.start()

    def close(self) -> bool:
        """Stop, and return whether the worker's thread has ended."""
        ended = self._worker.stop(_WORKER_STOP_S)
        self._journal.close()
        self.destroy_node()
        return ended

    def _ros_time_s(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _case_clock(self) -> Callable[[], float]:
        if not self.get_parameter("use_sim_time").value:
            return time.monotonic
        simulated = SimulatedClock()
        return lambda: simulated.read(self._ros_time_s(), time.monotonic())

    def _journal_folder(self, parameters: Parameters) -> Path | None:
        """Each node name and DDS domain has a journal of its own, so that two rigs never swap clamps."""
        if not parameters.state_dir or self.get_parameter("use_sim_time").value:
            return None
        name = self.get_fully_qualified_name().replace("/", "-")
        return Path(parameters.state_dir).expanduser() / f"domain-{self.context.get_domain_id()}{name}"

    def _publish(self) -> None:
        self._outputs.publish(self._case.take_state())

    def _on_image(self, data: bytes, message_type: str) -> None:
        try:
            image = read_image(data, message_type)
        except FrameError as error:
            self._health.fault(Fault.UNDECODABLE, str(error))
            return
        frame = self._case.admit(frame_source(image.header))
        if frame is None:
            return
        self._health.arrived(frame.time_s)
        replaces_another = self._worker.has_waiting_job
        if frame.due and replaces_another:
            self._health.dropped()
        if frame.due or replaces_another:
            self._worker.offer(Job(image, frame))

    def _on_worker(self) -> None:
        if self._worker.failure:
            raise self._worker.failure
        if self._worker.ready and not self._case.model_ready:
            self._on_model_ready()
        while self._worker.results:
            result = self._worker.results.popleft()
            self._case.answer(result.job.frame, result.observation)
            self._publish()
            self._health.answered(result)

    def _on_model_ready(self) -> None:
        self._case.model_ready = True
        self.get_logger().info(f"ready: {self.models.id} on {self.models.backend}")
        if self.models.simulated:
            self.get_logger().warning("this model knows only the simulator, and will not label real video")
        self._camera.follow_publishers()  # Subscribing only now tells a replay when to start.

    def _on_tick(self) -> None:
        if self._case.model_ready:
            self._camera.follow_publishers()
            self._case.video_problem = self._camera.problem
        self._case.tick()
        if self._case.alerts_changed or self._outputs.repeat_due:
            self._publish()

    def _on_diagnostics(self) -> None:
        facts = {
            "image_topic": self._camera.topic,
            "device": str(self.models.backend),
            "model": self.models.id,
            "case_id": self._case.id,
            "journal": self._journal.news,
        }
        errors = []
        warnings = []
        workflow = self._case.current_observation().workflow
        if workflow.status is Status.NO_VIDEO:
            errors.append(workflow.reason)
        elif workflow.reason:
            warnings.append(workflow.reason)
        if self._journal.problem:
            warnings.append(self._journal.problem)
        if not self.models.validated:
            warnings.append("the model is unvalidated")
        self._health.publish(facts, errors, warnings)


def run_monitor(arguments: Sequence[str]) -> None:
    with ros(arguments):
        node = MonitorNode()
        with suppress(KeyboardInterrupt):
            rclpy.spin(node, SingleThreadedExecutor())
        if not node.close():  # Unwinding the interpreter under a thread that is inside torch can crash.
            rclpy.try_shutdown()
            os._exit(0)
