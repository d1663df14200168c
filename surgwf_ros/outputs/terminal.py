"""The state as `surgwf watch` shows it: a panel, or one line."""

from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from surgwf_ros.case.workflow import Effective, Status
from surgwf_ros.ontology import LEVELS
from surgwf_ros.outputs.messages import BlockingAlert, PringleState, WorkflowState
from surgwf_ros.outputs.wording import (
    RESUMED,
    blocking_words,
    clamp_words,
    clock_words,
    label_words,
    status_words,
    worst_case_words,
)
from surgwf_ros.pringle.alerts import Priority
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.pringle.record import Clamp

Row = tuple[str, Text]
_NOTHING = "–"


def state_line(workflow: WorkflowState, pringle: PringleState) -> str:
    parts = [workflow.reason, workflow.phase.name, workflow.task.name, f"clamp {clamp_words(pringle)}"]
    if pringle.blocking != Blocking.UNKNOWN:
        parts.append(f"blocking {blocking_words(pringle)}")
    if pringle.resumed:
        parts.append(RESUMED)
    return " | ".join(part for part in parts if part)


def state_grid(workflow: WorkflowState, pringle: PringleState) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim")
    case = Text(f"{pringle.case_id}  {minutes(pringle.case_time_s)}")
    if pringle.resumed:
        case.append(f"  {RESUMED}", "yellow")
    grid.add_row("case", case)
    for row in (*_workflow_rows(workflow), *_clamp_rows(pringle), *map(_alert_row, pringle.active_alerts)):
        grid.add_row(*row)
    return grid


def _workflow_rows(workflow: WorkflowState) -> Iterator[Row]:
    yield "model", Text(workflow.model_id if workflow.validated else f"{workflow.model_id}  UNVALIDATED")
    if workflow.procedure:
        yield "trained on", Text(workflow.procedure)
    if workflow.status == Status.OK:
        yield "video", Text("ok", "green")
    else:
        yield "video", Text(status_words(workflow.status, workflow.reason), "yellow")
    for level in LEVELS:
        label = getattr(workflow, level)
        if label.name:
            yield level, Text(f"{label.name}  {label.confidence:.0%}")
        elif level == "activity" and workflow.effective == Effective.NO:
            yield level, Text("none")
        else:
            yield level, Text(_NOTHING)
    if workflow.instruments:
        yield "in view", Text(label_words(workflow.instruments))


def _clamp_rows(pringle: PringleState) -> Iterator[Row]:
    closed = pringle.clamp == Clamp.CLOSED
    clock = clamp_words(pringle).upper()
    if closed:
        clock += f"  {clock_words(pringle)}"
    elif pringle.cycle:
        clock += f"  reperfusion {minutes(pringle.reperfusion_s)}"
    clock += f"  (cycle {pringle.cycle}, {minutes(pringle.cumulative_s)} in all)"
    yield "clamp", Text(clock, "bold cyan" if closed else "")
    if worst_case := worst_case_words(pringle):
        yield "worst case", Text(worst_case, "yellow")
    blocking = blocking_words(pringle)
    if pringle.blocking_reason:
        blocking += f": {pringle.blocking_reason}"
    yield "blocking", Text(blocking if closed else _NOTHING)


def _alert_row(alert: BlockingAlert) -> Row:
    if alert.acknowledged:
        return f"alert {alert.id}", Text(f"{alert.text} (acknowledged)", "dim")
    return f"alert {alert.id}", Text(
        alert.text, "bold red" if alert.priority == Priority.HIGH else "bold yellow"
    )
