"""The words in which every display shows the state."""

from collections.abc import Iterable
from enum import Enum

from surgwf_ros.case.workflow import Label, Status
from surgwf_ros.outputs import messages
from surgwf_ros.pringle import state
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.pringle.record import Clamp

PringleState = state.PringleState | messages.PringleState
RESUMED = "resumed after a restart"
WORST_CASE = "may have been on for"
WAITING = "waiting for the monitor"
SILENT = "the monitor is silent"
NOT_SENT = "NOT SENT: the monitor is not answering"


def words(value: Enum) -> str:
    return value.name.lower().replace("_", " ")


def clock_time(seconds: float) -> str:
    """Write M:SS, or H:MM:SS from an hour on."""
    total_minutes, second = divmod(max(0, round(seconds)), 60)
    hour, minute = divmod(total_minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def label_words(labels: Iterable[Label]) -> str:
    return ", ".join(f"{label.name} {label.confidence:.0%}" for label in labels)


def clamp_words(pringle: PringleState) -> str:
    """Name the clamp's state, so that a provisional one cannot be taken for a confirmed one."""
    return "open, unconfirmed" if pringle.provisional else words(Clamp(pringle.clamp))


def clock_words(pringle: PringleState) -> str:
    """Give a running clock with its limit."""
    return f"{minutes(pringle.clamp_elapsed_s)} of {minutes(pringle.clamp_limit_s)}"


def blocking_words(pringle: PringleState) -> str:
    return words(Blocking(pringle.blocking))


def status_words(status: int, reason: str) -> str:
    """Say why a frame has no labels."""
    return f"{words(Status(status))}: {reason}"


def worst_case_words(pringle: PringleState) -> str:
    """Say how long the clamp may have been on, if that is longer than its clock shows."""
    if pringle.worst_case_s <= pringle.clamp_elapsed_s:
        return ""
    return f"{WORST_CASE} {minutes(pringle.worst_case_s)}"
