"""What a recogniser needs from the history of a stream, however its family samples it."""

from typing import NamedTuple, Protocol

import numpy as np

from surgwf_ros.frames.view import Box
from surgwf_ros.runtimes.encoding import Encoded


class Window(NamedTuple):
    rows: np.ndarray  # (frames, features + extras), oldest first.
    box: Box  # The newest frame's region, in its view.
    colour: np.ndarray  # (3,): that region's mean RGB.


class History(Protocol):
    def push(self, time_s: float, frame: Encoded, fixed_box: Box | None) -> Window:
        """Add a frame, and return the window that ends with it."""

    def record_phase(self, phase: int) -> None:
        """Take the phase that was recognised in the frame last pushed."""
