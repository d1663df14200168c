"""Draw the instruments and the tourniquet, in the camera's frame."""

import math

import numpy as np

from surgwf_ros.data.simulator.anatomy import Colour, Points, patch, spot, stroke, tube
from surgwf_ros.data.simulator.script import BURNING_VERBS

_STEEL: Colour = (185, 188, 195)
_DARK: Colour = (45, 45, 52)
_WHITE: Colour = (235, 235, 230)
_TAPE: Colour = (70, 200, 170)
# The shaft's colour and width, then the tip's parts: points, colour and width. The tip is at the origin.
_SHAPES: dict[str, tuple[Colour, int, list[tuple[Points, Colour, int]]]] = {
    "shears": (_DARK, 20, [([(55, 0), (22, -3), (0, -12)], _STEEL, 9), ([(55, 0), (4, 14)], _WHITE, 11)]),
    "hook": (
        (150, 120, 70),
        16,
        [([(58, 0), (26, 0)], (225, 205, 160), 24), ([(24, 0), (0, 0), (-4, -20), (8, -26)], _STEEL, 6)],
    ),
    "forceps": (
        (95, 100, 110),
        24,
        [([(52, 0), (18, s * 22), (-6, s * 14), (22, s * 6), (52, 0)], _STEEL, 6) for s in (-1, 1)],
    ),
    "stapler": (
        (205, 205, 210),
        38,
        [([(70, -10), (-28, -16)], _STEEL, 17), ([(70, 10), (-28, 14)], (50, 100, 215), 21)],
    ),
    "clipper": (
        (90, 50, 140),
        22,
        [([(55, 0), (30, s * 16), (0, s * 9)], (225, 190, 50), 9) for s in (-1, 1)],
    ),
    "needle": (
        _STEEL,
        13,
        [
            ([(55, 0), (12, 0)], _DARK, 15),
            ([(14, 0), (6, -22), (-14, -28), (-30, -10)], _WHITE, 4),
            ([(14, 0), (20, 40), (-30, 55), (-50, 25), (-10, 25), (-60, 80)], (25, 35, 130), 4),
        ],
    ),
    "coagulator": ((40, 150, 220), 22, [([(55, 0), (22, 0)], _WHITE, 15)]),
    "biclamp": ((40, 125, 60), 26, [([(55, s * 7), (-8, s * 13)], _DARK, 15) for s in (-1, 1)]),
    "endobag": (
        _DARK,
        14,
        [
            ([(55, 0), (20, -48), (-50, -52), (-80, 0), (-50, 52), (20, 48), (55, 0)], (200, 225, 235), 15),
            ([(20, -45), (-55, 45), (-50, -48), (20, 45)], (195, 200, 210), 6),
        ],
    ),
    "drainage_tube": (
        _WHITE,
        19,
        [
            ([(58, 0), (10, 14), (-35, 0), (-60, -35)], _WHITE, 19),
            *(([(x, y), (x + 1, y)], _DARK, 8) for x, y in ((40, 5), (12, 13), (-14, 7), (-38, -5))),
        ],
    ),
    "grasper": ((70, 60, 60), 14, [([(55, 0), (30, 0), (0, s * 7)], _STEEL, 7) for s in (-1, 1)]),
}
_THREAD: Colour = (60, 150, 170)  # Near the colour of the tape.


def draw_instrument(canvas: np.ndarray, name: str, tip: np.ndarray, angle: float) -> None:
    """Draw an instrument whose shaft leaves `tip` in the direction `angle`."""
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    colour, width, parts = _SHAPES[name]
    for points, part_colour, part_width in [([(55, 0), (500, 0)], colour, width), *parts]:
        tube(canvas, tip + np.array(points) @ turn, part_colour, part_width)


def draw_action(canvas: np.ndarray, verb: str, tip: np.ndarray, random: np.random.Generator) -> None:
    """Draw what shows that an instrument is acting: sparks under energy, and otherwise ooze."""
    if verb in BURNING_VERBS:
        for ray in random.normal(0, 13, (9, 2)):
            stroke(canvas, np.array([tip, tip + ray]), (255, 240, 170), 2)
        spot(canvas, tip, (255, 250, 225), 7)
    else:
        for drop in random.normal(0, 11, (7, 2)):
            spot(canvas, tip + drop, (225, 20, 30), 4)


def draw_suture(
    canvas: np.ndarray, centre: np.ndarray, scale: float, tightness: float
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a loop of thread that closes as the tape does, and return where its knot and its tail are."""
    angles = np.linspace(0, 2 * math.pi, 24)
    radius = 8 + 30 * (1 - tightness)
    loop = centre + scale * radius * np.stack([np.cos(angles), 0.6 * np.sin(angles)], 1)
    tail = loop[0] + scale * (10 + 40 * tightness) * np.array([1, 0.4])
    tube(canvas, np.vstack([loop, tail]), _THREAD, 4 * scale)
    return loop[0], tail


def draw_tourniquet(
    canvas: np.ndarray, centre: np.ndarray, scale: float, tightness: float
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the tape around the hilum, and return where its slider and its tail are."""
    loose = 1 - tightness
    angles = np.linspace(0, 2 * math.pi, 24)
    half_width, half_height = 24 + 34 * loose, 4 + 30 * loose
    tube(
        canvas,
        centre + scale * np.stack([half_width * np.cos(angles), half_height * np.sin(angles)], 1),
        _TAPE,
        7 * scale,
    )
    slider = centre + scale * np.array([half_width, 0])
    zigzag = [
        (6 * k, 3 * k + 13 * tightness * (-1) ** k * min(k, 1)) for k in range(2 + round(7 * tightness))
    ]
    tail = slider + scale * np.array(zigzag)
    tube(canvas, tail, _TAPE, 6 * scale)
    patch(canvas, slider + scale * np.array([(-5, -10), (7, -10), (7, 10), (-5, 10)]), (250, 130, 30))
    return slider, tail[-1]
