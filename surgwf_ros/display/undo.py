"""Take back an "off"."""

from dataclasses import dataclass

from surgwf_ros.outputs.messages import PringleState
from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.monitor import MAX_CORRECTION_S
from surgwf_ros.pringle.record import Clamp

OFFERED_S = 60.0  # A slip of the finger is noticed within this.


@dataclass(frozen=True)
class Undo:
    """Undoing "off" says that the clamp has been on since `on_since_s` of case time.

    A plain "on" would not do. "Off" ends every doubt, so after confirming a release that is minutes old,
    "on" would start a clock from zero.
    """

    case_id: str
    cycle: int
    on_since_s: float
    until_s: float  # On the steady clock.

    def applies(self, pringle: PringleState, now_s: float) -> bool:
        same_cycle = pringle.case_id == self.case_id and pringle.cycle == self.cycle
        return same_cycle and pringle.clamp != Clamp.CLOSED and now_s < self.until_s

    def seconds_ago(self, pringle: PringleState) -> float:
        return min(pringle.case_time_s - self.on_since_s, MAX_CORRECTION_S)


def undo_of_off(before: PringleState, now_s: float) -> Undo | None:
    """Return how to undo an "off" that was said in this state, unless it stopped no clock and ended no doubt."""
    asking = any(alert.kind == Kind.CLAMP_UNCERTAIN for alert in before.active_alerts)
    # Under a running clock, a doubt that nobody was asked about is too slight to join two cycles into one.
    on_for_s = before.clamp_elapsed_s if before.clamp == Clamp.CLOSED and not asking else before.worst_case_s
    if not on_for_s and before.clamp != Clamp.CLOSED:
        return None
    return Undo(before.case_id, before.cycle, before.case_time_s - on_for_s, now_s + OFFERED_S)
