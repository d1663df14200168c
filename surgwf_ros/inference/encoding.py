"""One encoder pass over one view."""

from typing import NamedTuple

import cv2
import numpy as np

from surgwf_ros.frames.view import View, resize
from surgwf_ros.inference.backends import Runner
from surgwf_ros.networks.specs import GRID, EncoderSpec


class Encoded(NamedTuple):
    features: np.ndarray  # (D,)
    cells: np.ndarray  # (GRID, GRID, C): the coarse feature map.
    colours: np.ndarray  # (GRID, GRID, 3): each cell's mean colour.
    picture: np.ndarray  # (H, W, 3): what the encoder saw.


def encode(view: View, spec: EncoderSpec, runner: Runner) -> Encoded:
    picture = resize(view.rgb, spec.width, spec.height, smooth=spec.smooth)
    features, cells = runner(picture[None])
    colours = cv2.resize(view.thumbnail.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
    return Encoded(features[0].copy(), cells[0].copy(), colours, picture)
