"""Render a script as an endoscope would see it."""

import math

import cv2
import numpy as np

from surgwf_ros.data.simulator.anatomy import SITES, Anatomy
from surgwf_ros.data.simulator.instruments import draw_action, draw_instrument, draw_tourniquet
from surgwf_ros.data.simulator.script import Scene, Script

WIDTH, HEIGHT = 384, 288
_PAN_S = 1.8  # The camera takes this long to move to a new scene.


class Camera:
    """A frame depends only on the script and its time, so every frame rate shows the same case."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self._anatomy = Anatomy(script.seed)
        random = np.random.default_rng([script.seed, 2])
        self._phases = random.uniform(0, 2 * math.pi, 6)
        self._gain = random.uniform(0.92, 1.08) * random.uniform(0.97, 1.03, 3)
        # For each scene: the camera's offset, zoom and roll, and the instrument's angle.
        self._poses = random.uniform(
            (-14, -14, 1.4, -9, -0.2), (14, 14, 1.75, 9, 1.0), (len(script.scenes), 5)
        )
        y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
        self._vignette = np.repeat(255 * (1 - 0.16 * (x * x + y * y))[..., None], 3, axis=2).astype(np.uint8)
        self._noise = random.integers(0, random.integers(2, 7), (HEIGHT + 64, WIDTH, 3), np.uint8)

    def render(self, time_s: float) -> np.ndarray:
        """Return an RGB frame."""
        script = self.script
        random = np.random.default_rng([self.script.seed, 3, round(time_s * 10)])
        index = script.index(time_s)
        scene = script.scenes[index]
        matrix = self._matrix(time_s)
        worlds = self._anatomy.pictures(transected=time_s >= script.transected_s)
        perfused, ischaemic = (
            cv2.warpAffine(w, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT) for w in worlds
        )
        dark = script.ischaemia(time_s)
        frame = cv2.addWeighted(perfused, 1 - dark, ischaemic, dark, 0)
        scale = math.hypot(*matrix[0, :2])
        grips = draw_tourniquet(frame, matrix @ (*SITES["hilum"], 1), scale, script.tightness(time_s))
        tremor = 6 * np.sin(time_s * np.array([2.9, 2.1]) + self._phases[:2])
        if scene.phase in ("Knotting", "Releasing"):
            draw_instrument(frame, "grasper", grips[0] + tremor, 2.3)
            draw_instrument(frame, "grasper", grips[1] - tremor, -0.6)
        else:
            self._draw_work(
                frame, scene, matrix @ (*SITES[scene.site], 1) + tremor, self._poses[index], random
            )
        # Focus and exposure wander, so that neither can stand in for a label.
        blur = 0.55 + 0.45 * math.sin(time_s / 7 + self._phases[4])
        light = self._gain * (1 + 0.05 * math.sin(time_s / 23 + self._phases[5]))
        frame = cv2.transform(cv2.GaussianBlur(frame, (5, 5), blur), np.diag(light))
        row = random.integers(64)
        return cv2.add(cv2.multiply(frame, self._vignette, scale=1 / 255), self._noise[row : row + HEIGHT])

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
        matrix = cv2.getRotationMatrix2D(centre.tolist(), roll, zoom)
        matrix[:, 2] += (WIDTH / 2, HEIGHT / 2) - centre
        return matrix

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
            triplet = self.script.ontology.activities[path[2]].triplet
            assert triplet is not None
            away = 0 if scene.path else 120 * np.array([math.cos(pose[4]), math.sin(pose[4])])
            draw_instrument(frame, triplet[0], target + away, pose[4])
            if scene.path:
                draw_action(frame, triplet[1], target, random)
