"""The monitor node. The executor's thread keeps time and serves; a worker thread recognises."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import SetBool

from surgwf_ros.case.clock import CaseClock, SimulatedClock
from surgwf_ros.case.journal import new_case_id
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError, decode
from surgwf_ros.frames.rate import RateGate
from surgwf_ros.frames.serialized import read_image, stamp_seconds
from surgwf_ros.inference.pipeline import Observation, Pipeline
from surgwf_ros.nodes.camera import CameraInput
from surgwf_ros.nodes.health import Health
from surgwf_ros.nodes.keeper import CaseKeeper
from surgwf_ros.nodes.outputs import Outputs
from surgwf_ros.nodes.parameters import read_parameters
from surgwf_ros.nodes.plumbing import MONITOR, NAMESPACE, ros
from surgwf_ros.nodes.worker import Worker
from surgwf_ros.outputs import messages
from surgwf_ros.pringle.monitor import PringleMonitor, PringleState
from surgwf_ros.pringle.record import Case
from surgwf_ros.srv import AcknowledgeAlert, CorrectClamp, NewCase

_TICK_S = 0.1
_REPEAT_S = 0.45
_MOST_COMPLAINTS = 20


class Job(NamedTuple):
    image: Any
    time_s: float
    case: Case
    arrived_s: float


class MonitorNode(Node):
    """`_lock` guards the case, the clocks and the publishers. Inference runs outside it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(MONITOR, namespace=NAMESPACE, **options)
        self.settings = read_parameters(self)
        self.pipeline = Pipeline(self.settings)
        self._camera = CameraInput(self, self.settings.image_topic, self._on_image)
        self._lock = threading.RLock()
        self._simulated = SimulatedClock() if self.get_parameter("use_sim_time").value else None
        self._keeper, self._outputs, self._health = CaseKeeper(self, self.settings), Outputs(self), Health()
        self._complaints: set[str] = set()
        self._lockstep = False
        self._recognised: Case | None = None  # The case that the recognisers remember.
        self._begin(self._keeper.first_case)

        self._serve(SetBool, "set_clamp", lambda call, _: self.pipeline.monitor.set_clamp(call.data))
        self._serve(
            CorrectClamp,
            "correct_clamp",
            lambda call, _: self.pipeline.monitor.set_clamp(call.clamped, call.seconds_ago),
        )
        self._serve(
            AcknowledgeAlert, "acknowledge_alert", lambda call, _: self.pipeline.monitor.acknowledge(call.id)
        )
        self._serve(NewCase, "new_case", self._new_case)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # States repeat even while /clock is paused.
        self.create_timer(_TICK_S, self._on_tick, clock=steady)
        self.create_timer(1.0, self._on_diagnostics, clock=steady)
        self._looked_s = 0.0
        # Subscribing only once the model is ready tells a replay when to start.
        loaded = self.create_guard_condition(self._camera.look)
        self.worker: Worker[Job] = Worker(self._load, loaded.trigger, self._answer)
        self._outputs.alerts(list(self._keeper.first_case.alerts.active.values()), self._keeper.first_case.id)
        self._advance(publish=True)
        self.worker.start()

    def _begin(self, case: Case) -> None:
        self.pipeline.monitor = PringleMonitor(self.settings, case, self._stamp_s)
        self._case_clock, self._gate = CaseClock(self._node_s(), case.now_s), RateGate(self.settings.rate_hz)
        self._began_s = case.now_s
        self._started_s, self._replay_stamp_s = float("inf"), -1.0
        self._latest: tuple[Observation, Any] | None = None  # With its image's header.

    def _stamp_s(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _node_s(self) -> float:
        return (
            self._simulated.read(self._stamp_s(), time.monotonic()) if self._simulated else time.monotonic()
        )

    def _load(self) -> None:
        self.pipeline.load()
        self.get_logger().info(f"ready: {self.pipeline.model_id} on {self.pipeline.backend}")
        if any(bundle.manifest.training.simulated for bundle in self.pipeline.bundles):
            self.get_logger().warning("this model knows only the simulator, and will not label real video")

    def _on_image(self, data: bytes, kind: str) -> None:
        with self._lock:
            try:
                image = read_image(data, kind)
            except FrameError as error:
                self._complain("undecodable", str(error))
                return
            case, frame_id, stamp_s = (
                self.pipeline.monitor.case,
                image.header.frame_id,
                stamp_seconds(image.header.stamp),
            )
            awaited = frame_id == messages.REPLAY_FRAME
            if awaited or frame_id == messages.REPLAY_EXTRA_FRAME:
                self._keeper.suspend(case)
                if stamp_s == self._replay_stamp_s or (self._lockstep and not awaited):
                    return  # It was sent again while we worked on it, or is not for us.
                self._replay_stamp_s = stamp_s
            self._lockstep = awaited
            time_s = self._case_clock.frame(stamp_s, self._node_s(), trusted=awaited)
            self._health.arrived(time_s)
            due, waiting = self._gate.due(time_s) or awaited, self.worker.waiting
            self._health.counts["dropped"] += due and waiting
            if due or waiting:
                self.worker.offer(Job(image, time_s, case, time.perf_counter()))

    def _answer(self, job: Job) -> None:
        self._started_s = job.time_s
        if job.case is not self._recognised:
            self._recognised = job.case
            self.pipeline.forget()
        started_s = time.perf_counter()
        try:
            rgb = decode(job.image)
            stages = {"queue": started_s - job.arrived_s, "decode": time.perf_counter() - started_s}
            observation = self.pipeline.recognise(rgb, job.time_s)
        except FrameError as error:
            self._complain("undecodable", str(error))
            stages, observation = {}, self.pipeline.interpret(error, job.time_s)
        except Exception as error:  # The clamp clock matters more than any one frame.
            reason = f"inference failed: {type(error).__name__}: {error}"
            self._complain("failed", reason)
            stages, observation = {}, Observation(job.time_s, Workflow(Status.UNKNOWN, reason))
        with self._lock:
            if job.case is not self.pipeline.monitor.case:
                return
            self._latest, self._started_s = (observation, job.image.header), float("inf")
            self._outputs.alerts(self.pipeline.commit(observation).alerts, job.case.id)
            shown = self._advance(publish=True)
            self._health.answered(
                stages | observation.stage_s | {"total": time.perf_counter() - job.arrived_s}
            )
        if shown:
            self._outputs.overlay(*shown)

    def _complain(self, kind: str, text: str) -> None:
        self._health.counts[kind] += 1
        if text not in self._complaints and len(self._complaints) < _MOST_COMPLAINTS:
            self._complaints.add(text)
            self.get_logger().error(f"skipping frames: {text}")

    def _advance(self, *, publish: bool) -> tuple[Observation, PringleState, Any] | None:
        """Bring the case up to now. Publish it if asked, if an alert changed, or if a repeat is due."""
        monitor = self.pipeline.monitor
        if self._lockstep and self.worker.busy:  # A replay waits for us, so a slow machine changes nothing.
            self._case_clock.hold(self._node_s())
        monitor.tick(self._case_clock.now(self._node_s()))
        changes = monitor.take_changes()
        self._outputs.alerts(changes, monitor.case.id)
        if not (publish or changes or time.monotonic() - self._outputs.published_s >= _REPEAT_S):
            return None
        observation, header, age_s = self._current(monitor.case.now_s)
        workflow, state = (
            messages.workflow_message(self.pipeline, observation, header, age_s),
            monitor.state(),
        )
        self._outputs.states(workflow, messages.pringle_message(state, self._stamp_s()))
        self._keeper.save(monitor.case)
        return observation, state, workflow.header

    def _current(self, now_s: float) -> tuple[Observation, Any, float]:
        """Return the last answer, its image's header and its age. A stale answer loses its labels."""
        timeout_s = self.settings.video_timeout_s
        waiting = Workflow(reason="waiting for video" if self.worker.ready else "loading the model")
        observation, header = self._latest or (Observation(self._began_s, waiting), messages.header(0))
        age_s = max(0.0, now_s - observation.time_s)
        if age_s > timeout_s and self.worker.ready:
            stale = Workflow(
                Status.NO_VIDEO, self._camera.problem or f"no frame has come for {timeout_s:g} s"
            )
            if now_s - self._started_s > timeout_s:
                stale = Workflow(Status.UNKNOWN, "inference has stalled")
            observation = Observation(observation.time_s, stale)
        return observation, header, age_s if self._latest else -1.0

    def _on_tick(self) -> None:
        if self.worker.failure:
            raise self.worker.failure
        if self.worker.ready and (self._latest is None or time.monotonic() - self._looked_s > 0.3):
            self._looked_s = time.monotonic()
            self._camera.look()
        with self._lock:
            shown = self._advance(publish=False)
        if shown:
            self._outputs.overlay(*shown)

    def _on_diagnostics(self) -> None:
        with self._lock:
            case = self.pipeline.monitor.case
            workflow = self._current(case.now_s)[0].workflow
            facts = {
                "image_topic": self._camera.topic,
                "device": str(self.pipeline.backend),
                "model": self.pipeline.model_id,
            }
            facts |= {"case_id": case.id, "journal": self._keeper.news}
            lost = workflow.status is Status.NO_VIDEO
            warnings = [
                workflow.reason * (not lost),
                self._keeper.problem,
                "the model is unvalidated" * (not self.pipeline.validated),
            ]
            status = self._health.status(
                self.get_fully_qualified_name(), facts, [workflow.reason * lost], warnings
            )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._outputs.diagnostics.publish(message)

    def _serve(self, kind: Any, name: str, act: Callable[[Any, Any], str]) -> None:
        def serve(call: Any, reply: Any) -> Any:
            with self._lock:
                self._advance(publish=False)
                try:
                    reply.message, reply.success = act(call, reply), True
                except InputError as error:
                    reply.message = str(error)
                self._advance(publish=True)
            self.get_logger().info(f"{name}: {reply.message}")
            return reply

        self.create_service(kind, name, serve)

    def _new_case(self, call: Any, reply: Any) -> str:
        if len(call.case_id) > 200 or not call.case_id.isprintable():
            raise InputError("case_id must be at most 200 printable characters")
        old = self.pipeline.monitor
        where = self._keeper.close(old.case)
        old.end()
        self._outputs.alerts(old.take_changes(), old.case.id)
        reply.case_id = call.case_id.strip() or new_case_id()
        self._begin(Case(reply.case_id))
        return f"closed {old.case.id}; {where}"


def run_monitor(arguments: Sequence[str]) -> None:
    with ros(arguments):
        node = MonitorNode()
        with suppress(KeyboardInterrupt):
            rclpy.spin(node, SingleThreadedExecutor())
        ended = node.worker.stop(timeout_s=0.5)
        with node._lock:
            node.destroy_node()
            if not ended:  # Unwinding the interpreter under a thread that is inside torch can crash.
                rclpy.try_shutdown()
                os._exit(0)
