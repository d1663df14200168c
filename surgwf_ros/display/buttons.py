"""Turn a pressed button into calls of the monitor's services."""

from typing import Literal, Protocol

from pydantic import Field

from surgwf_ros.display.board import Board
from surgwf_ros.display.undo import undo_of_off
from surgwf_ros.errors import InputError
from surgwf_ros.outputs.messages import PringleState
from surgwf_ros.outputs.wording import NOT_SENT
from surgwf_ros.settings import Settings

_LATEST_S = 5.0  # A press that a broken link held back for longer no longer says what the clamp is doing.


class Services(Protocol):
    """Each returns the monitor's reply, or raises an InputError with its refusal."""

    async def correct_clamp(self, clamped: bool, seconds_ago: float) -> str: ...

    async def acknowledge_alert(self, alert_id: int) -> str: ...

    async def new_case(self, case_id: str) -> str: ...


class Press(Settings):
    """A button, with the case and the time of the view on which it was pressed."""

    button: Literal["on", "off", "undo", "acknowledge", "new_case"]
    case_id: str
    made_s: float
    seconds_ago: float = 0.0
    alerts: list[tuple[int, int]] = Field(default_factory=list)  # The id and announcement of each one shown.
    next_case_id: str = Field("", pattern=r"^[^\x00]*$")  # ROS would cut a string short at a null.


async def carry_out(press: Press, board: Board, services: Services) -> str:
    """Return what to tell the team, or raise an InputError that says why nothing was done."""
    pringle = board.pringle
    if pringle is None:
        raise InputError(NOT_SENT)
    if press.case_id != pringle.case_id:
        raise InputError("NOT SENT: another case has begun")
    if not 0 <= board.clock() - press.made_s <= _LATEST_S:
        raise InputError("NOT SENT: the link was too slow; press again")
    match press.button:
        case "on":
            return await services.correct_clamp(True, press.seconds_ago)
        case "off":
            # Noted first, because an "off" whose reply is lost may still have stopped the clock.
            board.undo = undo_of_off(pringle, board.clock()) or board.undo
            return await services.correct_clamp(False, 0.0)
        case "undo":
            undo = board.offered_undo(pringle)
            if undo is None:
                raise InputError('NOT SENT: there is no "off" to undo; use "on since…"')
            return await services.correct_clamp(True, undo.seconds_ago(pringle))
        case "acknowledge":
            return await _acknowledge(press, pringle, services)
        case "new_case":
            return await services.new_case(press.next_case_id)


async def _acknowledge(press: Press, pringle: PringleState, services: Services) -> str:
    """Acknowledge only what the team saw, and not an announcement that has come since."""
    seen = [alert.id for alert in pringle.active_alerts if (alert.id, alert.announcements) in press.alerts]
    if not seen:
        raise InputError("NOT SENT: the alerts have changed")
    return "; ".join([await services.acknowledge_alert(alert_id) for alert_id in seen])
