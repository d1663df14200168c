"""The commands that analyse and score. Each imports its own modules, so that the others start quickly."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterable

from surgwf_ros.cli.options import settings
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.pace import analysis_pipeline
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.files import check_free, check_not_replaced
from surgwf_ros.outputs.results import RESULT_NAMES, Extras
from surgwf_ros.outputs.table import Table
from surgwf_ros.pringle.limits import Limits

log = logging.getLogger(__name__)
_CONSOLE_WIDTH = 200  # A table is not wrapped to fit the terminal.


def print_tables(tables: Iterable[Table]) -> None:
    import rich.table
    from rich.console import Console
    from rich.text import Text  # It keeps brackets in a user's names from being read as markup.

    console = Console(width=_CONSOLE_WIDTH)
    for table in tables:
        grid = rich.table.Table(box=None)
        for name in table["columns"]:
            grid.add_column(Text(name))
        for row in table["rows"]:
            grid.add_row(*(Text(str(cell)) for cell in row))
        console.print(Text(table["title"], "bold"), grid if table["rows"] else "", "")


def analyze(arguments: Namespace) -> None:
    from surgwf_ros.data.labels.drafts import warn_of_drafts
    from surgwf_ros.data.labels.resolve import read_recording_labels, resolve
    from surgwf_ros.data.recordings.open import open_recording
    from surgwf_ros.evaluation import analyze as analysis

    extras = Extras(bag=arguments.bag, overlay=arguments.overlay, cut=arguments.cut, images=arguments.images)
    if len(arguments.recordings) > 1 or arguments.cluster:
        _analyze_archive(arguments, extras)
        return
    parts = [*arguments.recordings, *arguments.then]
    check_not_replaced([*parts, *(arguments.labels or ())], [arguments.out / name for name in RESULT_NAMES])
    check_free(arguments.out, RESULT_NAMES, overwrite=arguments.overwrite)
    recording = open_recording(parts, topic=arguments.topic, fps=arguments.fps)
    pipeline = analysis_pipeline(settings(Options, arguments), extras)
    files = read_recording_labels(arguments.labels or (), recording, parts, fps=arguments.fps)
    truth = resolve(files, pipeline.models.ontology, duration_s=recording.duration_s if files else 0.0)
    truth_is_draft = warn_of_drafts(files)
    timeline = analysis.analyze(
        pipeline, recording, arguments.out, extras, truth, truth_is_draft=truth_is_draft
    )
    if not timeline.tracks.keys() & set(pipeline.models.ontology.levels):
        log.warning("no frame was labelled; the `reason` column of timeline.csv says why")
    written = [name for name in extras.names() if (arguments.out / name).exists()]
    print(f"Wrote {', '.join(written)} in {arguments.out}")


def _analyze_archive(arguments: Namespace, extras: Extras) -> None:
    from surgwf_ros.evaluation.archive import TABLE, analyze_archive
    from surgwf_ros.evaluation.label_next import RANKING, rank_recordings, ranking_table, write_ranking

    if arguments.then or arguments.labels:
        raise InputError("--then and --labels belong to one recording that is analysed alone")
    pipeline = analysis_pipeline(settings(Options, arguments), extras)
    summaries = analyze_archive(
        pipeline,
        arguments.recordings,
        arguments.out,
        extras,
        topic=arguments.topic,
        fps=arguments.fps,
        overwrite=arguments.overwrite,
        cluster=arguments.cluster,
    )
    failed = sum(summary.failed for summary in summaries)
    ranking = rank_recordings(summaries, arguments.out, pipeline.models)
    write_ranking(arguments.out / RANKING, ranking)
    print_tables([ranking_table(ranking)])
    print(
        f"Wrote {TABLE}, {RANKING} and the results of {len(summaries) - failed} recordings in {arguments.out}"
    )
    if failed:
        raise InputError(f"{failed} of {len(summaries)} recordings failed; {TABLE} says why")


def evaluate(arguments: Namespace) -> None:
    from surgwf_ros.data.loading import load_dataset
    from surgwf_ros.evaluation import evaluate as evaluation
    from surgwf_ros.evaluation.summary import summary_tables

    check_free(arguments.out, evaluation.OUTPUTS, overwrite=arguments.overwrite)
    pipeline = Pipeline(settings(Options, arguments), offline=True)
    dataset = load_dataset(arguments.dataset, allow_drafts=arguments.allow_drafts)
    metrics = evaluation.evaluate(
        pipeline,
        dataset,
        arguments.out,
        split=arguments.split,
        allow_seen=arguments.allow_seen,
        images=arguments.images,
    )
    print_tables(summary_tables(metrics))
    print(f"Wrote metrics.json and report.html in {arguments.out}")


def score(arguments: Namespace) -> None:
    from surgwf_ros.evaluation import score as scoring
    from surgwf_ros.evaluation.summary import summary_tables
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
        print_tables([*summary_tables(metrics), *metrics["papers"].values()])
