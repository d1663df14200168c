"""Locate the tissue whose colour shows ischaemia, since nobody draws its box live."""

import numpy as np

from surgwf_ros.frames.view import DARK, WHOLE, Box, brightness
from surgwf_ros.networks.specs import GRID

CENTRES = (np.arange(GRID) + 0.5) / GRID  # Of the cells, as fractions of a side.
# These keep the weights' sum above zero if no cell is lit, or none looks like the region.
_UNLIT_WEIGHT = 1e-6
_LEAST_WEIGHT = 1e-12


def cell_inputs(cells: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Describe each cell, (GRID * GRID, C + 3)."""
    return np.concatenate([cells, colours / 255], axis=-1).reshape(GRID * GRID, -1)


def region_probability(cells: np.ndarray, colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return how likely each cell is to lie in the region, (GRID, GRID)."""
    logits = (cell_inputs(cells, colours) @ weights[:-1] + weights[-1]).reshape(GRID, GRID)
    return 0.5 + 0.5 * np.tanh(logits / 2)  # A sigmoid that cannot overflow.


def locate(cells: np.ndarray, colours: np.ndarray, weights: np.ndarray | None) -> tuple[Box, np.ndarray]:
    """Return the region's box in the view, and its colour. With no `weights` it is the whole lit view."""
    heat = (brightness(colours) > DARK) + _UNLIT_WEIGHT
    if weights is not None:
        heat = heat * region_probability(cells, colours, weights) ** 2 + _LEAST_WEIGHT
    heat = heat / heat.sum()
    colour = heat.reshape(-1) @ colours.reshape(-1, 3)
    if weights is None:
        return WHOLE, colour
    x1, x2 = _extent(heat.sum(0))
    y1, y2 = _extent(heat.sum(1))
    return (x1, y1, x2, y2), colour


def _extent(shares: np.ndarray) -> tuple[float, float]:
    """Return the interval that has the same mean and variance."""
    centre = float(shares @ CENTRES)
    variance = shares @ (CENTRES - centre) ** 2
    half_cell = 0.5 / GRID
    half = float(3 * variance + half_cell**2) ** 0.5  # A uniform interval's variance is half² / 3.
    return max(0.0, centre - half), min(1.0, centre + half)
