"""Run the demo bundle over unseen simulated operations, whole and with random dropouts.

    python -m benchmarks.monitor [--operations 12] [--rate 1]

Cycles last minutes and the limits are scaled to match, so that many limits are crossed.
"""

import argparse
from collections import Counter

import numpy as np
from tqdm import trange

from benchmarks.common import EncoderMemory, print_table
from surgwf_ros.data.simulator.export import SimulatedRecording, true_labels
from surgwf_ros.data.simulator.script import Plan, Script
from surgwf_ros.evaluation.alert_scores import TOLERANCE_S
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.run import describe
from surgwf_ros.outputs.timeline import Timeline
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.visibility import STEADY_S

FIRST_SEED = 500_000
LIMITS = {"clamp_limit_s": 240, "reperfusion_min_s": 90, "cumulative_limit_s": 700}
SEEN_S = 8.0  # A start counts as caught if a clock that began by then runs this far into it.


def dropouts(script: Script, random: np.random.Generator) -> list[tuple[float, float]]:
    """Drop 2 to 60 s about every three minutes, and once more near the start of every other cycle."""
    starts = [*random.uniform(0, script.duration_s, round(script.duration_s / 180))]
    starts += [cycle.start_s + random.uniform(-15, 15) for cycle in script.cycles if random.random() < 0.5]
    return [(start_s, start_s + np.exp(random.uniform(np.log(2), np.log(60)))) for start_s in starts]


class Run:
    """One pipeline's timeline, and the times at which a high-priority alert about the limit began and ended."""

    def __init__(self, pipeline: Pipeline) -> None:
        pipeline.new_case()
        self._pipeline = pipeline
        self.timeline = Timeline(detailed=True)
        self._urgent_since_s: dict[int, float] = {}

    def take(self, rgb: np.ndarray, time_s: float) -> None:
        result = describe(self._pipeline, self._pipeline.process(rgb, time_s))
        result.add_to(self.timeline)
        for row in result.alert_rows:
            if row.priority is Priority.HIGH and row.kind in (Kind.CLAMP_TIME_EXCEEDED, Kind.CLAMP_UNCERTAIN):
                self._urgent_since_s.setdefault(row.id, row.time_s)

    def urgent_between(self, from_s: float, to_s: float) -> bool:
        for alert_id, since_s in self._urgent_since_s.items():
            end_s = self.timeline.alerts[alert_id].end_s
            if since_s <= to_s and (end_s is None or end_s >= from_s):
                return True
        return False

    def asked_between(self, from_s: float, to_s: float) -> bool:
        return any(
            alert.kind == "clamp_uncertain"
            and alert.onset_s <= to_s
            and (alert.end_s is None or alert.end_s >= from_s)
            for alert in self.timeline.alerts.values()
        )


def operate(script: Script, gaps: list[tuple[float, float]], pipelines: list[Pipeline]) -> tuple[Run, Run]:
    """Run an operation whole, and with the gaps."""
    whole, gappy = map(Run, pipelines)
    for frame in SimulatedRecording(script, pipelines[0].options.rate_hz).frames():
        rgb = frame.load()
        whole.take(rgb, frame.time_s)
        if not any(start_s <= frame.time_s < end_s for start_s, end_s in gaps):
            gappy.take(rgb, frame.time_s)
    whole.timeline.finish()
    gappy.timeline.finish()
    return whole, gappy


def safety(script: Script, run: Run, gaps: list[tuple[float, float]]) -> Counter[str]:
    """Count the over-limit cycles and those alerted in time, and the missed starts and those asked about."""
    counts: Counter[str] = Counter()
    for cycle in script.cycles:
        limit_s = cycle.start_s + LIMITS["clamp_limit_s"]
        if cycle.end_s > limit_s:
            counts["over limit"] += 1
            counts["in time"] += run.urgent_between(limit_s, limit_s + TOLERANCE_S)
        spans = run.timeline.cycles.values()
        if not any(span.start_s <= cycle.start_s and span.end_s > cycle.start_s + SEEN_S for span in spans):
            back_s = cycle.tight_s  # The first moment after Knotting at which there is steady video.
            for gap_start_s, gap_end_s in sorted(gaps):
                if gap_start_s <= back_s + STEADY_S:
                    back_s = max(back_s, gap_end_s)
            counts["missed"] += 1
            counts["asked"] += run.asked_between(cycle.start_s, back_s + TOLERANCE_S)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=12)
    parser.add_argument("--first", type=int, default=0, help="the operation to start at")
    parser.add_argument("--rate", type=float, default=1.0)
    parser.add_argument("--model", default="")
    arguments, memory = parser.parse_args(), EncoderMemory()
    options = Options.model_validate(LIMITS | {"rate_hz": arguments.rate, "model": arguments.model})
    pipelines = [memory.attach(Pipeline(options).load()) for _ in range(2)]
    whole = []
    counts: dict[str, Counter[str]] = {"whole": Counter(), "with dropouts": Counter()}
    for number in trange(arguments.first, arguments.operations, disable=None):
        random = np.random.default_rng(FIRST_SEED + number)
        plans = [
            Plan(random.uniform(120, 380), random.uniform(50, 200), random.random() > 0.3)
            for _ in range(1 + number % 4)
        ]
        script = Script(FIRST_SEED + number, plans)
        gaps = dropouts(script, random)
        clean, gappy = operate(script, gaps, pipelines)
        whole.append(Comparison(str(script.seed), true_labels(script), clean.timeline))
        counts["whole"] += safety(script, clean, [])
        counts["with dropouts"] += safety(script, gappy, gaps)
        memory.seen.clear()
    metrics = compute_metrics(whole, pipelines[0].models.ontology, options)
    alerts = metrics["alerts"]
    rows = [
        [f"{level} accuracy", f"{metrics['levels'][level]['mean']['accuracy']:.1f}%"]
        for level in pipelines[0].models.ontology.levels
    ]
    rows += [[name.replace("_", " "), round(value, 2)] for name, value in alerts.items() if name != "kinds"]
    rows += [
        [
            kind,
            "{due} due, {detection_rate:.0f}% raised, "
            "median delay {median_delay_s:.1f} s, worst {worst_delay_s:.1f} s".format(**found),
        ]
        for kind, found in alerts["kinds"].items()
    ]
    for name, found in counts.items():
        rows.append(
            [f"{name}: over-limit cycles alerted in time", f"{found['in time']} of {found['over limit']}"]
        )
        rows.append([f"{name}: late or missed starts asked about", f"{found['asked']} of {found['missed']}"])
    print_table(["figure", "value"], rows)


if __name__ == "__main__":
    main()
