"""Write and read timeline.csv and alerts.csv. Rows are text only here."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import TypeVar

from surgwf_ros.case.workflow import Effective, Status
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import LEVELS, TRIPLET
from surgwf_ros.outputs.files import partial_path
from surgwf_ros.outputs.rows import (
    CLAMP_TIME_DECIMALS,
    COLOUR_DECIMALS,
    PROBABILITY_DECIMALS,
    TIME_DECIMALS,
    AlertRow,
    RowLabel,
    TimelineRow,
)
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.record import Clamp

RowT = TypeVar("RowT")
EnumT = TypeVar("EnumT", bound=Enum)
Cells = dict[str, str]  # By column.

_CHANNELS = ("region_red", "region_green", "region_blue")
TIMELINE_COLUMNS = (
    "time_s",
    "status",
    *LEVELS,
    "effective",
    "clamp",
    "blocking",
    *TRIPLET,
    *(f"{level}_id" for level in LEVELS),
    *(f"{level}_confidence" for level in LEVELS),
    "ineffective_probability",
    "cycle",
    "clamp_elapsed_s",
    "cumulative_s",
    *_CHANNELS,
    "reason",
    "provisional",
    "worst_case_s",
    "instruments",
    "triplets",
)
ALERT_COLUMNS = ("time_s", "id", "kind", "priority", "active", "acknowledged", "onset_s", "cycle", "text")
# Enough of the header to tell a timeline from a label file that someone else wrote.
_SIGNATURE = (
    b"time_s,status,phase,step,task,activity,effective,clamp,blocking,instrument,verb,target,phase_id,"
)
_FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def timeline_writer(path: Path) -> Iterator[Callable[[TimelineRow], None]]:
    with table_writer(path, TIMELINE_COLUMNS) as write:
        yield lambda row: write(_format_timeline_row(row))


@contextmanager
def alert_writer(path: Path) -> Iterator[Callable[[AlertRow], None]]:
    with table_writer(path, ALERT_COLUMNS) as write:
        yield lambda row: write(_format_alert_row(row))


def is_timeline(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def read_timeline_rows(path: Path) -> Iterator[TimelineRow]:
    return _read(path, _parse_timeline_row)


def read_alert_rows(path: Path) -> Iterator[AlertRow]:
    return _read(path, _parse_alert_row)


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Cells], None]]:
    """Write NAME.partial.csv line by line, and name it NAME.csv only on success. Even a kill leaves it marked."""
    with partial_path(path).open("w", newline="", encoding="utf-8", buffering=1) as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        yield writer.writerow
    partial_path(path).replace(path)


def _read(path: Path, parse: Callable[[Cells], RowT]) -> Iterator[RowT]:
    with path.open(newline="", encoding="utf-8") as file:
        reader = csv.DictReader(file, restval="")
        try:
            yield from map(parse, reader)
        except (KeyError, ValueError) as error:
            raise InputError(f"{path}, row {reader.line_num}: not as `analyze` wrote it ({error})") from None


def _format_timeline_row(row: TimelineRow) -> Cells:
    cells = {
        "time_s": number_cell(row.time_s, TIME_DECIMALS),
        "status": row.status.name.lower(),
        "effective": row.effective.name.lower(),
        "clamp": row.clamp.name.lower(),
        "blocking": row.blocking.name.lower(),
        "ineffective_probability": number_cell(row.ineffective_probability, PROBABILITY_DECIMALS),
        "cycle": str(row.cycle),
        "clamp_elapsed_s": number_cell(row.clamp_elapsed_s, CLAMP_TIME_DECIMALS),
        "cumulative_s": number_cell(row.cumulative_s, CLAMP_TIME_DECIMALS),
        "reason": as_text(row.reason),
        "provisional": str(row.provisional).lower(),
        "worst_case_s": number_cell(row.worst_case_s, CLAMP_TIME_DECIMALS),
        "instruments": _json(row.instruments),
        "triplets": _json(row.triplets),
    }
    for level, label in row.labels.items():
        cells[level] = as_text(label.name)
        cells[f"{level}_id"] = number_cell(label.id, 0)
        cells[f"{level}_confidence"] = number_cell(label.confidence, PROBABILITY_DECIMALS)
    for part, name in zip(TRIPLET, row.triplet, strict=True):
        cells[part] = as_text(name)
    if row.region_colour is not None:
        for channel, value in zip(_CHANNELS, row.region_colour, strict=True):
            cells[channel] = number_cell(value, COLOUR_DECIMALS)
    return cells


def _format_alert_row(row: AlertRow) -> Cells:
    return {
        "time_s": number_cell(row.time_s, TIME_DECIMALS),
        "id": str(row.id),
        "kind": row.kind.name.lower(),
        "priority": row.priority.name.lower(),
        "active": str(row.active).lower(),
        "acknowledged": str(row.acknowledged).lower(),
        "onset_s": number_cell(row.onset_s, TIME_DECIMALS),
        "cycle": str(row.cycle),
        "text": as_text(row.text),
    }


def number_cell(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def _json(probabilities: dict[str, float]) -> str:
    return json.dumps(probabilities, ensure_ascii=False) if probabilities else ""


def as_text(text: str) -> str:
    """Keep a user's text from being read as a formula by a spreadsheet."""
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


