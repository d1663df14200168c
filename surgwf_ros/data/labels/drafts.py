"""Labels that a model made, and that nobody has reviewed yet."""

import logging
import re
from collections.abc import Iterable

from surgwf_ros.data.labels.columns import Table
from surgwf_ros.data.labels.header import Role
from surgwf_ros.data.labels.tracks import RawLabels
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold

log = logging.getLogger(__name__)
# It is a cell of each row, because a spreadsheet keeps those when it saves, sorts or filters.
MARK = "model-labelled"
CHECK_COLUMN = "check"  # It names the stretches most worth checking.
# "(2) 4:10 to 4:25: ...", where 2 is its rank. A cell may hold several.
_NOTE = re.compile(r"\((\d\d?)\) [\d:]+ to .*?(?=\(\d\d?\) [\d:]+ to |$)")
_TIMELINE_COLUMN = "cumulative_s"  # A timeline.csv has no mark, but only the monitor writes this column.
_SPELLINGS = (fold(MARK), fold("model-labeled"))  # A spelling checker may offer the second.


def note_draft(labels: RawLabels, table: Table) -> None:
    """Note in `labels` whether any row still has the mark, in whichever column, and what is worth checking."""
    spare = [*table.all(Role.OTHER), *table.all(Role.SURPLUS)]
    if any(fold(column.title) == fold(_TIMELINE_COLUMN) for column in table.columns):
        remedy = f"once you have reviewed it, delete the column `{_TIMELINE_COLUMN}`"
        labels.draft = f"{table.path} is a {MARK} timeline; {remedy}"
    for column in spare:
        marks = {value for value in column.values if fold(value).startswith(_SPELLINGS)}
        if not marks:
            continue
        rows = [row for row, cell in enumerate(column.cells) if cell in marks]
        name = f"the column `{column.title}`" if column.title else "the column that says so"
        labels.draft = (
            f"{table.path} is a {MARK} draft in {len(rows)} of its {len(table)} rows, "
            f"from row {table.numbers[rows[0]]}; once you have reviewed it, delete {name}"
        )
    if labels.draft:
        notes = (column for column in spare if fold(column.title) == CHECK_COLUMN)
        found = (note for column in notes for cell in column.values for note in _NOTE.finditer(cell))
        labels.to_check += [note[0].strip() for note in sorted(found, key=lambda note: int(note[1]))]


def check_reviewed(files: Iterable[RawLabels], case_id: str, *, allow_drafts: bool) -> None:
    """Refuse to take a draft for a case's truth, unless that was asked for."""
    for raw in files:
        if raw.draft and not allow_drafts:
            raise InputError(f"case {case_id}: {raw.draft}, or pass --allow-drafts to use it as it is")
        if raw.draft:
            log.warning("case %s: taking the %s draft %s for the truth", case_id, MARK, raw.path)


def warn_of_drafts(truths: Iterable[RawLabels]) -> bool:
    """Say if a file that the user named as the truth is a draft. Comparing two models is a fair use of that."""
    drafts = [raw for raw in truths if raw.draft]
    for raw in drafts:
        log.warning("the scores show only agreement with a model, because the truth %s", raw.draft)
    return bool(drafts)
