"""Paint one patient's abdomen, in a fixed world frame that the camera moves over."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

WIDTH, HEIGHT = 960, 720
# Where the camera looks for each task, and at the hilum.
SITES = {
    "T1": (250, 450), "T2": (240, 260), "T3": (470, 170), "T4": (750, 220), "T5": (720, 450),
    "T6": (450, 330), "T7": (550, 410), "T8": (600, 250), "T9": (450, 330), "T11": (630, 340),
    "T12": (340, 370), "hilum": (440, 510), "edge": (490, 450),
}  # fmt: skip
# The outline has a fissure beside the line of transection, through which other tissue shows.
_LIVER = [
    (130, 330), (190, 200), (450, 160), (730, 205), (810, 290), (710, 440), (470, 490), (400, 480),
    (415, 300), (320, 290), (290, 470), (230, 470),
]  # fmt: skip
_LIVER_COLOUR = (172, 74, 62)
_LIVER_LIGHTNESS = (0.75, 1.2)  # One perfused liver is as dark as another that is blocked.
_ISCHAEMIC_TINT = np.array([0.58, 0.62, 0.85])  # Darker and bluer.
_ISCHAEMIC_DEPTH = (0.75, 1.15)  # Livers differ in how far they darken.
Colour = tuple[float, float, float]
Points = Sequence[tuple[float, float]] | np.ndarray


def stroke(canvas: np.ndarray, points: Points, colour: Colour, width: float) -> None:
    cv2.polylines(
        canvas, [np.round(points).astype(np.int32)], False, colour, max(1, round(width)), cv2.LINE_AA
    )


def patch(canvas: np.ndarray, points: Points, colour: Colour) -> None:
    cv2.fillPoly(canvas, [np.round(points).astype(np.int32)], colour, cv2.LINE_AA)


def spot(canvas: np.ndarray, centre: Sequence[float] | np.ndarray, colour: Colour, radius: float) -> None:
    cv2.circle(canvas, (round(centre[0]), round(centre[1])), max(1, round(radius)), colour, -1, cv2.LINE_AA)


def tube(canvas: np.ndarray, points: Points, colour: Colour, width: float) -> None:
    """Draw a stroke that is shaded to look round."""
    for share, light in ((1.0, 0.6), (0.72, 1.0), (0.2, 1.25)):
        stroke(canvas, points, (colour[0] * light, colour[1] * light, colour[2] * light), width * share)


class Anatomy:
    def __init__(self, seed: int) -> None:
        self._random = random = np.random.default_rng([seed, 1])
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        cv2.fillPoly(
            mask, [(np.array(_LIVER) + random.normal(0, 6, (len(_LIVER), 2))).astype(np.int32)], (255,)
        )
        liver = cv2.blur(mask, (61, 61)) > 127
        own_colour = random.uniform(*_LIVER_LIGHTNESS) * random.uniform(0.88, 1.12, 3) * _LIVER_COLOUR
        self._liver = self._mottled(own_colour, 0.06)
        self._tint = _ISCHAEMIC_TINT ** random.uniform(*_ISCHAEMIC_DEPTH) * random.uniform(0.97, 1.03, 3)
        self._background = self._mottled(np.array([212, 140, 112]) * random.uniform(0.93, 1.07, 3), 0.1)
        self._mask = liver[..., None]
        for _ in range(50):
            walk = random.uniform(0, (WIDTH, HEIGHT)) + random.normal(0, 14, (6, 2)).cumsum(0)
            stroke(self._background, walk, (175, 70, 70), 1)
        early = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        self._paint_structures(early)
        late = early.copy()
        self._paint_aftermath(late)
        self._structures_before = early
        self._structures_after = late
        bare = np.asarray(cv2.erode((liver & ~late.any(axis=2)).astype(np.uint8), np.ones((9, 9))))
        self.liver_points = 12.0 * np.argwhere(bare[::12, ::12])[:, ::-1]

    def pictures(self, *, transected: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the world with a perfused liver, and with an ischaemic one."""
        return self._after_transection if transected else self._before_transection

    @cached_property
    def _before_transection(self) -> tuple[np.ndarray, np.ndarray]:
        return self._compose(self._structures_before)

    @cached_property
    def _after_transection(self) -> tuple[np.ndarray, np.ndarray]:
        return self._compose(self._structures_after)

    def _compose(self, structures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        opacity = np.minimum(1, structures.max(axis=2, keepdims=True) / 70)
        worlds = (np.where(self._mask, self._liver * tint, self._background) for tint in (1, self._tint))
        perfused, ischaemic = (
            (world * (1 - opacity) + structures).clip(0, 255).astype(np.uint8) for world in worlds
        )
        return perfused, ischaemic

    def _mottled(self, colour: np.ndarray, depth: float) -> np.ndarray:
        light = sum(
            cv2.resize(
                self._random.normal(0, depth * share, (rows, rows)),
                (WIDTH, HEIGHT),
                interpolation=cv2.INTER_CUBIC,
            )
            for rows, share in ((8, 0.6), (40, 0.5), (160, 0.3))
        )
        return ((1 + np.asarray(light))[..., None] * colour).clip(0, 255).astype(np.uint8)

    def _at(self, site: str, offsets: Points) -> np.ndarray:
        return np.add(SITES[site], offsets) + self._random.normal(0, 2.5, (len(offsets), 2))

    def _scatter(
        self,
        canvas: np.ndarray,
        site: str,
        count: int,
        spread: tuple[int, int],
        colour: Colour,
        radius: float,
    ) -> None:
        for centre in self._at(site, self._random.uniform(-1, 1, (count, 2)) * spread):
            light = self._random.uniform(0.8, 1.1)
            spot(
                canvas,
                centre,
                (colour[0] * light, colour[1] * light, colour[2] * light),
                radius * self._random.uniform(0.6, 1.2),
            )

    def _paint_structures(self, canvas: np.ndarray) -> None:
        at = self._at
        tube(canvas, at("T1", [(-90, 110), (-30, 40), (0, 0), (15, -45)]), (232, 200, 130), 34)
        patch(canvas, at("T2", [(-85, -110), (25, -100), (25, 60), (-5, 70)]), (228, 205, 195))
        for x in range(-70, 25, 13):
            stroke(canvas, at("T2", [(x, -98), (x / 4 + 12, 55)]), (190, 110, 115), 2)
        for y in range(-26, 20, 8):
            tube(canvas, at("T3", [(-110, y + 10), (0, y), (110, y + 12)]), (205, 205, 220), 9)
        patch(canvas, at("T4", [(-45, -5), (90, -75), (45, 65)]), (235, 165, 180))
        self._scatter(canvas, "T4", 22, (22, 22), (250, 235, 235), 3)
        self._scatter(canvas, "T5", 70, (58, 42), (235, 190, 70), 12)
        stroke(canvas, at("T6", [(-8, -85), (8, -45), (-8, 0), (9, 45), (0, 85)]), (85, 32, 24), 15)
        self._scatter(canvas, "T6", 40, (15, 80), (200, 150, 95), 3)
        for branch in ((-32, -30), (34, -28), (0, 48)):
            tube(canvas, at("T7", [(0, 0), branch]), (165, 195, 140), 18)
        tube(canvas, at("T8", [(-38, 22), (0, 0), (42, -34)]), (80, 90, 185), 28)
        tube(canvas, at("hilum", [(0, -45), (-4, 20), (6, 130)]), (215, 150, 150), 46)

    def _paint_aftermath(self, canvas: np.ndarray) -> None:
        self._scatter(canvas, "T9", 200, (42, 72), (165, 110, 65), 7)
        self._scatter(canvas, "T9", 60, (42, 72), (75, 28, 22), 3)
        for site in ("T1", "T5"):
            self._scatter(canvas, site, 22, (48, 48), (165, 12, 22), 7)
