"""The `check` command."""

import json
import logging
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from surgwf_ros.cli.offline import print_tables
from surgwf_ros.data.check import CaseCheck, check_cases, dataset_problems
from surgwf_ros.data.labels.drafts import MARK
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.errors import InputError
from surgwf_ros.outputs.table import Table

_CASES_A_TABLE = 8


def check(arguments: Namespace) -> None:
    dataset = load_dataset(arguments.dataset, allow_drafts=True)
    for unrecorded in dataset.unrecorded:
        _ = unrecorded.labels  # They have no row in the tables, but a bad one is refused.
    logging.disable(logging.WARNING)  # The findings hold each warning, under its case.
    try:
        cases = check_cases(dataset.cases, pictures=not arguments.labels_only)
    finally:
        logging.disable(logging.NOTSET)
    problems = dataset_problems(dataset, cases)
    if arguments.json:
        print(json.dumps({"cases": [_as_json(case) for case in cases], "problems": problems}, indent=1))
    else:
        print_tables([_cases_table(cases), _files_table(cases), *_class_tables(cases)])
        _print_problems(cases, problems)
    if failed := [case for case in cases if case.error]:
        raise InputError(
            f"{len(failed)} of {len(cases)} cases cannot be read; case {failed[0].id}: {failed[0].error}"
        )


def _as_json(case: CaseCheck) -> dict[str, object]:
    return asdict(case) | {"files": {path: reading._asdict() for path, reading in case.files.items()}}


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _cases_table(cases: list[CaseCheck]) -> Table:
    rows = []
    for case in cases:
        labelled = ", ".join(f"{level} {share:.0%}" for level, share in case.labelled.items())
        usable = "" if case.usable is None else f"{case.usable:.0%}"
        if case.draft:
            labelled += f" ({MARK} draft)"
        rows.append([case.id, case.split, _clock(case.duration_s), labelled or "cannot be read", usable])
    return Table(title="Cases", columns=["case", "split", "length", "labelled", "usable"], rows=rows)


def _files_table(cases: list[CaseCheck]) -> Table:
    rows = [[case.id, Path(path).name, *reading] for case in cases for path, reading in case.files.items()]
    return Table(title="Label files", columns=["case", "file", "layout", "shape", "unit"], rows=rows)


def _class_tables(cases: list[CaseCheck]) -> Iterator[Table]:
    """Give each level a table, with a column for each case. Many cases take several, to fit a terminal."""
    for track in dict.fromkeys(track for case in cases for track in case.class_s):
        having = [case for case in cases if track in case.class_s]
        names = dict.fromkeys(name for case in having for name in case.class_s[track])
        for first in range(0, len(having), _CASES_A_TABLE):
            shown = having[first : first + _CASES_A_TABLE]
            times = [case.class_s[track] for case in shown]
            rows = [
                [name, *(_clock(time[name]) if name in time else "-" for time in times)] for name in names
            ]
            yield Table(title=f"Time by {track}", columns=["", *(case.id for case in shown)], rows=rows)


def _print_problems(cases: list[CaseCheck], problems: list[str]) -> None:
    lines = [
        f"case {case.id}: {problem}" for case in cases for problem in (case.error, *case.problems) if problem
    ]
    lines += problems
    print("What looks wrong" if lines else "Nothing looks wrong.")
    for line in lines:
        print(f" - {line}")
