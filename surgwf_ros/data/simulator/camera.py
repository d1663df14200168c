"""Render a script as an endoscope would see it."""

import math

import cv2
import numpy as np

from surgwf_ros.data.simulator.anatomy import SITES, Anatomy
from surgwf_ros.data.simulator.conditions import Blood, Drift, Lighting, Smoke
from surgwf_ros.data.simulator.instruments import draw_action, draw_instrument, draw_suture, draw_tourniquet
from surgwf_ros.data.simulator.script import Decoy, Scene, Script

WIDTH, HEIGHT = 384, 288
_PAN_S = 1.8  # The camera takes this long to move to a new scene.
_USUAL_ZOOM = 1.55
_DISTANCE_CHANGE = 0.15  # On top of each scene's own zoom.
_DISTANCE_EVERY_S = 30.0
_USUAL_GAIN = 0.85  # Leaves headroom, so that only the brightest light clips the tissue.
_FALL_OFF = 0.5  # Light grows with this power of the zoom. Automatic exposure takes up the rest.
_SLANT = 0.08  # The nearer side of the view is up to this much brighter than its middle.
_LEFT_HAND, _RIGHT_HAND = 2.3, -0.6  # The shafts' angles in two-handed work.


class Camera:
    """A frame depends only on the script and its time, so every frame rate shows the same case."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.lighting = Lighting(script)
        self.smoke = Smoke(script)
        self._blood = Blood(script)
        self._anatomy = Anatomy(script.seed)
        random = np.random.default_rng([script.seed, 2])
        self._phases = random.uniform(0, 2 * math.pi, 6)
        self._noise_depth = int(random.integers(2, 7))
        self._noise = random.integers(0, self._noise_depth, (HEIGHT + 64, WIDTH, 3), np.uint8)
        # For each scene: the camera's offset, zoom and roll, and the instrument's angle.
        self._poses = random.uniform(
            (-14, -14, 1.35, -9, -0.2), (14, 14, 1.75, 9, 1.0), (len(script.scenes), 5)
        )
        self._nearness = Drift(
            random, script.duration_s, change=_DISTANCE_CHANGE, every_s=_DISTANCE_EVERY_S, channels=1
        )
        self._slant = Drift(random, script.duration_s, change=_SLANT, every_s=_DISTANCE_EVERY_S, channels=2)

    def render(self, time_s: float) -> np.ndarray:
        """Return an RGB frame."""
        random = np.random.default_rng([self.script.seed, 3, round(time_s * 10)])
        matrix = self._matrix(time_s)
        frame = self._blood.draw(self._tissue(time_s, matrix), time_s, matrix)
        self._draw_instruments(frame, time_s, matrix, random)
        frame = self.smoke.draw(frame, time_s)
        blur = 0.55 + 0.45 * math.sin(time_s / 7 + self._phases[4])  # Focus wanders too.
        frame = self._expose(cv2.GaussianBlur(frame, (5, 5), blur), time_s, _zoom(matrix))
        row = random.integers(64)
        return cv2.addWeighted(frame, 1, self._noise[row : row + HEIGHT], 1, -(self._noise_depth // 2))

    def liver_box(self, time_s: float) -> tuple[int, ...] | None:
        """Return a box, in pixels, around the largest patch of bare liver in view."""
        points = cv2.transform(self._anatomy.liver_points[None], self._matrix(time_s))[0]
        points = points[((points >= 0) & (points < (WIDTH, HEIGHT))).all(axis=1)]
        if len(points) < 12:
            return None
        near = np.abs(points[:, None] - points).max(axis=2) < 55
        patch = points[near[near.sum(axis=1).argmax()]]
        return tuple(round(edge) for edge in (*patch.min(axis=0), *patch.max(axis=0)))

    def _matrix(self, time_s: float) -> np.ndarray:
        index = self.script.index(time_s)
        before, now = (
            self._poses[i, :4] + (*SITES[self.script.scenes[i].site], 0, 0)
            for i in (max(0, index - 1), index)
        )
        progress = min(1.0, (time_s - self.script.scenes[index].start_s) / _PAN_S)
        x, y, zoom, roll = before + (now - before) * progress * progress * (3 - 2 * progress)
        breathing = 4 * np.sin(time_s * np.array([0.5, 1.5]) + self._phases[2:4])
        centre = np.array([x, y]) + breathing
        matrix = cv2.getRotationMatrix2D(centre.tolist(), roll, zoom * self._nearness.at(time_s)[0])
        matrix[:, 2] += (WIDTH / 2, HEIGHT / 2) - centre
        return matrix

    def _tissue(self, time_s: float, matrix: np.ndarray) -> np.ndarray:
        def view(world: np.ndarray) -> np.ndarray:
            return cv2.warpAffine(world, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)

        perfused, ischaemic = self._anatomy.pictures(transected=time_s >= self.script.transected_s)
        dark = self.script.ischaemia(time_s)
        if dark in (0, 1):
            return view(ischaemic if dark else perfused)
        return cv2.addWeighted(view(perfused), 1 - dark, view(ischaemic), dark, 0)

    def _expose(self, frame: np.ndarray, time_s: float, zoom: float) -> np.ndarray:
        """Light the frame: less toward its corners and its far side, and more from close by."""
        y, x = np.mgrid[-1:1:18j, -1:1:24j]
        across, down = self._slant.at(time_s) - 1
        shading = (1 - 0.16 * (x * x + y * y)) * (1 + across * x + down * y)
        gains = _USUAL_GAIN * (zoom / _USUAL_ZOOM) ** _FALL_OFF * self.lighting.gains(time_s)
        light = (128 * shading[..., None] * gains).round().clip(0, 255).astype(np.uint8)
        return cv2.multiply(frame, cv2.resize(light, (WIDTH, HEIGHT)), scale=1 / 128)

    def _draw_instruments(
        self, frame: np.ndarray, time_s: float, matrix: np.ndarray, random: np.random.Generator
    ) -> None:
        index = self.script.index(time_s)
        scene = self.script.scenes[index]
        site = matrix @ (*SITES[scene.site], 1)
        tremor = 6 * np.sin(time_s * np.array([2.9, 2.1]) + self._phases[:2])
        hilum = matrix @ (*SITES["hilum"], 1)
        grips = draw_tourniquet(frame, hilum, _zoom(matrix), self.script.tightness(time_s))
        if scene.decoy is Decoy.SUTURE:
            grips = draw_suture(frame, site, _zoom(matrix), scene.progress(time_s))
        if scene.decoy or scene.phase in ("Knotting", "Releasing"):
            right = "needle" if scene.decoy is Decoy.SUTURE else "grasper"
            draw_instrument(frame, "grasper", grips[0] + tremor, _LEFT_HAND)
            draw_instrument(frame, right, grips[1] - tremor, _RIGHT_HAND)
        else:
            self._draw_work(frame, scene, site + tremor, self._poses[index], random)

    def _draw_work(
        self,
        frame: np.ndarray,
        scene: Scene,
        target: np.ndarray,
        pose: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        if pose[0] > 7:  # An assistant's grasper is no activity.
            draw_instrument(frame, "grasper", np.array([75.0, 215.0]), 2.5)
        if path := scene.path or scene.hovering:
            triplet = self.script.triplet(path)
            away = 0 if scene.path else 120 * np.array([math.cos(pose[4]), math.sin(pose[4])])
            draw_instrument(frame, triplet[0], target + away, pose[4])
            if scene.path:
                draw_action(frame, triplet[1], target, random)


def _zoom(matrix: np.ndarray) -> float:
    return math.hypot(*matrix[0, :2])
