"""The commands that analyse and score."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from surgwf_ros.cli.options import settings
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.files import check_free
from surgwf_ros.pringle.limits import Limits

log = logging.getLogger(__name__)


def _print(tables: Iterable[dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(width=200)
    for found in tables:
        table = Table(*(Column(Text(name)) for name in found["columns"]), box=None)
        for row in found["rows"]:
            table.add_row(*(Text(str(cell)) for cell in row))
        console.print(Text(found["title"], "bold"), table if found["rows"] else "", "")


def analyze(arguments: Namespace) -> None:
    from surgwf_ros.data.labels.resolve import read_labels, resolve
    from surgwf_ros.data.recordings.open import open_recording
    from surgwf_ros.evaluation import analyze as analysis

    extras = analysis.Extras(arguments.bag, arguments.overlay, arguments.cut, arguments.images)
    check_free(arguments.out, extras.names(), overwrite=arguments.overwrite)
    recording = open_recording(arguments.recording, topic=arguments.topic, fps=arguments.fps)
    pipeline = Pipeline(settings(Options, arguments), offline=True)
    files = [read_labels(path, arguments.fps, recording.path.name) for path in arguments.labels or ()]
    truth = resolve(files, pipeline.models.ontology, duration_s=recording.duration_s)
    timeline = analysis.analyze(pipeline, recording, arguments.out, extras, truth)
    if not timeline.tracks.keys() & set(pipeline.models.ontology.levels):
        log.warning("no frame was labelled; the `reason` column of timeline.csv says why")
    print(
        f"Wrote {', '.join(name for name in extras.names() if (arguments.out / name).exists())} in {arguments.out}"
    )


def evaluate(arguments: Namespace) -> None:
    from surgwf_ros.data.dataset import load_dataset
    from surgwf_ros.evaluation import evaluate as evaluation
    from surgwf_ros.evaluation.metrics import summary_tables

    check_free(arguments.out, evaluation.OUTPUTS, overwrite=arguments.overwrite)
    pipeline, dataset = Pipeline(settings(Options, arguments), offline=True), load_dataset(arguments.dataset)
    metrics = evaluation.evaluate(
        pipeline,
        dataset,
        arguments.out,
        split=arguments.split,
        allow_seen=arguments.allow_seen,
        images=arguments.images,
    )
    _print(summary_tables(metrics))
    print(f"Wrote metrics.json and report.html in {arguments.out}")


def score(arguments: Namespace) -> None:
    from surgwf_ros.evaluation import score as scoring
    from surgwf_ros.evaluation.metrics import summary_tables
    from surgwf_ros.ontology import load_ontology

    metrics = scoring.score(
        arguments.truth,
        arguments.predicted,
        fps=arguments.fps,
        background=arguments.background,
        ontology=load_ontology(*arguments.ontology) if arguments.ontology else None,
        limits=settings(Limits, arguments),
    )
    if arguments.json:
        print(json.dumps(metrics, indent=1))
    else:
        _print([*summary_tables(metrics), *metrics["papers"].values()])
