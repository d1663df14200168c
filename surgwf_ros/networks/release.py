"""PmNet as its authors' public checkpoint has it. Attributes are named as the checkpoint's tensors."""

import torch
from torch import Tensor, nn

from surgwf_ros.networks.layers import SelfAttention, attend
from surgwf_ros.networks.mamba import MambaBlock
from surgwf_ros.networks.mte import into_clips, swap, within_clips

WIDTH, FRAMES, CLIPS, HEADS, ROUNDS, PHASES = 1536, 20, 5, 12, 4, 5


class CrossAttention(nn.Module):
    """(B, Q, W) over (B, K, W)."""

    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.proj = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, query: Tensor, memory: Tensor) -> Tensor:
        return self.proj(attend(self.q_proj(query), self.k_proj(memory), self.v_proj(memory), HEADS))


class ReleasedPmNet(nn.Module):
    """Features (B, 20, 1536) and extras (B, 20, 4) to logits. The extras are the colour, then progress."""

    def __init__(self) -> None:
        super().__init__()
        self.cls_token_swap = nn.Parameter(torch.zeros(1, CLIPS, 1, WIDTH))
        self.time_embed = nn.Parameter(torch.zeros(1, FRAMES, WIDTH))
        self.NumberToVector = nn.Linear(1, WIDTH)
        self.reduce_dim, self.temporal_fc, self.ca_fc = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.temporal_norm1, self.ca_norm = (nn.LayerNorm(WIDTH, eps=1e-6) for _ in range(2))
        self.temporal_attn = SelfAttention(WIDTH, HEADS)
        self.ssm = nn.ModuleList(MambaBlock(WIDTH, 3, 16, scan_colour=False) for _ in range(2))
        self.ca_attn = CrossAttention()
        self.head, self.head_blocking = nn.Linear(WIDTH, PHASES), nn.Linear(WIDTH, 2)

    def _round(self, clips: Tensor) -> Tensor:
        return self.temporal_fc(self.temporal_attn(self.temporal_norm1(clips)))

    def forward(self, features: Tensor, extras: Tensor) -> tuple[Tensor, Tensor]:
        frames = self.reduce_dim(features)
        placed = frames + self.time_embed + self.NumberToVector(extras[:, -1:, 3:])
        clips = into_clips(placed, self.cls_token_swap[0])
        for _ in range(ROUNDS):
            clips = swap(within_clips(self._round, clips), 1)
        memory = encoded = clips[:, :, 1:].flatten(1, 2)
        for block in self.ssm:
            memory = block(memory, extras[..., :3])
        query = encoded[:, -1:] + frames[:, -1:]
        query = (query + self.ca_fc(self.ca_attn(self.ca_norm(query), self.ca_norm(memory))))[:, 0]
        return self.head(query), self.head_blocking(query)
