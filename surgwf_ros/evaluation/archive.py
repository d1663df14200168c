"""`surgwf analyze` on many recordings: a folder for each, and one table across them."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.analyze import analyze
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.outputs.cases_table import CaseSummary, summarise, write_cases_table
from surgwf_ros.outputs.files import check_free, check_not_replaced
from surgwf_ros.outputs.results import RESULT_NAMES, Extras

log = logging.getLogger(__name__)
TABLE = "cases.csv"
_PROGRESS = "progress.json"


class _Progress(BaseModel):
    """What a recording's folder is being filled from, and its summary once that is done."""

    job: str
    summary: CaseSummary | None = None


def analyze_archive(
    pipeline: Pipeline,
    paths: Sequence[Path],
    out: Path,
    extras: Extras,
    *,
    topic: str | None,
    fps: float | None,
    overwrite: bool,
) -> list[CaseSummary]:
    """Skip what an earlier run of the same job finished, and carry on past a recording that fails."""
    names = _folder_names(paths)
    resuming = any((out / name / _PROGRESS).exists() for name in names)
    check_free(out, [TABLE, "timeline.csv"], overwrite=overwrite or resuming)
    check_not_replaced(paths, [out / name / result for name in names for result in RESULT_NAMES])
    pipeline.models.load()  # A model that does not load is not the fault of any recording.
    summaries = []
    for name, path in zip(names, paths, strict=True):
        try:
            job = _job(pipeline, path, (extras, topic, fps))
            summary = _finished(out / name, job, overwrite=overwrite)
            if summary is None:
                summary = _run(pipeline, open_recording(path, topic=topic, fps=fps), out / name, extras, job)
        except (InputError, OSError) as error:
            log.error("%s", error)
            summary = CaseSummary(case=name, recording=str(path), problem=str(error), failed=True)
        summaries.append(summary)
    out.mkdir(parents=True, exist_ok=True)
    write_cases_table(out / TABLE, summaries, pipeline.models.ontology)
    return summaries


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


def _finished(folder: Path, job: str, *, overwrite: bool) -> CaseSummary | None:
    """Return this job's summary if it is done. Refuse a folder that holds another job's results."""
    try:
        progress = _Progress.model_validate_json((folder / _PROGRESS).read_bytes())
    except (FileNotFoundError, ValueError):
        progress = None
    if overwrite or progress is None or progress.job != job:
        check_free(folder, RESULT_NAMES, overwrite=overwrite)
        return None
    return progress.summary if (folder / "report.html").exists() else None


def _run(pipeline: Pipeline, recording: Recording, folder: Path, extras: Extras, job: str) -> CaseSummary:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _PROGRESS).write_text(_Progress(job=job).model_dump_json(), encoding="utf-8")
    summary = summarise(folder.name, recording, analyze(pipeline, recording, folder, extras))
    (folder / _PROGRESS).write_text(_Progress(job=job, summary=summary).model_dump_json(), encoding="utf-8")
    return summary
