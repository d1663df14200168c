"""PmNet's Compressed Sequence Modeling: long-term memory, and retrieval from it."""

from torch import Tensor, nn
from torch.nn.functional import avg_pool1d

from surgwf_ros.networks.layers import unit
from surgwf_ros.networks.mamba import MambaBlock
from surgwf_ros.networks.specs import PmNetSpec


def overlapping_pool(x: Tensor, size: int) -> Tensor:
    """Average (B, N, W) over windows of `size` that overlap by half."""
    return avg_pool1d(x.transpose(1, 2), size, size // 2).transpose(1, 2)  # Eq. 4


def retrieve(queries: Tensor, memory: Tensor) -> Tensor:
    """Add to (B, Q, W) what it resembles in (B, L, W)."""
    cosines = unit(queries) @ unit(memory).transpose(1, 2)
    return cosines.softmax(-1) @ memory + queries  # Eq. 6


class CompressedSequenceModeling(nn.Module):
    """Frames (B, N, W) and the tissue's colours (B, N, C) to memory (B, L, W)."""

    def __init__(self, spec: PmNetSpec, colours: int) -> None:
        super().__init__()
        self.pool = spec.clip
        self.blocks = nn.ModuleList(
            MambaBlock(spec.width, colours, spec.ssm_state, scan_colour=True) for _ in range(spec.ssm_blocks)
        )

    def forward(self, frames: Tensor, colours: Tensor) -> Tensor:
        memory = overlapping_pool(frames, self.pool)
        colours = overlapping_pool(colours, self.pool)
        for block in self.blocks:
            memory = block(memory, colours)
        return memory
