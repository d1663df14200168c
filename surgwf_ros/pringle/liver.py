"""What the liver's look says about the clamp."""

import math
from collections import deque
from typing import NamedTuple

from surgwf_ros.pringle.baseline import Baseline
from surgwf_ros.pringle.blocking import EXPIRES_S, Blocking, BlockingJudge
from surgwf_ros.pringle.colour import ColourTrend
from surgwf_ros.pringle.evidence import Colour, Evidence, Look, Region
from surgwf_ros.pringle.perfusion import Perfusion, PerfusionTrend
from surgwf_ros.pringle.readings import NO_BASELINE, Reading, read_colour, read_network
from surgwf_ros.pringle.record import CaseRecord

__all__ = ["LiverWatch", "Perfusion"]

_SAME_KNOTTING_S = 5.0  # Knotting frames that lie further apart belong to two attempts.
_KEPT_FRAMES = 600  # Far more than come before a Knotting is confirmed.


class _KnottingFrame(NamedTuple):
    time_s: float
    ineffective: float
    weight_s: float


class LiverWatch:
    """Keep the running cycle's blocking verdict, and the liver's perfusion, up to date."""

    def __init__(self, record: CaseRecord) -> None:
        self._record = record
        self._colour = ColourTrend()
        self._baseline = Baseline()
        self._perfusion = PerfusionTrend()
        self._knotting: deque[_KnottingFrame] = deque(maxlen=_KEPT_FRAMES)
        self._usual_light: float | None = None
        self._lit_s = 0.0
        self._frame_s = -math.inf  # Of the last frame, usable or not.
        self._no_verdict = ""  # Why frames like the last can never give one.
        self._problem = ""  # Why the last reading could not vouch for the clamp.
        self._settle_s = 0.0
        self._judged = False  # Whether the last frame was of a phase in which the model judges.

    def observe(self, time_s: float, evidence: Evidence, weight_s: float, *, tightening: bool) -> None:
        """Take a usable frame that stands for `weight_s`. It is `tightening` if Knotting is confirmed in it."""
        self._frame_s = time_s
        self._no_verdict = evidence.no_verdict
        self._settle_s = evidence.settle_s
        self._colour.observe(evidence.region, weight_s)
        self._learn_light(evidence, weight_s)
        reading = self._read(evidence, self._learn_baseline(time_s, evidence, weight_s))
        self._judged = reading != Reading()
        if self._judged:
            self._problem = reading.problem
        if reading.level is not None:
            self._perfusion.observe(time_s, reading.level, weight_s)
        if not evidence.settle_s:
            self._remember_knotting(time_s, reading, weight_s)
        cycle = self._record.running
        if cycle is None:
            return
        judge = cycle.blocking
        if tightening:
            judge.tightened_s = time_s
        judge.colour_before = judge.colour_before or self._colour.smoothed
        judge.expire(time_s)
        if not evidence.settle_s:
            self._judge_knotting(judge, time_s, evidence)
        elif reading.ineffective is not None and not self._is_settling(time_s) and evidence.role != "opens":
            judge.observe(time_s, reading.ineffective, weight_s, settled=True)

    def unusable_frame(self, reason: str) -> None:
        self._frame_s = self._record.now_s
        self._no_verdict = reason

    def _learn_baseline(self, time_s: float, evidence: Evidence, weight_s: float) -> Look | None:
        """Return the unclamped look. Once any cycle has run, a stopped clock is no proof of an open clamp."""
        cycles = self._record.cycles
        starts = [cycle.start_s for cycle in cycles if cycle.end_s != cycle.start_s]  # Not the cancelled.
        if not starts:
            self._baseline.observe(time_s, evidence.role, evidence.look, weight_s)
        learned = self._baseline.look(min(starts, default=math.inf))
        if not cycles:
            return learned
        if self._baseline.has_samples:  # After a restart it has none, and the record's stands.
            cycles[0].blocking.baseline = learned
        return cycles[0].blocking.baseline

    def _learn_light(self, evidence: Evidence, weight_s: float) -> None:
        if cycle := self._record.running:
            cycle.blocking.usual_light = cycle.blocking.usual_light or self._usual_light
        elif evidence.light is not None and evidence.role is None and weight_s > 0:
            self._lit_s += weight_s
            usual = self._usual_light or evidence.light
            self._usual_light = usual + (evidence.light - usual) * weight_s / self._lit_s

    def _read(self, evidence: Evidence, baseline: Look | None) -> Reading:
        if evidence.no_verdict:
            return Reading()
        if evidence.darkening:
            return read_colour(evidence, evidence.darkening, baseline)
        stored = (cycle.blocking.usual_light for cycle in reversed(self._record.cycles))
        return read_network(evidence, baseline, self._usual_light or next(filter(None, stored), None))

    def _remember_knotting(self, time_s: float, reading: Reading, weight_s: float) -> None:
        if self._knotting and time_s - self._knotting[-1].time_s > _SAME_KNOTTING_S:
            self._knotting.clear()
        if reading.ineffective is not None:
            self._knotting.append(_KnottingFrame(time_s, reading.ineffective, weight_s))

    def _judge_knotting(self, judge: BlockingJudge, time_s: float, evidence: Evidence) -> None:
        """Judge for a model that knows Knotting only. Its verdict holds while the liver stays in sight."""
        if not judge.seen_s:  # The cycle is new or reopened, so the frames that confirmed it count too.
            frames = list(self._knotting)
        elif self._judged:
            frames = [self._knotting[-1]]
        else:
            frames = []
        for frame in frames:
            judge.observe(frame.time_s, frame.ineffective, frame.weight_s, settled=False)
        if judge.verdict is Blocking.EFFECTIVE and not evidence.no_verdict:
            judge.supported_s = time_s

    def _is_settling(self, now_s: float) -> bool:
        cycle = self._record.running
        return cycle is not None and now_s < cycle.blocking.tightened_s + self._settle_s

    @property
    def verdict(self) -> Blocking:
        cycle = self._record.running
        return cycle.blocking.verdict_at(self._record.now_s) if cycle else Blocking.UNKNOWN

    @property
    def perfusion(self) -> Perfusion:
        """Whether the liver has its unclamped colour now, with or without a running cycle."""
        return self._perfusion.at(self._record.now_s)

    @property
    def reason(self) -> str:
        """Why a closed clamp has no verdict."""
        now_s = self._record.now_s
        cycle = self._record.running
        if cycle is None or self.verdict is not Blocking.UNKNOWN:
            return ""
        if now_s - self._frame_s > EXPIRES_S:
            return "no video is being recognised"
        if self._no_verdict:
            return self._no_verdict
        if self._is_settling(now_s) and self._problem != NO_BASELINE:
            return "the liver needs time to darken after clamping"
        if not self._judged and not self._settle_s and not cycle.blocking.seen_s:
            return (
                "the model judges blocking only during Knotting, and has no evidence from it that still holds"
            )
        if not self._judged and self._settle_s:
            return "the model does not judge blocking in this phase"
        return self._problem or "the evidence since clamping is too little or too mixed"

    @property
    def region(self) -> Region:
        return self._colour.region

    @property
    def colour_change(self) -> Colour:
        cycle = self._record.running
        return self._colour.change_since(cycle.blocking.colour_before if cycle else None)
