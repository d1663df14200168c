"""One encoder pass over one view."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from surgwf_ros.frames.view import View, resize
from surgwf_ros.networks.specs import GRID, EncoderSpec

# Arrays with a batch axis in and out. The results are valid until the thread's next call.
Runner = Callable[..., Sequence[np.ndarray]]


class Encoded(NamedTuple):
    features: np.ndarray  # (D,)
    cells: np.ndarray  # (GRID, GRID, C): the coarse feature map.
    colours: np.ndarray  # (GRID, GRID, 3): each cell's mean colour.
    picture: np.ndarray  # (H, W, 3): what the encoder saw.


class FrameEncoder(NamedTuple):
    spec: EncoderSpec
    runner: Runner
    lanes: int  # How many threads may call it at once.

    def __call__(self, view: View) -> Encoded:
        picture = resize(view.rgb, self.spec.width, self.spec.height, smooth=self.spec.smooth)
        features, cells = self.runner(picture[None])
        colours = cv2.resize(view.thumbnail.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
        return Encoded(features[0].copy(), cells[0].copy(), colours, picture)
