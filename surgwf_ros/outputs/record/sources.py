"""Read the cases in a journal, or in a bag of workflow topics."""

from dataclasses import replace
from pathlib import Path

from surgwf_ros.case.journal import Journal, read_entries
from surgwf_ros.case.workflow import RECORDED_LEVELS
from surgwf_ros.data.recordings.open import is_bag
from surgwf_ros.errors import InputError
from surgwf_ros.outputs.listener import PRINGLE_TYPE, WORKFLOW_TYPE
from surgwf_ros.outputs.messages import pringle_message
from surgwf_ros.outputs.record.history import CaseHistory, CycleRecord, Source
from surgwf_ros.pringle.limits import ADJUSTABLE, Limits
from surgwf_ros.pringle.monitor import PringleMonitor
from surgwf_ros.pringle.record import CaseRecord


class _Cases:
    """Cases in order. A name that comes back after another, or whose time starts again, is a new case."""

    def __init__(self) -> None:
        self.found: list[CaseHistory] = []

    def at(self, case_id: str, time_s: float) -> CaseHistory:
        if not self.found or self.found[-1].id != case_id or time_s < self.found[-1].end_s / 2:
            self.found.append(CaseHistory(case_id))
        return self.found[-1]


def read_histories(path: Path) -> list[CaseHistory]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_bag(path):
        histories = _from_bag(path)
    elif path.is_dir() and not (path / "journal.jsonl").exists():
        raise InputError(f"{path} is neither a bag nor a monitor's folder with a journal.jsonl")
    else:
        histories = _from_journal(path / "journal.jsonl" if path.is_dir() else path)
    for history in histories:
        history.finish()
    return histories


def _from_journal(path: Path) -> list[CaseHistory]:
    cases = _Cases()
    for entry in read_entries(path):
        record = entry.case
        history = cases.at(record.id, record.now_s)
        state = pringle_message(PringleMonitor(Limits.model_validate(record.limits), record).state(), 0.0)
        if not record.limits:  # Format 1 kept neither the limits nor the worst case.
            state = replace(state, worst_case_s=record.now_s, **dict.fromkeys(ADJUSTABLE))  # type: ignore[arg-type]
        _add_earlier_cycles(history, record)
        history.add_state(state)
        history.add_model(record.model_id)
        for level, name in record.labels.items():
            history.add_label(record.now_s, level, name)
    if not cases.found:
        raise InputError(f"{path} is not a journal that this version can read, nor a bag")
    journal = Journal(path.parent)
    if path == journal.path:  # An open case has gone on since its last change.
        history.end_s = max(history.end_s, journal.last_heartbeat(entry).now_s)
    return cases.found


def _add_earlier_cycles(history: CaseHistory, record: CaseRecord) -> None:
    """Take the cycles that ended while no line was written."""
    for number, cycle in enumerate(record.cycles, start=1):
        known = history.cycles.get(number)
        missed = known is None or (known.end_s is None and number < len(record.cycles))
        if missed and cycle.end_s is not None:
            started_by = known.started_by if known else Source.UNKNOWN
            history.cycles[number] = CycleRecord(
                number,
                cycle.start_s,
                started_by,
                cycle.end_s,
                Source.UNKNOWN,
                blocking=cycle.blocking.verdict,
            )


def _from_bag(path: Path) -> list[CaseHistory]:
    from surgwf_ros.data.recordings.bag import Bag  # It imports rosbags, which is slow.

    bag = Bag(path)
    topics = bag.topics(PRINGLE_TYPE)
    if len(topics) != 1:
        raise InputError(f"{path} must hold one PringleState topic, and has {', '.join(topics) or 'none'}")
    cases = _Cases()
    waiting = None  # A WorkflowState belongs to the case of the PringleState that follows it.
    for _, message in bag.messages(bag.topics(PRINGLE_TYPE, WORKFLOW_TYPE)):
        if message.__msgtype__ == WORKFLOW_TYPE:
            waiting = message
            continue
        history = cases.at(message.case_id, message.case_time_s)
        history.add_state(message)
        if waiting and waiting.case_id == message.case_id:
            history.add_model(waiting.model_id)
            for level in RECORDED_LEVELS:
                history.add_label(waiting.case_time_s, level, getattr(waiting, level).name)
        waiting = None
    if not cases.found:
        raise InputError(f"{path}: {'; '.join(bag.problems)}")
    for history in cases.found:
        history.notes += bag.problems
    return cases.found
