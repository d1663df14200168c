"""What the clamp clock shows."""

from dataclasses import dataclass

from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.evidence import Colour, Region
from surgwf_ros.pringle.record import Clamp


@dataclass(frozen=True)
class PringleState:
    """The fields of the message of that name."""

    case_id: str
    case_time_s: float
    resumed: bool
    clamp: Clamp
    provisional: bool
    set_by_team: bool
    cycle: int
    clamp_elapsed_s: float
    worst_case_s: float
    last_clamp_s: float
    reperfusion_s: float
    cumulative_s: float
    clamp_limit_s: float
    clamp_warning_s: float
    reperfusion_min_s: float
    cumulative_limit_s: float
    blocking: Blocking
    blocking_reason: str
    region: Region
    colour_change: Colour
    active_alerts: tuple[Alert, ...]
