"""The words in which every display shows the state."""

from enum import Enum

from surgwf_ros.outputs import messages
from surgwf_ros.pringle import state
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.pringle.record import Clamp

PringleState = state.PringleState | messages.PringleState
RESUMED = "resumed after a restart"


def words(value: Enum) -> str:
    return value.name.lower().replace("_", " ")


def clamp_words(pringle: PringleState) -> str:
    """Name the clamp's state, so that a provisional one cannot be taken for a confirmed one."""
    return "open, unconfirmed" if pringle.provisional else words(Clamp(pringle.clamp))


def worst_case_words(pringle: PringleState) -> str:
    """Say how long the clamp may have been on, if that is longer than its clock shows."""
    if pringle.worst_case_s <= pringle.clamp_elapsed_s:
        return ""
    return f"may have been on for {minutes(pringle.worst_case_s)}"
