"""PmNet as its authors' public checkpoint has it. Attributes are named as the checkpoint's tensors."""

import torch
from torch import Tensor, nn

from surgwf_ros.networks.layers import SelfAttention, attend
from surgwf_ros.networks.mamba import MambaBlock
from surgwf_ros.networks.mte import into_clips, swap, within_clips

# The checkpoint fixes all of these.
WIDTH = 1536
FRAMES = 20
CLIPS = 5
HEADS = 12
ROUNDS = 4  # Of attention and a token swap, all with the same weights.
PHASES = 5
COLOURS = 3
SSM_BLOCKS = 2
SSM_STATE = 16


class CrossAttention(nn.Module):
    """(B, Q, W) over (B, K, W)."""

    def __init__(self) -> None:
        super().__init__()
        self.q_proj = nn.Linear(WIDTH, WIDTH)
        self.k_proj = nn.Linear(WIDTH, WIDTH)
        self.v_proj = nn.Linear(WIDTH, WIDTH)
        self.proj = nn.Linear(WIDTH, WIDTH)

    def forward(self, query: Tensor, memory: Tensor) -> Tensor:
        return self.proj(attend(self.q_proj(query), self.k_proj(memory), self.v_proj(memory), HEADS))


class ReleasedPmNet(nn.Module):
    """Features (B, 20, 1536) and extras (B, 20, 4) to logits. The extras are the colour, then progress."""

    def __init__(self) -> None:
        super().__init__()
        self.cls_token_swap = nn.Parameter(torch.zeros(1, CLIPS, 1, WIDTH))
        self.time_embed = nn.Parameter(torch.zeros(1, FRAMES, WIDTH))
        self.NumberToVector = nn.Linear(1, WIDTH)
        self.reduce_dim = nn.Linear(WIDTH, WIDTH)
        self.temporal_fc = nn.Linear(WIDTH, WIDTH)
        self.ca_fc = nn.Linear(WIDTH, WIDTH)
        self.temporal_norm1 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.ca_norm = nn.LayerNorm(WIDTH, eps=1e-6)
        self.temporal_attn = SelfAttention(WIDTH, HEADS)
        self.ssm = nn.ModuleList(
            MambaBlock(WIDTH, COLOURS, SSM_STATE, scan_colour=False) for _ in range(SSM_BLOCKS)
        )
        self.ca_attn = CrossAttention()
        self.head = nn.Linear(WIDTH, PHASES)
        self.head_blocking = nn.Linear(WIDTH, 2)

    def _round(self, clips: Tensor) -> Tensor:
        return self.temporal_fc(self.temporal_attn(self.temporal_norm1(clips)))

    def forward(self, features: Tensor, extras: Tensor) -> tuple[Tensor, Tensor]:
        colours = extras[..., :COLOURS]
        progress = extras[:, -1:, COLOURS:]
        frames = self.reduce_dim(features)
        positioned = frames + self.time_embed + self.NumberToVector(progress)
        clips = into_clips(positioned, self.cls_token_swap[0])
        for _ in range(ROUNDS):
            clips = swap(within_clips(self._round, clips), 1)
        encoded = clips[:, :, 1:].flatten(1, 2)
        memory = encoded
        for block in self.ssm:
            memory = block(memory, colours)
        query = encoded[:, -1:] + frames[:, -1:]
        retrieved = self.ca_fc(self.ca_attn(self.ca_norm(query), self.ca_norm(memory)))
        newest = (query + retrieved)[:, 0]
        return self.head(newest), self.head_blocking(newest)
