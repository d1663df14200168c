"""Say which of several analysed recordings to label next, and why."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from surgwf_ros.data.dataset import recording_fingerprint
from surgwf_ros.inference.models import Models
from surgwf_ros.outputs.cases_table import CaseSummary
from surgwf_ros.outputs.checksum import is_edited
from surgwf_ros.outputs.csv_tables import as_text, number_cell, table_writer
from surgwf_ros.outputs.files import DRAFT
from surgwf_ros.outputs.hindsight import DOUBT_COLUMN
from surgwf_ros.outputs.table import Table
from surgwf_ros.outputs.wording import clock_time

RANKING = "label_next.csv"
_COLUMNS = ("rank", "case", "recording", "duration_s", "doubt", "why")
_LEAST_USABLE = 0.5  # Training refuses a case that loses more than half of its labelled frames.
_WORTH_SAYING = 0.005  # A smaller share would be printed as 0%.
_MOSTLY = 0.5
_MOST_PRINTED = 5


class Candidate(NamedTuple):
    summary: CaseSummary
    why: str
    doubt: float | None = None  # Its mean, with unfamiliar time counted as 1. None if it is left out.


def rank_recordings(summaries: Sequence[CaseSummary], out: Path, models: Models) -> list[Candidate]:
    """Put the most doubted first, and those that are left out last.

    Doubt is a mean and not a sum, since a longer recording also takes longer to label.
    """
    candidates = [_candidate(summary, out / summary.case / DRAFT, models) for summary in summaries]
    return sorted(candidates, key=lambda candidate: (candidate.doubt is None, -(candidate.doubt or 0)))


def _candidate(summary: CaseSummary, draft: Path, models: Models) -> Candidate:
    usable_s = summary.answered_s + summary.unfamiliar_s
    if is_edited(draft):
        return Candidate(summary, f"its {DRAFT} has been edited already")
    if summary.failed:
        return Candidate(summary, "it could not be analysed")
    seen = {case.recording for bundle in models.bundles for case in bundle.manifest.training.cases}
    if recording_fingerprint([Path(summary.recording)]) in seen:
        return Candidate(summary, "the model was trained on it")
    if not draft.is_file():
        return Candidate(summary, f"its {DRAFT} has been moved away")
    if usable_s <= _LEAST_USABLE * summary.duration_s:
        return Candidate(summary, "at least half of its pictures are unusable")
    level = models.ontology.levels[0]
    length_s, doubted_s = _seconds_by_label(draft, level)
    reasons = []
    unfamiliar = summary.unfamiliar_s / usable_s
    if unfamiliar >= _WORTH_SAYING:
        warning = ", so see that it shows your procedure" if unfamiliar > _MOSTLY else ""
        reasons.append(f"{unfamiliar:.0%} of it is unlike the training cases{warning}")
    if length_s:
        worst = max(length_s, key=lambda label: doubted_s[label] / length_s[label])
        where = f", and highest in the {level} {worst}" if worst and doubted_s[worst] else ""
        reasons.append(f"the draft's doubt is {sum(doubted_s.values()) / sum(length_s.values()):.2f}{where}")
    return Candidate(summary, "; ".join(reasons), sum(doubted_s.values()) / usable_s + unfamiliar)


def _seconds_by_label(draft: Path, level: str) -> tuple[dict[str, float], dict[str, float]]:
    """Return the time that an unedited draft gives each label of this level, plain and weighted by doubt."""
    length_s: dict[str, float] = defaultdict(float)
    doubted_s: dict[str, float] = defaultdict(float)
    with draft.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            row_s = float(row["end"]) - float(row["start"])
            length_s[row[level]] += row_s
            doubted_s[row[level]] += float(row[DOUBT_COLUMN]) * row_s
    return length_s, doubted_s


def write_ranking(path: Path, ranking: Sequence[Candidate]) -> None:
    with table_writer(path, _COLUMNS) as write:
        for rank, (summary, why, doubt) in enumerate(ranking, start=1):
            cells = {
                "rank": "" if doubt is None else str(rank),
                "case": as_text(summary.case),
                "recording": as_text(summary.recording),
                "duration_s": "" if summary.failed else number_cell(summary.duration_s, 1),
                "doubt": number_cell(doubt, 3),
                "why": why,
            }
            write(cells)


def ranking_table(ranking: Sequence[Candidate]) -> Table:
    rows = [
        [str(rank), summary.case, clock_time(summary.duration_s), why]
        for rank, (summary, why, doubt) in enumerate(ranking[:_MOST_PRINTED], start=1)
        if doubt is not None
    ]
    title = "Label next, the most doubted first" if rows else f"None is left to label; {RANKING} says why"
    return Table(title=title, columns=["", "case", "length", "why"], rows=rows)
