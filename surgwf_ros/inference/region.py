"""Locate the tissue whose colour shows ischaemia, since nobody draws its box live."""

import numpy as np

from surgwf_ros.frames.view import DARK, WHOLE, Box, brightness
from surgwf_ros.networks.specs import GRID

CENTRES = (np.arange(GRID) + 0.5) / GRID


def cell_inputs(cells: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Describe each cell, (GRID * GRID, C + 3)."""
    return np.concatenate([cells, colours / 255], axis=-1).reshape(GRID * GRID, -1)


def locate(cells: np.ndarray, colours: np.ndarray, weights: np.ndarray | None) -> tuple[Box, np.ndarray]:
    """Return the region's box in the view, and its colour. With no `weights` it is the whole lit view."""
    heat = (brightness(colours) > DARK) + 1e-6
    if weights is not None:
        logits = (cell_inputs(cells, colours) @ weights[:-1] + weights[-1]).reshape(GRID, GRID)
        heat = heat * (0.5 + 0.5 * np.tanh(logits / 2)) ** 2 + 1e-12
    heat = heat / heat.sum()
    colour = heat.reshape(-1) @ colours.reshape(-1, 3)
    if weights is None:
        return WHOLE, colour
    (x1, x2), (y1, y2) = _extent(heat.sum(0)), _extent(heat.sum(1))
    return (x1, y1, x2, y2), colour


def _extent(shares: np.ndarray) -> tuple[float, float]:
    """Return the interval that has the same mean and variance."""
    centre = float(shares @ CENTRES)
    half = float(3 * (shares @ (CENTRES - centre) ** 2) + 0.25 / GRID**2) ** 0.5
    return max(0.0, centre - half), min(1.0, centre + half)
