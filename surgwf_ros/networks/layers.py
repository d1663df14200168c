"""Small layers that several networks share."""

import torch
from torch import Tensor, nn

MAX_HIDDEN = 256  # The widest hidden layer of a classifier.
# A channel that hardly varies in training must not be amplified without bound. So this share of the
# median deviation is added to each channel's, and a constant in case none varies.
_DEVIATION_FLOOR_SHARE = 0.1
_DEVIATION_FLOOR = 1e-3


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """Multi-head attention of (B, Q, W) over (B, K, W)."""
    query, key, value = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    scores = query @ key.transpose(2, 3) * query.shape[-1] ** -0.5
    # A clip has few keys, and on a CPU softmax is slow over a short last axis.
    weights = scores.movedim(3, 0).softmax(0).movedim(0, 3)
    return (weights @ value).transpose(1, 2).flatten(2)


def unit(x: Tensor) -> Tensor:
    """Scale the last axis to length one."""
    return x * torch.rsqrt((x * x).sum(-1, keepdim=True) + 1e-6)


class SelfAttention(nn.Module):
    """(B, T, W) to (B, T, W)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).chunk(3, dim=-1)  # PmNet Eq. 1
        return self.proj(attend(query, key, value, self.heads))


class RMSNorm(nn.Module):
    """Root-mean-square normalisation. OpenVINO cannot convert a trace of torch's own."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5) * self.weight


class Standardise(nn.Module):
    """Shift and scale the last axis by statistics of the training data."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, samples: Tensor) -> None:
        deviation = samples.std(0)
        self.mean.copy_(samples.mean(0))
        self.scale.copy_(1 / (deviation + _DEVIATION_FLOOR_SHARE * deviation.median() + _DEVIATION_FLOOR))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean).mul_(self.scale)


class WindowDropout(nn.Dropout):
    """Drop the same features from all frames of (B, N, D).

    Frames are so alike that a feature dropped from only one could be read from its neighbours.
    """

    generator: torch.Generator | None = None  # Networks that train side by side each need their own.

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        kept = 1 - self.p
        mask = torch.empty_like(input[:, :1]).bernoulli_(kept, generator=self.generator)
        return input * (mask / kept)
