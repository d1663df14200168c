"""Count frames and time stages for /diagnostics."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from surgwf_ros.inference.live import Fault, Result

_WINDOW_S = 10
_MOST_ARRIVALS = 200 * _WINDOW_S  # Enough for any camera.
_TIMED_FRAMES = 100
_LEAST_STEPS = 4  # Fewer say nothing of a camera's usual step.
_TOLERATED_LOSS = 0.2
_MOST_LOGGED_FAULTS = 20  # Their texts may all differ.


class _Arrival(NamedTuple):
    steady_s: float
    stamp_s: float


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._counts = Counter(received=0, answered=0, dropped=0, undecodable=0, failed=0)
        self._past_counts: deque[Counter[str]] = deque(maxlen=_WINDOW_S)
        self._arrivals: deque[_Arrival] = deque(maxlen=_MOST_ARRIVALS)
        self._stages: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_TIMED_FRAMES))
        self._logged_faults: set[str] = set()

    def arrived(self, stamp_s: float) -> None:
        self._counts["received"] += 1
        self._arrivals.append(_Arrival(time.monotonic(), stamp_s))

    def dropped(self) -> None:
        self._counts["dropped"] += 1

    def answered(self, result: Result) -> None:
        self._counts["answered"] += 1
        total_s = time.perf_counter() - result.job.arrived_s
        for stage, seconds in (result.observation.stage_s | {"total": total_s}).items():
            self._stages[stage].append(seconds)
        if result.fault:
            self.fault(result.fault, result.observation.workflow.reason)

    def fault(self, fault: Fault, text: str) -> None:
        """Count it, and log each text once."""
        self._counts[fault.value] += 1
        if text not in self._logged_faults and len(self._logged_faults) < _MOST_LOGGED_FAULTS:
            self._logged_faults.add(text)
            self._node.get_logger().error(f"skipping frames: {text}")

    def publish(self, facts: Mapping[str, str], errors: Sequence[str], warnings: Sequence[str]) -> None:
        """Sum up the last seconds. Call it once a second."""
        rate_hz, lost_share = self._input()
        warnings = [*self._warnings(lost_share), *warnings]
        values = {**facts, "input_rate_hz": f"{rate_hz:.1f}", "lost_share": f"{lost_share:.2f}"}
        for kind, count in self._counts.items():
            values[f"frames_{kind}"] = str(count)
        for stage, seconds in self._stages.items():
            values[f"{stage}_latency_ms"] = f"{1000 * median(seconds):.2f}"
        if errors:
            level = DiagnosticStatus.ERROR
        elif warnings:
            level = DiagnosticStatus.WARN
        else:
            level = DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message="; ".join([*errors, *warnings]) or "OK",
            hardware_id=facts["image_topic"],
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def _input(self) -> tuple[float, float]:
        """Return the rate at which frames arrive, and the share that never did."""
        now_s = time.monotonic()
        recent = [arrival for arrival in self._arrivals if now_s - arrival.steady_s < _WINDOW_S]
        steps = [later.stamp_s - earlier.stamp_s for earlier, later in pairwise(recent)]
        rate_hz = len(steps) / (now_s - recent[0].steady_s) if steps else 0.0
        if len(steps) < _LEAST_STEPS or sum(steps) <= 0:
            return rate_hz, 0.0
        # Frames that never arrived show as steps longer than the camera's usual one.
        return rate_hz, max(0.0, 1 - len(steps) * median(steps) / sum(steps))

    def _warnings(self, lost_share: float) -> list[str]:
        lately = self._counts - (self._past_counts[0] if self._past_counts else Counter())
        self._past_counts.append(self._counts.copy())
        warnings = []
        if lost_share > _TOLERATED_LOSS:
            warnings.append(f"about {lost_share:.0%} of frames are lost on the way")
        if lately["dropped"] > _TOLERATED_LOSS * lately["answered"]:
            warnings.append("inference cannot keep up with rate_hz")
        if lately["undecodable"]:
            warnings.append("frames cannot be decoded")
        if lately["failed"]:
            warnings.append("inference has failed")
        return warnings
