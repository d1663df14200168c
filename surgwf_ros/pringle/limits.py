"""The team's limits."""

from typing import Any

from pydantic import Field, field_validator

from surgwf_ros.settings import Settings

# These may be changed while a case runs.
ADJUSTABLE = ("clamp_limit_s", "clamp_warning_s", "reperfusion_min_s", "cumulative_limit_s")


class Limits(Settings):
    """Local protocol values, in seconds of case time. They are not a standard."""

    clamp_limit_s: float = Field(900.0, gt=0)
    clamp_warning_s: float = Field(120.0, ge=0)
    reperfusion_min_s: float = Field(300.0, ge=0)
    cumulative_limit_s: float = Field(7200.0, gt=0)
    lost_after_s: float = Field(15.0, gt=0)
    alert_repeat_s: float = Field(120.0, gt=0)

    @field_validator(*ADJUSTABLE, mode="before")
    @classmethod
    def _not_a_truth_value(cls, value: Any) -> Any:
        if isinstance(value, bool):  # It would pass for 0 or 1.
            raise ValueError("give a number of seconds")
        return value

    @property
    def warning_at_s(self) -> float:
        return self.clamp_limit_s - self.clamp_warning_s


def minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))
