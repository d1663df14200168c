"""`surgwf analyze` on many recordings: a folder for each, and one table across them."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from surgwf_ros.cluster import run_on_cluster
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.analyze import analyze
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.cases_table import CaseSummary, summarise, write_cases_table
from surgwf_ros.outputs.files import PROGRESS, check_free, check_not_replaced
from surgwf_ros.outputs.results import RESULT_NAMES, Extras

log = logging.getLogger(__name__)
TABLE = "cases.csv"


class _Progress(BaseModel):
    """What a recording's folder is being filled from, and its summary once that is done."""

    job: str
    summary: CaseSummary | None = None


class _Task(NamedTuple):
    """One recording to analyse. Its paths are absolute, so that a worker can take it."""

    path: Path
    folder: Path
    extras: Extras
    topic: str | None
    fps: float | None
    job: str


def analyze_archive(
    pipeline: Pipeline,
    paths: Sequence[Path],
    out: Path,
    extras: Extras,
    *,
    topic: str | None,
    fps: float | None,
    overwrite: bool,
    cluster: str = "",
) -> list[CaseSummary]:
    """Skip what an earlier run of the same job finished, and carry on past a recording that fails."""
    path_of = dict(zip(_folder_names(paths), paths, strict=True))
    resuming = any((out / name / PROGRESS).exists() for name in path_of)
    check_free(out, [TABLE, "timeline.csv"], overwrite=overwrite or resuming)
    check_not_replaced(paths, [out / name / result for name in path_of for result in RESULT_NAMES])
    summaries: dict[str, CaseSummary] = {}

    def note(name: str, outcome: CaseSummary | Exception) -> None:
        if isinstance(outcome, Exception):
            log.error("%s: %s", name, outcome)
            outcome = CaseSummary(case=name, recording="", problem=str(outcome), failed=True)
        summaries[name] = replace(outcome, recording=str(path_of[name]))

    tasks = []
    for name, path in path_of.items():
        try:
            job = _job(pipeline, path, (extras, topic, fps))
            if summary := _finished(out / name, job, overwrite=overwrite):
                note(name, summary)
            else:
                tasks.append(_Task(path.absolute(), out.absolute() / name, extras, topic, fps, job))
        except (InputError, OSError) as error:
            note(name, error)
    for task, outcome in _run_on_cluster(pipeline, tasks, cluster) if cluster else _run_here(pipeline, tasks):
        note(task.folder.name, outcome)
    out.mkdir(parents=True, exist_ok=True)
    in_order = [summaries[name] for name in path_of]
    write_cases_table(out / TABLE, in_order, pipeline.models.ontology)
    return in_order


def _run_here(pipeline: Pipeline, tasks: Sequence[_Task]) -> Iterator[tuple[_Task, CaseSummary | Exception]]:
    for task in tasks:
        pipeline.models.load()  # A model that does not load is not the fault of any recording.
        try:
            yield task, _run(pipeline, task)
        except (InputError, OSError) as error:
            yield task, error


def _run_on_cluster(
    pipeline: Pipeline, tasks: Sequence[_Task], cluster: str
) -> Iterator[tuple[_Task, CaseSummary | Exception]]:
    folders = ",".join(str(bundle.folder.absolute()) for bundle in pipeline.models.bundles)
    work = partial(_run_on_worker, pipeline.options.model_copy(update={"model": folders}), pipeline.models.id)
    for done, (task, outcome) in enumerate(run_on_cluster(cluster, work, tasks), start=1):
        if isinstance(outcome, CaseSummary) and _read_progress(task.folder) != _done(task, outcome):
            raise InputError(
                f"the workers do not share {task.folder.parent}; choose an --out that all of them see"
            )
        log.info("%s has ended: %d of %d", task.folder.name, done, len(tasks))
        yield task, outcome


def _run_on_worker(options: Options, model_id: str, task: _Task) -> CaseSummary:
    return _run(_worker_pipeline(options, model_id), task)


@lru_cache(maxsize=1)
def _worker_pipeline(options: Options, model_id: str) -> Pipeline:
    pipeline = Pipeline(options, offline=True)
    if pipeline.models.id != model_id:
        raise InputError(f"a worker finds another model at {options.model}")
    return pipeline


def _folder_names(paths: Sequence[Path]) -> list[str]:
    """Name each folder after its recording, with as many parent folders as it takes to tell them apart."""
    parts = [
        path.absolute().with_suffix("").parts[1:] if path.is_file() else path.absolute().parts[1:]
        for path in paths
    ]
    for depth in range(1, max(map(len, parts)) + 1):
        names = [re.sub(r"[^\w-]", "_", "-".join(own[-depth:])) for own in parts]
        repeated = [name for name, count in Counter(name.casefold() for name in names).items() if count > 1]
        if not repeated:
            return names
    raise InputError(f"two recordings would share the folder {repeated[0]}; rename one, or leave it out")


def _job(pipeline: Pipeline, path: Path, arguments: object) -> str:
    """Name all that decides a recording's results."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    options = pipeline.options.model_dump(exclude={"model", "device"})
    identity = (stamps, arguments, pipeline.models.id, options)
    return hashlib.sha256(repr(identity).encode()).hexdigest()


def _read_progress(folder: Path) -> _Progress | None:
    try:
        return _Progress.model_validate_json((folder / PROGRESS).read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _finished(folder: Path, job: str, *, overwrite: bool) -> CaseSummary | None:
    """Return this job's summary if it is done. Refuse a folder that holds another job's results."""
    progress = _read_progress(folder)
    if overwrite or progress is None or progress.job != job:
        check_free(folder, RESULT_NAMES, overwrite=overwrite)
        return None
    return progress.summary if (folder / "report.html").exists() else None


def _run(pipeline: Pipeline, task: _Task) -> CaseSummary:
    recording = open_recording(task.path, topic=task.topic, fps=task.fps)
    folder = task.folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / PROGRESS).write_text(_Progress(job=task.job).model_dump_json(), encoding="utf-8")
    summary = summarise(folder.name, recording, analyze(pipeline, recording, folder, task.extras))
    (folder / PROGRESS).write_text(_done(task, summary).model_dump_json(), encoding="utf-8")
    return summary


def _done(task: _Task, summary: CaseSummary) -> _Progress:
    return _Progress(job=task.job, summary=summary)
