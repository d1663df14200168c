"""Publish a recording as a camera, no faster than the monitor answers."""

import time
import uuid
from collections.abc import Callable

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import Image

from surgwf_ros.case.running import LOADING
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.rate import RateGate
from surgwf_ros.msg import WorkflowState
from surgwf_ros.nodes.convert import image_message
from surgwf_ros.nodes.qos import MONITOR, NAMESPACE, latched
from surgwf_ros.outputs import messages
from surgwf_ros.srv import AnnounceReplay

_RESEND_S = 0.5
_POLL_S = 0.25
_DISCOVERY_S = 6.0  # Fast DDS announces a node every 3 s, and a subscription is seen before a state is heard.
_LONGEST_SILENCE_S = 20.0  # Time enough for launch to respawn the monitor.
_LONGEST_ANSWER_S = 60.0  # Any model takes less for a frame. Time spent loading one does not count.
_ALL_FRAMES_HZ = 1000.0
_MOST_CATCH_UP_S = 0.1  # After waiting for the monitor, frames are not rushed out to make up for more.
_DRAIN_S = 0.3  # Lets the last messages arrive.
_SPIN_S = 0.05


class ReplayNode(Node):
    def __init__(self, topic: str = "image", namespace: str = NAMESPACE, *, depth: int = 2) -> None:
        super().__init__("replay", namespace=namespace)
        self._publisher = self.create_publisher(Image, topic, depth)
        self._state: WorkflowState | None = None
        self._heard_s = 0.0
        self.create_subscription(WorkflowState, "workflow_state", self._on_state, latched(1))
        self._announcer = self.create_client(AnnounceReplay, "announce_replay")
        self._frame_id = f"replay_{uuid.uuid4().hex[:8]}"  # No camera shares it.
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)

    def _on_state(self, state: WorkflowState) -> None:
        self._state = state
        self._heard_s = time.monotonic()

    def spin_until(self, done: Callable[[], object], timeout_s: float) -> bool:
        deadline_s = time.monotonic() + timeout_s
        while not done() and (left_s := deadline_s - time.monotonic()) > 0:
            self.spinner.spin_once(timeout_sec=min(left_s, _SPIN_S))
        return bool(done())

    def spin_for(self, seconds: float) -> None:
        self.spin_until(lambda: False, seconds)

    def _monitor_listens(self) -> bool:
        readers = self.get_subscriptions_info_by_topic(self._publisher.topic_name)
        monitors = {
            (info.node_namespace, info.node_name)
            for info in self.get_publishers_info_by_topic(self.resolve_topic_name("workflow_state"))
        }
        return self._state is not None and any((r.node_namespace, r.node_name) in monitors for r in readers)

    def _monitor_loads(self) -> bool:
        return self._state is not None and self._state.reason == LOADING

    def _only_others_listen(self) -> bool:
        monitor = self._state or self.count_publishers(self.resolve_topic_name("workflow_state"))
        return bool(self._publisher.get_subscription_count()) and not monitor

    def wait(self, *, for_monitor: bool, check: Callable[[], None] = lambda: None) -> None:
        """Wait until the monitor is ready or, if there is none, until anything else subscribes."""
        started_s = unheard_s = time.monotonic()
        topic = self._publisher.topic_name
        monitor = f"{self.get_namespace()}/{MONITOR}"
        while not self.spin_until(self._monitor_listens, _POLL_S):
            check()
            if not for_monitor and self._only_others_listen():
                if time.monotonic() - unheard_s > _DISCOVERY_S:
                    self.get_logger().warning(f"found no monitor, so playing to the other readers of {topic}")
                    return
                continue
            unheard_s = time.monotonic()
            if not self._monitor_loads() and unheard_s - started_s > _DISCOVERY_S:
                self.get_logger().warning(
                    f"waiting for {monitor} to read {topic}; start it, or name its image_topic with --to",
                    once=True,
                )

    def play(self, recording: Recording, speed: float, *, progress: bool = True) -> None:
        """Publish every frame at `speed`, or as fast as possible if it is 0. Call `wait` first."""
        try:
            self._play(recording, speed, progress=progress)
        finally:
            if self._state:
                self._announce(AnnounceReplay.Request(finished=True))
        self.spin_for(_DRAIN_S)

    def _play(self, recording: Recording, speed: float, *, progress: bool) -> None:
        gate = RateGate(self._state.rate_hz) if self._state else None
        # At top speed the frames between the due ones would never be on time, so they are not even decoded.
        rate_hz = self._state.rate_hz if self._state and not speed else _ALL_FRAMES_HZ
        send_at_s = time.monotonic()
        previous_s: float | None = None
        with recording.progress("replaying", shown=progress) as reached:
            for time_s, rgb in recording.pictures(rate_hz):
                due = gate is not None and gate.due(time_s)
                step_s = (time_s - previous_s) / speed if speed and previous_s is not None else 0.0
                previous_s = time_s
                send_at_s = max(send_at_s + step_s, time.monotonic() - _MOST_CATCH_UP_S)
                too_late = time.monotonic() > send_at_s + step_s
                if isinstance(rgb, FrameError) or (gate and not due and too_late):
                    continue
                self.spin_for(send_at_s - time.monotonic())
                image = image_message(rgb, messages.header(time_s, self._frame_id))
                if due:
                    self._deliver(image)
                else:
                    self._publisher.publish(image)
                reached(time_s)

    def _deliver(self, image: Image) -> None:
        """Announce and send a frame until it is answered. The monitor may have been respawned meanwhile."""
        sent_s = waiting_since_s = time.monotonic()
        while not self._send(image):
            now_s = time.monotonic()
            if now_s - max(self._heard_s, sent_s) > _LONGEST_SILENCE_S:
                raise InputError(
                    f"the monitor has been silent for {_LONGEST_SILENCE_S:.0f} s, so the replay stops"
                )
            if self._monitor_loads():
                waiting_since_s = now_s
            if now_s - waiting_since_s > _LONGEST_ANSWER_S:
                raise InputError(
                    f"the monitor has not answered a frame for {_LONGEST_ANSWER_S:.0f} s, so the replay stops; "
                    "see its log and /diagnostics"
                )

    def _send(self, image: Image) -> bool:
        """Return whether the frame was answered before it is time to send it again."""
        if not self._announce(AnnounceReplay.Request(header=image.header)):
            return False
        self._publisher.publish(image)
        return self.spin_until(lambda: self._state and self._state.header == image.header, _RESEND_S)

    def _announce(self, request: AnnounceReplay.Request) -> bool:
        reply = self._announcer.call_async(request)
        if not self.spin_until(reply.done, _RESEND_S):
            self._announcer.remove_pending_request(reply)
        return reply.done()
