"""One row for each of many analysed recordings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from surgwf_ros.case.workflow import RECORDED_LEVELS
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.csv_tables import Cells, as_text, number_cell, table_writer
from surgwf_ros.outputs.timeline import Timeline
from surgwf_ros.pringle.alerts import Kind

_DECIMALS = 1


@dataclass(frozen=True)
class CaseSummary:
    case: str
    recording: str
    problem: str = ""
    failed: bool = False
    duration_s: float = 0.0
    answered_s: float = 0.0
    unfamiliar_s: float = 0.0  # Usable, but out of the model's domain.
    cycles_s: list[float] = field(default_factory=list)
    alerts: dict[str, int] = field(default_factory=dict)  # By kind.
    label_s: dict[str, float] = field(default_factory=dict)  # By column.


def summarise(case: str, recording: Recording, timeline: Timeline) -> CaseSummary:
    label_s: dict[str, float] = defaultdict(float)
    for level in RECORDED_LEVELS:
        for segment in timeline.tracks.get(level, ()):
            label_s[_label_column(level, segment.label)] += segment.end_s - segment.start_s
    status_s: dict[str, float] = defaultdict(float)
    for segment in timeline.tracks.get("status", ()):
        status_s[segment.label] += segment.end_s - segment.start_s
    return CaseSummary(
        case=case,
        recording=str(recording.path),
        problem="; ".join(recording.problems),
        duration_s=timeline.end_s,
        answered_s=status_s["ok"],
        unfamiliar_s=status_s["out_of_domain"],
        cycles_s=[span.duration_s for span in timeline.cycles.values()],
        alerts=dict(Counter(alert.kind for alert in timeline.alerts.values())),
        label_s=dict(label_s),
    )


def write_cases_table(path: Path, summaries: Sequence[CaseSummary], ontology: Ontology) -> None:
    labels = [_label_column(level, name) for level in RECORDED_LEVELS for name in ontology.names(level)]
    columns = ["case", "recording", "status", "problem", "duration_s", "answered_s", *labels]
    if ontology.clamp:
        columns += _clamp_cells(CaseSummary("", ""))
    with table_writer(path, columns) as write:
        for summary in summaries:
            cells = {
                "case": as_text(summary.case),
                "recording": as_text(summary.recording),
                "status": "failed" if summary.failed else "ok",
                "problem": as_text(summary.problem),
            }
            if not summary.failed:  # Empty cells, since zeros would pass for measurements.
                seconds = {"duration_s": summary.duration_s, "answered_s": summary.answered_s}
                seconds |= {column: summary.label_s.get(column, 0.0) for column in labels}
                cells |= {column: number_cell(value, _DECIMALS) for column, value in seconds.items()}
                if ontology.clamp:
                    cells |= _clamp_cells(summary)
            write(cells)


def _label_column(level: str, name: str) -> str:
    return f"{level}_{name}_s"


def _clamp_cells(summary: CaseSummary) -> Cells:
    kinds = [kind.name.lower() for kind in Kind]
    return {
        "cycles": str(len(summary.cycles_s)),
        "clamped_s": number_cell(sum(summary.cycles_s), _DECIMALS),
        "longest_cycle_s": number_cell(max(summary.cycles_s, default=0.0), _DECIMALS),
        **{f"alerts_{kind}": str(summary.alerts.get(kind, 0)) for kind in kinds},
    }
