"""A moment that a later run can measure from, even if the wall clock is set in between."""

import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


def steady_s() -> float:
    """Read a clock that nobody sets. On Linux it also runs while the machine sleeps, as a clamp does."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@cache
def _boot_id() -> str:
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else ""


@dataclass(frozen=True)
class Moment:
    wall_s: float  # Unix time.
    steady_s: float = 0.0
    boot_id: str = ""  # Steady times compare only within one boot. Empty where the system does not say.

    @classmethod
    def now(cls) -> "Moment":
        return cls(time.time(), steady_s(), _boot_id())

    def same_boot(self, other: "Moment") -> bool:
        return bool(self.boot_id) and self.boot_id == other.boot_id

    def seconds_since(self, earlier: "Moment") -> float:
        if self.same_boot(earlier):
            return self.steady_s - earlier.steady_s
        return self.wall_s - earlier.wall_s
