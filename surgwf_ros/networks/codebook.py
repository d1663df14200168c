"""Kinds of image patch, learned from a lab's own video."""

import torch
from torch import Tensor, nn

from surgwf_ros.networks.layers import unit

_GAIN = 10  # Makes a cosine vary between frames about as much as a backbone's own features do.


class Codebook(nn.Module):
    """Patches (B, L, C) to each centre's greatest likeness to any of them, (B, K).

    An instrument's tip fills only a few patches. Pooling dilutes it, but it matches its centre as well as ever.
    """

    mean: Tensor
    whitening: Tensor
    centres: Tensor

    def __init__(self, channels: int, count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("whitening", torch.eye(channels))
        self.register_buffer("centres", torch.zeros(count, channels))

    def directions(self, patches: Tensor) -> Tensor:
        return unit((patches - self.mean) @ self.whitening)

    def forward(self, patches: Tensor) -> Tensor:
        return _GAIN * (self.directions(patches) @ self.centres.T).amax(1)