def _parse_text(cell: str) -> str:
    """Take off the apostrophe that `as_text` put on, and no other."""
    text = cell.removeprefix("'")
    return text if as_text(text) == cell else cell


def _parse_timeline_row(cells: Cells) -> TimelineRow:
    colour = None
    if cells["region_red"]:
        red, green, blue = (float(cells[channel]) for channel in _CHANNELS)
        colour = (red, green, blue)
    return TimelineRow(
        time_s=float(cells["time_s"]),
        status=_parse_enum(Status, cells["status"]),
        labels={level: _parse_label(cells, level) for level in LEVELS},
        effective=_parse_enum(Effective, cells["effective"]),
        clamp=_parse_enum(Clamp, cells["clamp"]),
        blocking=_parse_enum(Blocking, cells["blocking"]),
        triplet=(_parse_text(cells["instrument"]), _parse_text(cells["verb"]), _parse_text(cells["target"])),
        ineffective_probability=_parse_optional(cells["ineffective_probability"]),
        cycle=int(cells["cycle"]),
        clamp_elapsed_s=float(cells["clamp_elapsed_s"]),
        provisional=cells.get("provisional", "").lower() == "true",  # Older tables lack these two.
        worst_case_s=float(cells.get("worst_case_s") or cells["clamp_elapsed_s"]),
        cumulative_s=float(cells["cumulative_s"]),
        region_colour=colour,
        reason=_parse_text(cells.get("reason", "")),
        instruments=json.loads(cells.get("instruments") or "{}"),
        triplets=json.loads(cells.get("triplets") or "{}"),
    )


def _parse_label(cells: Cells, level: str) -> RowLabel:
    id_text = cells[f"{level}_id"]
    return RowLabel(
        name=_parse_text(cells[level]),
        id=int(id_text) if id_text else None,
        confidence=_parse_optional(cells[f"{level}_confidence"]),
    )


def _parse_alert_row(cells: Cells) -> AlertRow:
    return AlertRow(
        time_s=float(cells["time_s"]),
        id=int(cells["id"]),
        kind=_parse_enum(Kind, cells["kind"]),
        priority=_parse_enum(Priority, cells["priority"]),
        active=cells["active"].lower() == "true",  # A spreadsheet saves it as TRUE.
        acknowledged=cells["acknowledged"].lower() == "true",
        onset_s=float(cells["onset_s"]),
        cycle=int(cells["cycle"]),
        text=_parse_text(cells["text"]),
    )


def _parse_enum(kind: type[EnumT], text: str) -> EnumT:
    return kind[text.upper() or "UNKNOWN"]


def _parse_optional(text: str) -> float | None:
    return float(text.replace(",", ".")) if text else None
