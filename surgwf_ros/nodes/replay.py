"""Publish a recording as a camera, no faster than the monitor answers."""

import time
from collections.abc import Callable

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image

from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.rate import RateGate
from surgwf_ros.msg import WorkflowState
from surgwf_ros.nodes.plumbing import MONITOR, NAMESPACE, image_message, latched
from surgwf_ros.outputs import messages

_RESEND_S = 0.5
_POLL_S = 0.25
_DISCOVERY_S = 6.0  # Fast DDS announces a node every 3 s, and a subscription is seen before a state is heard.
_GIVE_UP_S = 20.0
_ALL_FRAMES_HZ = 1000.0


class ReplayNode(Node):
    def __init__(self, topic: str = "image", namespace: str = NAMESPACE) -> None:
        super().__init__("replay", namespace=namespace)
        self._publisher = self.create_publisher(Image, topic, 2)
        self._state: WorkflowState | None = None
        self._heard_s = 0.0
        self.create_subscription(WorkflowState, "workflow_state", self._on_state, latched(1))
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)

    def _on_state(self, state: WorkflowState) -> None:
        self._state, self._heard_s = state, time.monotonic()

    def spin_until(self, done: Callable[[], object], timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not done() and (left_s := deadline_s - time.monotonic()) > 0:
            self.spinner.spin_once(timeout_sec=min(left_s, 0.05))
        return bool(done())

    def _monitor_listens(self) -> bool:
        readers = self.get_subscriptions_info_by_topic(self._publisher.topic_name)
        monitors = {
            (info.node_namespace, info.node_name)
            for info in self.get_publishers_info_by_topic(self.resolve_topic_name("workflow_state"))
        }
        return self._state is not None and any((r.node_namespace, r.node_name) in monitors for r in readers)

    def _only_others_listen(self) -> bool:
        monitor = self._state or self.count_publishers(self.resolve_topic_name("workflow_state"))
        return bool(self._publisher.get_subscription_count()) and not monitor

    def wait(self, *, for_monitor: bool, check: Callable[[], None] = lambda: None) -> None:
        """Wait until the monitor is ready or, if there is none, until anything else subscribes."""
        started_s = unheard_s = time.monotonic()
        topic, monitor = self._publisher.topic_name, f"{self.get_namespace()}/{MONITOR}"
        while not self.spin_until(self._monitor_listens, _POLL_S):
            check()
            if not for_monitor and self._only_others_listen():
                if time.monotonic() - unheard_s > _DISCOVERY_S:
                    self.get_logger().warning(f"found no monitor, so playing to the other readers of {topic}")
                    return
                continue
            unheard_s = time.monotonic()
            loading = self._state is not None and self._state.reason == "loading the model"
            if not loading and unheard_s - started_s > _DISCOVERY_S:
                self.get_logger().warning(
                    f"waiting for {monitor} to read {topic}; start it, or name its image_topic with --to",
                    once=True,
                )

    def play(self, recording: Recording, speed: float, *, progress: bool = True) -> None:
        """Publish every frame at `speed`, or as fast as possible if it is 0. Call `wait` first."""
        gate = RateGate(self._state.rate_hz) if self._state else None
        # At top speed the frames between the due ones would never be on time, so they are not even decoded.
        rate_hz = self._state.rate_hz if self._state and not speed else _ALL_FRAMES_HZ
        target_s, last_s = time.monotonic(), None
        with recording.progress("replaying", shown=progress) as reached:
            for time_s, rgb in recording.pictures(rate_hz):
                due = bool(gate and gate.due(time_s))
                step_s = (time_s - last_s) / speed if speed and last_s is not None else 0.0
                target_s, last_s = max(target_s + step_s, time.monotonic() - 0.1), time_s
                if isinstance(rgb, FrameError) or (gate and not due and time.monotonic() > target_s + step_s):
                    continue
                self.spin_until(lambda: False, target_s - time.monotonic())
                frame_id = messages.REPLAY_FRAME if due else messages.REPLAY_EXTRA_FRAME
                image = image_message(rgb, messages.header(time_s, frame_id))
                self._publisher.publish(image)
                if due:
                    self._await_answer(image)
                reached(time_s)
        self.spin_until(lambda: False, 0.3)  # Lets the last messages arrive.

    def _await_answer(self, image: Image) -> None:
        while not self.spin_until(lambda: self._state and self._state.header == image.header, _RESEND_S):
            if time.monotonic() - self._heard_s > _GIVE_UP_S:
                raise InputError(f"the monitor has been silent for {_GIVE_UP_S:.0f} s, so the replay stops")
            self._publisher.publish(image)
