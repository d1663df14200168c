"""How unlike the training frames a frame is."""

import numpy as np

from surgwf_ros.bundles.bundle import Arrays


class Domain:
    """The cosine distance of scaled features to the nearest of a bank of typical ones.

    The features are not centred: their mean direction is much of what sets a domain apart.
    """

    def __init__(self, statistics: Arrays) -> None:
        self._scale = statistics["domain_scale"]
        self._bank = statistics["domain_bank"].astype(np.float32)

    def distance(self, features: np.ndarray) -> float:
        point = direction(features, self._scale)
        # einsum, unlike @, wakes no BLAS threads to compete with the encoder's.
        return 1 - float(np.einsum("kd,d->k", self._bank, point).max())


def direction(features: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Scale features (..., D), and then bring them to length one."""
    points = features * scale
    return points / (np.linalg.norm(points, axis=-1, keepdims=True) + 1e-6)
