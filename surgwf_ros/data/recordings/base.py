"""What every kind of recording offers."""

import logging
import multiprocessing
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.rate import RateGate

log = logging.getLogger(__name__)
_GIVE_UP_AFTER = 50  # A recording that starts with this many undecodable frames is unreadable.
_READ_AHEAD = 3  # Enough to decode while the caller works, and few enough to hold little memory.
TIME_DECIMALS = 5  # Differences of Unix times carry rounding noise of about a microsecond.

Due = Callable[[float], bool]  # Asked once about each frame's time, in order.


class Frame(NamedTuple):
    time_s: float  # From the recording's start.
    load: Callable[[], np.ndarray]  # Decodes to RGB, or raises FrameError.


class Recording(ABC):
    def __init__(self, path: Path, rough_duration_s: float) -> None:
        self.path = path
        self.rough_duration_s = rough_duration_s  # Known at once, and good for a progress bar. 0 if unknown.
        self.origin_s = 0.0  # The Unix time of the start, where the file says.
        self.problems: list[str] = []  # What is missing or damaged.

    @cached_property
    def duration_s(self) -> float:
        """When the last frame ends. Finding out can take a pass over the file."""
        return self._measure_duration_s()

    def _measure_duration_s(self) -> float:
        return self.rough_duration_s

    @abstractmethod
    def frames(self) -> Iterator[Frame]:
        """Yield every frame in order, undecoded where the format allows."""

    def due_frames(self, due: Due) -> Iterator[Frame]:
        """Yield the frames that `due` chooses. It may be asked ahead, to spare work on the others."""
        return (frame for frame in self.frames() if due(frame.time_s))

    def report(self, problem: str) -> None:
        if problem not in self.problems:
            self.problems.append(problem)
            log.warning("%s: %s", self.path, problem)

    @contextmanager
    def progress(self, name: str, *, shown: bool = True) -> Iterator[Callable[[float], object]]:
        """Show a bar on a terminal. Call what this yields with each time that is reached."""
        total = round(self.rough_duration_s) or None
        if multiprocessing.parent_process():  # Several workers' bars would share one line.
            shown = False
        with tqdm(total=total, desc=name, unit="s", disable=None if shown else True) as bar:
            yield lambda time_s: bar.update(int(time_s) - bar.n)
            bar.total = bar.n

    def pictures(self, rate_hz: float) -> Iterator[tuple[float, np.ndarray | FrameError]]:
        """Yield the decoded frames that are due at `rate_hz`, reading a little ahead on another thread."""
        source = self._decoded(rate_hz)
        with ThreadPoolExecutor(1) as reader:
            ahead = deque(reader.submit(next, source, None) for _ in range(_READ_AHEAD))
            while picture := ahead.popleft().result():
                ahead.append(reader.submit(next, source, None))
                yield picture

    def _decoded(self, rate_hz: float) -> Iterator[tuple[float, np.ndarray | FrameError]]:
        readable = False
        failures: list[tuple[float, FrameError]] = []  # Held back until the recording proves readable.
        for frame in self.due_frames(RateGate(rate_hz).due):
            try:
                picture = frame.load()
            except FrameError as error:
                failures.append((frame.time_s, error))
                if not readable and len(failures) >= _GIVE_UP_AFTER:
                    break
            else:
                readable = True
                yield from self._drain_failures(failures)
                yield frame.time_s, picture
        if not readable:
            cause = failures[0][1] if failures else "it holds no frames"
            raise InputError(f"{self.path}: {cause}")
        yield from self._drain_failures(failures)

    def _drain_failures(self, failures: list[tuple[float, FrameError]]) -> Iterator[tuple[float, FrameError]]:
        """Yield the failures and forget them. Report only the recording's first."""
        if failures and not any("undecodable" in problem for problem in self.problems):
            time_s, error = failures[0]
            self.report(f"skipping undecodable frames, the first at {time_s:.1f} s: {error}")
        yield from failures
        failures.clear()
