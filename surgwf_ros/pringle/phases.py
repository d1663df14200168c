"""What the phases between the manoeuvres have been showing."""

from surgwf_ros.pringle.visibility import STEADY_S

_PAUSE_S = 15.0  # This much work that is not done under the clamp is more than an error.
_RESECTION_SETBACK = 0.5  # Of a pause, for each second of resection. A pause is often misread as resection.


class PhaseTrend:
    def __init__(self) -> None:
        self.role: str | None = None
        self.role_s = 0.0  # How long that role has been seen without a break.
        self._pause_s = 0.0

    def observe(self, role: str | None, weight_s: float, *, after_gap: bool) -> None:
        if after_gap:
            self.role_s = 0.0
        elif role == self.role:
            self.role_s += weight_s
        else:
            self.role_s = weight_s
        self.role = role
        if self.other_work:
            self._pause_s = min(_PAUSE_S, self._pause_s + weight_s)
        elif role == "during":
            self._pause_s = max(0.0, self._pause_s - _RESECTION_SETBACK * weight_s)

    def restart_pause(self) -> None:
        """Count a pause from now, because the clamp was just handled."""
        self._pause_s = 0.0

    @property
    def steady(self) -> bool:
        return self.role_s >= STEADY_S

    @property
    def other_work(self) -> bool:
        """Whether the last frame showed neither resection nor a manoeuvre."""
        return self.role in (None, "after")

    @property
    def paused(self) -> bool:
        """Whether resection has clearly stopped."""
        return self.other_work and self._pause_s >= _PAUSE_S
