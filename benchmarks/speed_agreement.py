"""Whether the fast path gives fp32 PyTorch's answers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.fixtures import Fixtures, Row, yes
from surgwf_ros.data.dataset import Dataset
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.run import run
from surgwf_ros.outputs.timeline import Timeline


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
        yield Row("Labels equal to fp32 PyTorch's", "needs --dataset", "", "", "≥ 99%", "untested")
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
        yield Row(what, f"{same:.1f}%", "", "", "≥ 99%", yes(same >= 99))
        yield Row(
            "… accuracy", f"{accuracy:.1f}", f"{best:.1f}", f"{gap:.2f} apart", "≤ 0.5", yes(gap <= 0.5)
        )
