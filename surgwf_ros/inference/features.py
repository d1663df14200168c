"""From the frames of one stream to features. Training and the live pipeline share this."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.usability import Condition, ViewCheck
from surgwf_ros.frames.view import Stereo, View, find_view
from surgwf_ros.runtimes.encoding import Encoded, FrameEncoder


class FrameFeatures(NamedTuple):
    view: View
    condition: Condition
    frames: dict[str, Encoded]  # By the encoder's key. Empty if the view is unusable.
    stage_s: dict[str, float]


Sights = Iterator[tuple[float, FrameFeatures | FrameError]]


class FeatureExtractor:
    def __init__(self, encoders: Mapping[str, FrameEncoder], stereo: Stereo) -> None:
        self._encoders, self._stereo = encoders, stereo
        self._check, self._last_s = ViewCheck(), -np.inf

    def extract(self, rgb: np.ndarray, time_s: float) -> FrameFeatures:
        return self._encode(self._glance(rgb, time_s))

    def extract_all(self, pictures: Iterable[tuple[float, np.ndarray | FrameError]]) -> Sights:
        """See a recording in order, encoding the next frames while the caller works on this one."""
        lanes = min(encoder.lanes for encoder in self._encoders.values())
        ahead: deque[tuple[float, Future[FrameFeatures] | FrameError]] = deque()

        def oldest() -> tuple[float, FrameFeatures | FrameError]:
            time_s, coming = ahead.popleft()
            return time_s, coming.result() if isinstance(coming, Future) else coming

        with ThreadPoolExecutor(lanes) as pool:
            for time_s, rgb in pictures:
                if isinstance(rgb, FrameError):
                    ahead.append((time_s, rgb))
                else:
                    ahead.append((time_s, pool.submit(self._encode, self._glance(rgb, time_s))))
                if len(ahead) > 2 * lanes:
                    yield oldest()
            while ahead:
                yield oldest()

    def _glance(self, rgb: np.ndarray, time_s: float) -> FrameFeatures:
        if not time_s >= self._last_s:
            raise InputError(f"frames must come in order, but {time_s} s follows {self._last_s} s")
        self._last_s, started_s = time_s, time.perf_counter()
        view = find_view(rgb, self._stereo)
        return FrameFeatures(
            view, self._check(view.thumbnail, time_s), {}, {"view": time.perf_counter() - started_s}
        )

    def _encode(self, sight: FrameFeatures) -> FrameFeatures:
        if sight.condition.usable:
            started_s = time.perf_counter()
            sight.frames.update((key, encoder(sight.view)) for key, encoder in self._encoders.items())
            sight.stage_s["encoder"] = time.perf_counter() - started_s
        return sight
