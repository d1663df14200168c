"""The settings of a running case."""

import platformdirs
from pydantic import Field

from surgwf_ros.pringle.limits import Limits
from surgwf_ros.settings import Settings


class CaseOptions(Limits):
    rate_hz: float = Field(5.0, gt=0, le=120)
    video_timeout_s: float = Field(5.0, gt=0)
    follow_stamps: bool = False
    close_after_idle_s: float = Field(7200.0, gt=0)


class JournalOptions(Settings):
    state_dir: str = str(platformdirs.user_state_path("surgwf"))
    resume_within_s: float = Field(1800.0, ge=0)
