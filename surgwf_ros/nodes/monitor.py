"""The monitor node. It carries messages to and from a running case, which only the executor's thread touches."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from surgwf_ros.case.clock import SimulatedClock
from surgwf_ros.case.journal_policy import JournalPolicy
from surgwf_ros.case.moment import steady_s
from surgwf_ros.case.running import RunningCase
from surgwf_ros.case.workflow import Status
from surgwf_ros.errors import BAD_INPUT, InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.pictures import Picture, is_packet, still_picture
from surgwf_ros.frames.serialized import read_image
from surgwf_ros.inference.live import Fault, Job
from surgwf_ros.inference.live_video import LiveVideo
from surgwf_ros.inference.models import Models, ModelSummary
from surgwf_ros.nodes.camera import CameraInput
from surgwf_ros.nodes.context import log_through, ros
from surgwf_ros.nodes.convert import frame_source
from surgwf_ros.nodes.health import Health
from surgwf_ros.nodes.namesake import NameClaim, instance_name
from surgwf_ros.nodes.parameters import describe_limits, follow_limit_changes, read_parameters
from surgwf_ros.nodes.publishers import Publishers
from surgwf_ros.nodes.qos import MONITOR, NAMESPACE
from surgwf_ros.nodes.services import create_services
from surgwf_ros.nodes.worker import Loaded, LoadFailed, Worker

_TICK_S = 0.1
_DIAGNOSTICS_S = 1.0
_WORKER_STOP_S = 0.5  # Longer than a frame takes, and short enough for launch not to escalate its signal.


class MonitorNode(Node):
    def __init__(self, arguments: Sequence[str] = (), namespace: str = NAMESPACE, **options: Any) -> None:
        super().__init__(MONITOR, namespace=namespace, **options)
        log_through(self)
        self._settings = parameters = read_parameters(self, [*arguments, *(options.get("cli_args") or ())])
        self._camera = CameraInput(self, parameters.image_topic, self._on_image)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # States repeat even while /clock is paused.
        self._name_claim = NameClaim(self, steady)
        self._journal = JournalPolicy(self._journal_folder(), resume_within_s=parameters.resume_within_s)
        self._case = RunningCase(
            parameters, clock=self._case_clock(), stamp=lambda _: self._ros_time_s(), journal=self._journal
        )
        self._models = ModelSummary()
        self._model_problem = ""
        self._subscribing = False  # Subscribing only once a model is ready tells a replay when to start.
        checked = self._check_models()
        self.get_logger().info(f"limits in force: {describe_limits(self._case.limits)}")
        self._outputs = Publishers(self, parameters.rate_hz)
        self._health = Health(self)
        create_services(self, self._case, self._publish)
        follow_limit_changes(self, self._case, self._publish)
        self.create_timer(_TICK_S, self._on_tick, clock=steady)
        self.create_timer(_DIAGNOSTICS_S, self._on_diagnostics, clock=steady)
        self._worker = Worker(parameters, self.create_guard_condition(self._on_worker).trigger)
        self._video = LiveVideo(self.create_guard_condition(self._on_video).trigger)
        self._on_tick()
        self._worker.start(checked)

    def close(self) -> bool:
        """Stop, and return whether the worker's thread has ended."""
        self._video.stop()
        ended = self._worker.stop(_WORKER_STOP_S)
        self._journal.close()
        self._name_claim.release()
        self.destroy_node()
        return ended

    def _check_models(self) -> Models | None:
        """Refuse a bad bundle or device before anything is published."""
        try:
            models = Models(self._settings)
        except (InputError, OSError) as error:
            self._on_load_failed(error)
            return None
        self._models = models.summary
        return models

    def _ros_time_s(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _case_clock(self) -> Callable[[], float]:
        if not self.get_parameter("use_sim_time").value:
            return steady_s
        simulated = SimulatedClock()
        return lambda: simulated.read(self._ros_time_s(), steady_s())

    def _journal_folder(self) -> Path | None:
        """Each node name and DDS domain has a journal of its own, so that two rigs never swap clamps."""
        if not self._settings.state_dir or self.get_parameter("use_sim_time").value:
            return None
        return Path(self._settings.state_dir).expanduser() / instance_name(self)

    def _publish(self) -> None:
        self._outputs.publish(self._case.take_state(), self._models)

    def _on_image(self, data: bytes, message_type: str) -> None:
        try:
            image = read_image(data, message_type)
        except FrameError as error:
            self._health.fault(Fault.UNDECODABLE, str(error))
            return
        if not is_packet(image):
            self._on_picture(still_picture(image))
        elif not self._video.offer(image):
            self._health.fault(Fault.UNDECODABLE, "video packets arrive faster than they can be decoded")

    def _on_video(self) -> None:
        while self._video.pictures:
            self._on_picture(self._video.pictures.popleft())

    def _on_picture(self, picture: Picture) -> None:
        frame = self._case.admit(frame_source(picture.header))
        if frame is None:
            return
        self._health.arrived(frame.time_s)
        replaces_another = self._worker.has_waiting_job
        if frame.due and replaces_another:
            self._health.dropped()
        if frame.due or replaces_another:
            self._worker.offer(Job(picture.load, frame))

    def _on_worker(self) -> None:
        while self._worker.events:
            event = self._worker.events.popleft()
            if isinstance(event, Loaded):
                self._on_loaded(event.summary)
            elif isinstance(event, LoadFailed):
                self._on_load_failed(event.error)
            else:
                self._case.answer(event.job.frame, event.observation)
                self._publish()
                self._health.answered(event)

    def _on_loaded(self, models: ModelSummary) -> None:
        self._models = models
        self._model_problem = ""
        assert models.ontology is not None
        self._case.model_loaded(
            self._settings.model, models.id, watches_clamp=models.ontology.clamp is not None
        )
        self._outputs.publish_ontology(models.ontology, models.id)
        self.get_logger().info(f"ready: {models.id} on {models.device}")
        if models.simulated:
            self.get_logger().warning("this model knows only the simulator, and will not label real video")
        self._subscribing = True
        self._camera.follow_publishers()

    def _on_load_failed(self, error: Exception) -> None:
        if not self._case.outlasts_failure_of(self._settings.model):
            raise error
        problem = f"the model cannot be loaded: {error}"
        if problem != self._model_problem:
            self.get_logger().error(f"{problem}; the clamp clock goes on, and loading will be tried again")
        self._model_problem = problem
        self._case.model_failed(problem)

    def _on_tick(self) -> None:
        # Fast DDS can lose the trigger of a guard condition (ros2/rmw_fastrtps#895). A replay would then wait
        # for ever for an answer that is ready, so each tick also collects what the threads have left.
        self._on_video()
        self._on_worker()
        if self._subscribing:
            self._camera.follow_publishers()
            self._case.video_problem = self._camera.problem
        self._case.tick()
        if self._case.alerts_changed or self._outputs.repeat_due:
            self._publish()

    def _on_diagnostics(self) -> None:
        facts = {
            "image_topic": self._camera.topic,
            "device": self._models.device,
            "model": self._models.id,
            "case_id": self._case.id,
            "journal": self._journal.news,
        }
        errors = []
        warnings = []
        workflow = self._case.current_observation().workflow
        if workflow.status is Status.NO_VIDEO or self._model_problem:
            errors.append(self._model_problem or workflow.reason)
        elif workflow.reason:
            warnings.append(workflow.reason)
        if self._journal.problem:
            warnings.append(self._journal.problem)
        if not self._models.validated:
            warnings.append("the model is unvalidated")
        self._health.publish(facts, errors, warnings)


def run_monitor(arguments: Sequence[str], namespace: str) -> None:
    with ros(arguments):
        node = MonitorNode(arguments, namespace)
        try:
            with suppress(KeyboardInterrupt):
                rclpy.spin(node, SingleThreadedExecutor())
        except InputError as error:
            if node.close():
                raise
            node.get_logger().error(str(error))
            _exit_at_once(BAD_INPUT)
        if not node.close():
            _exit_at_once(0)


def _exit_at_once(status: int) -> NoReturn:
    """Unwinding the interpreter under a thread that is inside torch can crash."""
    rclpy.try_shutdown()
    os._exit(status)
