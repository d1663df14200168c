"""Whether the fast paths give the answers of fp32 PyTorch, and of the live rate."""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import EncoderMemory
from benchmarks.fixtures import Fixtures, Row
from surgwf_ros.data.dataset import Dataset
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.data.simulator.export import SimulatedRecording
from surgwf_ros.data.simulator.script import Plan, Script
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.evaluation.pace import analysis_pipeline
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.results import Extras
from surgwf_ros.outputs.run import run
from surgwf_ros.outputs.timeline import Timeline

STRIDE_SEEDS = (600_000, 600_001, 600_002)


def answers(dataset: Dataset, options: Options) -> tuple[list[list[str]], float]:
    """Return the labels of each test frame, and their accuracy."""
    pipeline, cases, labels = Pipeline(options, offline=True).load(), [], []
    for case in dataset.split("test"):
        cases.append(Comparison(case.id, case.labels, Timeline()))
        steps = run(pipeline, case.open(), cases[-1].timeline, case.id, case.entry.stereo)
        labels += [
            [step.row.labels[level].name for level in pipeline.models.ontology.levels] for step in steps
        ]
    return labels, compute_metrics(cases, pipeline.models.ontology, options)["accuracy"]


def agreement(fixtures: Fixtures) -> Iterator[Row]:
    arguments = fixtures.arguments
    if not arguments.dataset:
        yield Row("Labels equal to fp32 PyTorch's", "needs --dataset")
        return
    dataset = load_dataset(arguments.dataset)
    for model in arguments.model or ["demo"]:
        fast, accuracy = answers(dataset, Options(model=model, precision=arguments.precision))
        reference, best = answers(dataset, Options(model=model, device="torch"))
        same, gap = (
            100 * np.mean([a == b for a, b in zip(fast, reference, strict=True)]),
            abs(accuracy - best),
        )
        what = f"`{Path(model).name}`: labels equal to fp32 PyTorch's, of {len(fast)} frames"
        yield Row(what, f"{same:.1f}%")
        yield Row("… accuracy", f"{accuracy:.1f}", f"{best:.1f}", f"{gap:.2f} apart")


def stride(fixtures: Fixtures) -> Iterator[Row]:
    """Compare `analyze`'s own rate with the live one, on simulated cases that the demo bundle has not seen."""
    live = Pipeline(Options(), offline=True)
    slower = analysis_pipeline(Options(), Extras())
    memory = EncoderMemory()
    pipelines = [memory.attach(pipeline.load()) for pipeline in (live, slower)]
    same: dict[str, list[bool]] = {level: [] for level in live.models.ontology.levels}
    gaps_s: list[float] = []
    for seed in STRIDE_SEEDS:
        script = Script(seed, [Plan(100, 40, effective=False), Plan(120, 40, effective=True)])
        timelines = Timeline(), Timeline()
        reference, found = (
            [step.row for step in run(pipeline, SimulatedRecording(script, 5), timeline, "")]
            for pipeline, timeline in zip(pipelines, timelines, strict=True)
        )
        times = [row.time_s for row in found]
        for row in reference:
            held = found[bisect_right(times, row.time_s) - 1]
            for level, flags in same.items():
                flags.append(row.labels[level].name == held.labels[level].name)
        for first, second in zip(*(timeline.cycles.values() for timeline in timelines), strict=True):
            gaps_s += [abs(first.start_s - second.start_s), abs(first.duration_s - second.duration_s)]
    shares = " / ".join(f"{100 * np.mean(flags):.1f}" for flags in same.values())
    what = f"`analyze` at {slower.options.rate_hz:g} Hz: time with the labels of 5 Hz, {' / '.join(same)}"
    yield Row(what, f"{shares}%")
    yield Row(
        f"… most difference in start or length, of {len(gaps_s) // 2} clamp cycles",
        f"{max(gaps_s):.1f} s",
    )
