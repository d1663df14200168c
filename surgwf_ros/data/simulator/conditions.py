"""What comes between the tissue and the picture: the light, smoke and blood. None depends on the clamp."""

from dataclasses import dataclass

import cv2
import numpy as np

from surgwf_ros.data.simulator.anatomy import SITES
from surgwf_ros.data.simulator.script import Script

EXPOSURE_CHANGE = 0.4  # The light is up to this share above or below its usual level.
_EXPOSURE_EVERY_S = 50.0
_BALANCE_CHANGE = 0.1  # The same, for each colour channel alone.
_BALANCE_EVERY_S = 150.0
_RAMP_S = (0.2, 20.0)  # A change is anything from a step to a slow drift.
_SMOKY_SHARE = 0.3  # Of the scenes in which an instrument burns.
_SMOKE_OPACITY = (0.15, 0.5)
_SMOKE_GREY = 205
_SMOKE_CLEARS_S = 6.0
_BLEEDS_EVERY_S = 150.0
_BLEED_S = (15.0, 50.0)
_BLOOD_RADIUS = (25.0, 65.0)  # In the anatomy's pixels.
_BLOOD_ABSORBS = (0.25, 0.85, 0.8)  # The share of red, green and blue that a deep pool takes.
_COARSE = 8  # Smoke and blood have soft edges, so they are drawn this many times smaller.


class Drift:
    """Factors around 1 that move to new levels at random times."""

    def __init__(
        self, random: np.random.Generator, duration_s: float, *, change: float, every_s: float, channels: int
    ) -> None:
        times = [0.0]
        levels = [1 + random.uniform(-change, change, channels)]
        while times[-1] < duration_s:
            begins_s = times[-1] + random.exponential(every_s)
            times += [begins_s, begins_s + np.exp(random.uniform(*np.log(_RAMP_S)))]
            levels += [levels[-1], 1 + random.uniform(-change, change, channels)]
        self._times = np.array(times)
        self._levels = np.array(levels).T

    def at(self, time_s: float) -> np.ndarray:
        return np.array([np.interp(time_s, self._times, channel) for channel in self._levels])


class Lighting:
    def __init__(self, script: Script) -> None:
        random = np.random.default_rng([script.seed, 5])
        duration_s = script.duration_s
        self._exposure = Drift(
            random, duration_s, change=EXPOSURE_CHANGE, every_s=_EXPOSURE_EVERY_S, channels=1
        )
        self._balance = Drift(
            random, duration_s, change=_BALANCE_CHANGE, every_s=_BALANCE_EVERY_S, channels=3
        )

    def gains(self, time_s: float) -> np.ndarray:
        """Return the factors on red, green and blue."""
        return self._exposure.at(time_s) * self._balance.at(time_s)


@dataclass(frozen=True)
class Episode:
    """Something that builds up from `start_s` to `peak` at `peak_s`, and is gone by `end_s`."""

    start_s: float
    peak_s: float
    end_s: float
    peak: float

    def strength(self, time_s: float) -> float:
        if not self.start_s < time_s < self.end_s:
            return 0.0
        return float(np.interp(time_s, (self.start_s, self.peak_s, self.end_s), (0, self.peak, 0)))


class Smoke:
    """A drifting veil that gathers while an instrument burns."""

    def __init__(self, script: Script) -> None:
        random = np.random.default_rng([script.seed, 6])
        self._episodes = [
            Episode(
                scene.start_s, scene.end_s, scene.end_s + _SMOKE_CLEARS_S, random.uniform(*_SMOKE_OPACITY)
            )
            for scene in script.scenes
            if script.burns(scene) and random.random() < _SMOKY_SHARE
        ]
        self._wisps = random.uniform(0.6, 1.2, (4, 64)).astype(np.float32)

    def opacity(self, time_s: float) -> float:
        return max((episode.strength(time_s) for episode in self._episodes), default=0.0)

    def draw(self, frame: np.ndarray, time_s: float) -> np.ndarray:
        opacity = self.opacity(time_s)
        if not opacity:
            return frame
        wisps = np.roll(self._wisps, round(time_s * 2), axis=1)[:, :5]
        veil = cv2.resize(wisps * opacity, frame.shape[1::-1])
        return cv2.blendLinear(frame, np.full_like(frame, _SMOKE_GREY), 1 - veil, veil)


class Blood:
    """Pools that spread near the work and are sucked away. They darken whatever they cover."""

    def __init__(self, script: Script) -> None:
        random = np.random.default_rng([script.seed, 7])
        self._pools = []
        for start_s in random.uniform(0, script.duration_s, round(script.duration_s / _BLEEDS_EVERY_S)):
            seconds = random.uniform(*_BLEED_S)
            depth = Episode(start_s, start_s + 0.7 * seconds, start_s + seconds, random.uniform(0.5, 1))
            site = SITES[script.scenes[script.index(start_s)].site]
            blobs = site + random.normal(0, 30, 2) + random.normal(0, 16, (4, 2))
            self._pools.append((depth, blobs, random.uniform(*_BLOOD_RADIUS)))

    def draw(self, frame: np.ndarray, time_s: float, matrix: np.ndarray) -> np.ndarray:
        """Draw the pools, where `matrix` maps the anatomy to the frame."""
        height, width = frame.shape[:2]
        coarse = matrix / _COARSE
        for episode, blobs, radius in self._pools:
            depth = episode.strength(time_s)
            if not depth:
                continue
            pool = np.zeros((height // _COARSE, width // _COARSE, 3), np.uint8)
            absorbed = [255 * depth * share for share in _BLOOD_ABSORBS]
            size = round(radius * depth**0.5 * np.hypot(*coarse[0, :2]))
            for x, y in cv2.transform(blobs[None], coarse)[0]:
                cv2.circle(pool, (round(x), round(y)), size, absorbed, -1)
            passed = cv2.resize(255 - cv2.blur(pool, (3, 3)), (width, height))
            frame = cv2.multiply(frame, passed, scale=1 / 255)
        return frame
