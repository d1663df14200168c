"""PmNet's Masked Temporal Encoding: attention inside short clips that trade message tokens."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from surgwf_ros.networks.cps import Prototypes
from surgwf_ros.networks.layers import SelfAttention
from surgwf_ros.networks.specs import PmNetSpec, swap_count

_TOKEN_INITIAL_STD = 0.02
_EXCLUDED = 4  # Subtracted from a cosine, this puts it below every other one.


def into_clips(frames: Tensor, tokens: Tensor) -> Tensor:
    """Cut (B, N, W) into (B, K, 1 + N/K, W), each clip led by its token from (K, 1, W)."""
    clips = frames.unflatten(1, (tokens.shape[0], -1))
    return torch.cat([tokens.expand(frames.shape[0], -1, -1, -1).to(clips.dtype), clips], dim=2)


def within_clips(layer: Callable[[Tensor], Tensor], clips: Tensor) -> Tensor:
    """Apply a residual layer to each clip of (B, K, T, W) separately."""
    return clips + layer(clips.flatten(0, 1)).view_as(clips)


def swap(clips: Tensor, distance: int, keep: Tensor | float = 1.0) -> Tensor:
    """Give clip k the token of clip k - distance, cyclically. A token whose `keep` is 0 is zeroed."""
    tokens = clips[:, :, :1] * keep
    return torch.cat([tokens.roll(distance, dims=1), clips[:, :, 1:]], dim=2)


class MaskedTemporalEncoding(nn.Module):
    """(B, N, W) to encoded frames (B, N, W) and each clip's summary (B, K, W).

    The paper masks by features that depend on the masking. Here a clip is judged by its summary
    after the first attention layer, before any swap, against prototypes of such summaries.
    """

    relevant: Tensor

    def __init__(self, spec: PmNetSpec, frames: int, classes: int, relevant: Sequence[int]) -> None:
        super().__init__()
        clips = frames // spec.clip
        self.swaps = swap_count(clips)
        self.masks = bool(relevant)
        self.tokens = nn.Parameter(_TOKEN_INITIAL_STD * torch.randn(clips, 1, spec.width))
        self.layers = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(spec.width), SelfAttention(spec.width, spec.attention_heads))
            for _ in range(spec.attention_layers)
        )
        self.prototypes = Prototypes(classes, spec.width)
        flags = torch.tensor([float(phase in relevant) for phase in range(classes)])
        self.register_buffer("relevant", flags, persistent=False)

    def keep(self, summaries: Tensor) -> Tensor:
        """Mark the clips (B, K) that are nearest to a Knotting or Releasing prototype."""
        relevance = self.prototypes.relevance(summaries)
        best_relevant = (relevance - _EXCLUDED * (1 - self.relevant)).amax(-1)
        best_other = (relevance - _EXCLUDED * self.relevant).amax(-1)
        return (best_relevant >= best_other).to(summaries.dtype)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        first, *later = self.layers
        clips = within_clips(first, into_clips(frames, self.tokens))
        summaries = clips[:, :, 1:].mean(2)
        keep = self.keep(summaries)[:, :, None, None] if self.masks else 1.0
        for distance, layer in enumerate(later, start=1):
            if distance <= self.swaps:
                clips = swap(clips, distance, keep)
            clips = within_clips(layer, clips)
        return clips[:, :, 1:].flatten(1, 2), summaries
