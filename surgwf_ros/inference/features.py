"""From the frames of one stream to features. Training and the live pipeline share this."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.palette import Palette
from surgwf_ros.frames.usability import Condition, ViewCheck
from surgwf_ros.frames.view import Stereo, View, find_view
from surgwf_ros.runtimes.encoding import Encoded, FrameEncoder

_READ_AHEAD_PER_LANE = 2  # One frame being encoded and one waiting, so that no lane is idle.


class FrameFeatures(NamedTuple):
    view: View
    condition: Condition
    frames: dict[str, Encoded]  # By the encoder's key. Empty if the view is unusable.
    stage_s: dict[str, float]  # How long each stage took.


TimedFeatures = tuple[float, FrameFeatures | FrameError]


class FeatureExtractor:
    def __init__(
        self, encoders: Mapping[str, FrameEncoder], stereo: Stereo, palettes: Sequence[Palette] = ()
    ) -> None:
        self._encoders = encoders
        self._stereo = stereo
        self._view_check = ViewCheck(palettes)
        self._last_s = -np.inf

    def extract(self, rgb: np.ndarray, time_s: float) -> FrameFeatures:
        return self._encode(self._preprocess(rgb, time_s))

    def extract_all(
        self, pictures: Iterable[tuple[float, np.ndarray | FrameError]]
    ) -> Iterator[TimedFeatures]:
        """Go through a recording in order, encoding the next frames while the caller works on this one."""
        lanes = min(encoder.lanes for encoder in self._encoders.values())
        pending: deque[tuple[float, Future[FrameFeatures] | FrameError]] = deque()

        def pop_oldest() -> TimedFeatures:
            time_s, item = pending.popleft()
            if isinstance(item, FrameError):
                return time_s, item
            return time_s, item.result()

        with ThreadPoolExecutor(lanes) as pool:
            for time_s, rgb in pictures:
                if isinstance(rgb, FrameError):
                    pending.append((time_s, rgb))
                else:
                    preprocessed = self._preprocess(rgb, time_s)
                    pending.append((time_s, pool.submit(self._encode, preprocessed)))
                if len(pending) > _READ_AHEAD_PER_LANE * lanes:
                    yield pop_oldest()
            while pending:
                yield pop_oldest()

    def _preprocess(self, rgb: np.ndarray, time_s: float) -> FrameFeatures:
        """Crop and check a frame. The check has state, so this runs in order, on the caller's thread."""
        if not time_s >= self._last_s:  # Written so that NaN is refused too.
            raise InputError(f"frames must come in order, but {time_s} s follows {self._last_s} s")
        self._last_s = time_s
        started_s = time.perf_counter()
        view = find_view(rgb, self._stereo)
        condition = self._view_check(view.thumbnail, time_s)
        return FrameFeatures(view, condition, frames={}, stage_s={"view": time.perf_counter() - started_s})

    def _encode(self, features: FrameFeatures) -> FrameFeatures:
        """Fill in `frames`, if the view is usable."""
        if features.condition.usable:
            started_s = time.perf_counter()
            for key, encoder in self._encoders.items():
                features.frames[key] = encoder(features.view)
            features.stage_s["encoder"] = time.perf_counter() - started_s
        return features
