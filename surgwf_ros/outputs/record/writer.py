"""`surgwf report`: write a case's history as tables and a page."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from surgwf_ros.data.labels.drafts import MARK
from surgwf_ros.outputs.csv_tables import Cells, as_text, number_cell, table_writer
from surgwf_ros.outputs.files import check_free
from surgwf_ros.outputs.record.history import CaseHistory
from surgwf_ros.outputs.report.charts import palette
from surgwf_ros.outputs.report.page import template

_DECIMALS = 1
_LONGEST_NAME = 80
_COLUMNS = {
    "cycles.csv": (
        "cycle",
        "start_s",
        "end_s",
        "duration_s",
        "reperfusion_before_s",
        "started_by",
        "ended_by",
        "release_confirmed",
        "blocking",
        "limit_s",
    ),
    "alerts.csv": ("id", "kind", "priority", "onset_s", "acknowledged_s", "end_s", "answer", "cycle", "text"),
    "phases.csv": ("level", "start_s", "end_s", "label", "source"),
    "limits.csv": ("time_s", "limit", "value_s"),
}
FILES = ("report.html", *_COLUMNS)


def write_records(histories: Sequence[CaseHistory], out: Path, *, overwrite: bool) -> list[Path]:
    """Write one case into `out`, or each of several into a folder of its own. Return the folders."""
    folders = [out]
    if len(histories) > 1:
        names = [re.sub(r"[^A-Za-z0-9_-]", "_", history.id)[:_LONGEST_NAME] for history in histories]
        folders = [out / f"{number:02}-{name}" for number, name in enumerate(names, start=1)]
    for folder in folders:
        check_free(folder, FILES, overwrite=overwrite)
    for history, folder in zip(histories, folders, strict=True):
        folder.mkdir(parents=True, exist_ok=True)
        _write_tables(history, folder)
        _write_page(history, folder / "report.html")
    return folders


def _write_tables(history: CaseHistory, folder: Path) -> None:
    tables = (_cycle_rows(history), _alert_rows(history), _label_rows(history), _limit_rows(history))
    for (name, columns), rows in zip(_COLUMNS.items(), tables, strict=True):
        with table_writer(folder / name, columns) as write:
            for row in rows:
                write(row)


def _write_page(history: CaseHistory, path: Path) -> None:
    colours = {
        level: palette(list(dict.fromkeys(segment.label for segment in track)))
        for level, track in history.labels.items()
    }
    page = template("record.html.jinja").render(case=history, colours=colours, pauses=_pauses_s(history))
    path.write_text(page, encoding="utf-8")


def _pauses_s(history: CaseHistory) -> dict[int, float]:
    """Return the reperfusion before each cycle that follows a known release."""
    pauses = {}
    released_s = None
    for number, cycle in sorted(history.cycles.items()):
        if released_s is not None:
            pauses[number] = cycle.start_s - released_s
        if cycle.end_s != cycle.start_s:  # A cancelled cycle interrupts no reperfusion.
            released_s = cycle.end_s
    return pauses


def _seconds(value: float | None) -> str:
    return number_cell(value, _DECIMALS)


def _cycle_rows(history: CaseHistory) -> Iterator[Cells]:
    pauses = _pauses_s(history)
    for number, cycle in sorted(history.cycles.items()):
        yield {
            "cycle": str(number),
            "start_s": _seconds(cycle.start_s),
            "end_s": _seconds(cycle.end_s),
            "duration_s": _seconds(cycle.duration_s(history.end_s)),
            "reperfusion_before_s": _seconds(pauses.get(number)),
            "started_by": cycle.started_by.value,
            "ended_by": cycle.ended_by.value if cycle.ended_by else "",
            "release_confirmed": str(cycle.release_confirmed).lower(),
            "blocking": cycle.blocking.name.lower(),
            "limit_s": _seconds(cycle.limit_s),
        }


def _alert_rows(history: CaseHistory) -> Iterator[Cells]:
    for _, alert in sorted(history.alerts.items()):
        yield {
            "id": str(alert.id),
            "kind": alert.kind.name.lower(),
            "priority": alert.priority.name.lower(),
            "onset_s": _seconds(alert.onset_s),
            "acknowledged_s": _seconds(alert.acknowledged_s),
            "end_s": _seconds(alert.end_s),
            "answer": alert.answer,
            "cycle": str(alert.cycle),
            "text": as_text(alert.text),
        }


def _label_rows(history: CaseHistory) -> Iterator[Cells]:
    for level, track in history.labels.items():
        for segment in track:
            yield {
                "level": level,
                "start_s": _seconds(segment.start_s),
                "end_s": _seconds(segment.end_s),
                "label": as_text(segment.label),
                "source": MARK,
            }


def _limit_rows(history: CaseHistory) -> Iterator[Cells]:
    for change in history.limits:
        yield {"time_s": _seconds(change.time_s), "limit": change.name, "value_s": _seconds(change.value)}
