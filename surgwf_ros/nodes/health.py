"""Count frames and time stages for /diagnostics."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from itertools import pairwise
from statistics import median

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

_WINDOW_S = 10.0
_TOLERATED_LOSS = 0.2


class Health:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter(
            dict.fromkeys(("received", "answered", "dropped", "undecodable", "failed"), 0)
        )
        self._arrivals: deque[tuple[float, float]] = deque(maxlen=2000)  # Steady time and case time.
        self._stages: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=100))
        self._past: deque[Counter[str]] = deque(maxlen=int(_WINDOW_S))

    def arrived(self, case_s: float) -> None:
        self.counts["received"] += 1
        self._arrivals.append((time.monotonic(), case_s))

    def answered(self, stage_s: Mapping[str, float]) -> None:
        self.counts["answered"] += 1
        for stage, seconds in stage_s.items():
            self._stages[stage].append(seconds)

    def status(
        self, name: str, facts: Mapping[str, str], errors: Iterable[str], warnings: Iterable[str]
    ) -> DiagnosticStatus:
        """Sum up the last seconds. Call it once a second."""
        now_s = time.monotonic()
        recent = [arrival for arrival in self._arrivals if now_s - arrival[0] < _WINDOW_S]
        steps: list[float] = [b[1] - a[1] for a, b in pairwise(recent)]
        # Frames that never arrived show as steps longer than the camera's usual one.
        lost = (
            max(0.0, 1 - len(steps) * median(steps) / sum(steps))
            if len(steps) > 3 and sum(steps) > 0
            else 0.0
        )
        lately = self.counts - (self._past[0] if self._past else Counter())
        self._past.append(self.counts.copy())
        faults = [error for error in errors if error]
        cautions = [
            f"about {lost:.0%} of frames are lost on the way" * (lost > _TOLERATED_LOSS),
            "inference cannot keep up with rate_hz"
            * (lately["dropped"] > _TOLERATED_LOSS * lately["answered"]),
            "frames cannot be decoded" * bool(lately["undecodable"]),
            "inference has failed" * bool(lately["failed"]),
            *warnings,
        ]
        values = {
            **facts,
            "input_rate_hz": f"{len(steps) / max(now_s - recent[0][0], 1e-3) if steps else 0:.1f}",
            "lost_share": f"{lost:.2f}",
            **{f"frames_{kind}": str(count) for kind, count in self.counts.items()},
            **{
                f"{stage}_latency_ms": f"{1000 * median(seconds):.2f}"
                for stage, seconds in self._stages.items()
            },
        }
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR
            if faults
            else DiagnosticStatus.WARN
            if any(cautions)
            else DiagnosticStatus.OK,
            name=name,
            message="; ".join(filter(None, [*faults, *cautions])) or "OK",
            hardware_id=facts["image_topic"],
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
