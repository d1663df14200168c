"""Run the demo bundle over unseen simulated operations, whole and with random dropouts.

    python -m benchmarks.monitor [--operations 30] [--rate 1]

Cycles last minutes and the limits are scaled to match, so that many limits are crossed.
"""

import argparse

import numpy as np
from tqdm import trange

from benchmarks.common import EncoderMemory, print_table
from surgwf_ros.data.simulator.export import SimulatedRecording, true_labels
from surgwf_ros.data.simulator.script import Plan, Script
from surgwf_ros.evaluation.alert_scores import true_cycles
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.run import describe
from surgwf_ros.outputs.timeline import Timeline

FIRST_SEED = 500_000
LIMITS = {"clamp_limit_s": 240, "reperfusion_min_s": 90, "cumulative_limit_s": 700}
SEEN_S = 8.0  # A start counts as seen if no dropout touches this much of Knotting.


def dropouts(script: Script, random: np.random.Generator) -> list[tuple[float, float]]:
    """Drop 2 to 60 s about every three minutes, and once more near the start of every other cycle."""
    starts = [*random.uniform(0, script.duration_s, round(script.duration_s / 180))]
    starts += [cycle.start_s + random.uniform(-15, 15) for cycle in script.cycles if random.random() < 0.5]
    return [(start_s, start_s + np.exp(random.uniform(np.log(2), np.log(60)))) for start_s in starts]


def operate(script: Script, gaps: list[tuple[float, float]], pipelines: list[Pipeline]) -> list[Comparison]:
    truth, timelines = true_labels(script), [Timeline(detailed=True) for _ in pipelines]
    for pipeline in pipelines:
        pipeline.new_case()
    for frame in SimulatedRecording(script, pipelines[0].options.rate_hz).frames():
        rgb, dropped = frame.load(), any(start_s <= frame.time_s < end_s for start_s, end_s in gaps)
        for pipeline, timeline in zip(pipelines[: 2 - dropped], timelines, strict=False):
            describe(pipeline, pipeline.process(rgb, frame.time_s)).add_to(timeline)
    return [Comparison(str(script.seed), truth, timeline.finish()) for timeline in timelines]


def dropout_counts(case: Comparison, gaps: list[tuple[float, float]], pipeline: Pipeline) -> np.ndarray:
    """Count the over-limit cycles whose start was seen, those alerted late, missed starts, and silent ones."""
    counts, alerts, limit_s = np.zeros(4, int), case.timeline.alerts.values(), pipeline.options.clamp_limit_s

    def active(kind: str, from_s: float, to_s: float) -> bool:
        return any(
            a.kind == kind and a.onset_s <= to_s and (a.end_s is None or a.end_s >= from_s) for a in alerts
        )

    for start_s, end_s, _ in true_cycles(case.truth, pipeline.models.ontology):
        seen = not any(a < start_s + SEEN_S and b > start_s for a, b in gaps)
        if seen and end_s > start_s + limit_s:
            counts[:2] += 1, not active("clamp_time_exceeded", start_s + limit_s, start_s + limit_s)
        if not any(
            span.start_s <= start_s and span.end_s > start_s + SEEN_S
            for span in case.timeline.cycles.values()
        ):
            back_s = start_s + 25  # The first moment after Knotting at which there is video.
            for a, b in sorted(gaps):
                back_s = b if a <= back_s + 5 and b > back_s else back_s
            counts[2:] += 1, not active("clamp_uncertain", start_s, back_s + 10)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=30)
    parser.add_argument("--first", type=int, default=0, help="the operation to start at")
    parser.add_argument("--rate", type=float, default=1.0)
    parser.add_argument("--model", default="")
    arguments, memory = parser.parse_args(), EncoderMemory()
    options = Options.model_validate(LIMITS | {"rate_hz": arguments.rate, "model": arguments.model})
    pipelines = [memory.attach(Pipeline(options).load()) for _ in range(2)]
    whole, counts = [], np.zeros(4, int)
    for number in trange(arguments.first, arguments.operations, disable=None):
        random = np.random.default_rng(FIRST_SEED + number)
        plans = [
            Plan(random.uniform(120, 380), random.uniform(50, 200), random.random() > 0.3)
            for _ in range(1 + number % 4)
        ]
        script = Script(FIRST_SEED + number, plans)
        gaps = dropouts(script, random)
        clean, gappy = operate(script, gaps, pipelines)
        whole.append(clean)
        counts += dropout_counts(gappy, gaps, pipelines[1])
        memory.seen.clear()
        asked = [
            (round(a.onset_s), a.text) for a in clean.timeline.alerts.values() if a.kind == "clamp_uncertain"
        ]
        print(f"<!-- {script.seed}: {counts} {asked} -->", flush=True)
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
    rows += [
        ["with dropouts: late over-limit alerts", f"{counts[1]} of {counts[0]}"],
        ["with dropouts: missed starts with no question", f"{counts[3]} of {counts[2]}"],
    ]
    print_table(["figure", "value"], rows)


if __name__ == "__main__":
    main()
