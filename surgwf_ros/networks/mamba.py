"""The selective scan, and a Mamba block with a second input for the tissue's colour."""

import logging
import math
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu, softplus

from surgwf_ros.networks.layers import RMSNorm

log = logging.getLogger(__name__)
_KERNEL = 4  # The width of the causal convolution.
_KERNEL_TOLERANCE = 1e-3


def torch_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """Run h = exp(delta a) h + delta b u, y = c h.

    u, delta and the result are (B, L, E); a is (E, S); b and c are (B, L, S).
    """
    rates = a.T.contiguous()
    state = None  # (B, S, E): the long axis is innermost.
    outputs = []
    # All the steps at once would take fewer operations, but their states would not fit a CPU's cache.
    for step, drive, write, read in zip(*(x.split(1, 1) for x in (delta, delta * u, b, c)), strict=True):
        added = drive * write.transpose(1, 2)
        state = added if state is None else torch.addcmul(added, torch.exp(step * rates), state)
        outputs.append(read @ state)
    return torch.cat(outputs, 1)


def kernel_scan(u: Tensor, delta: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """The same on mamba-ssm's CUDA kernel."""
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    u, delta, b, c = (x.to(u.dtype).transpose(1, 2).contiguous() for x in (u, delta, b, c))
    return selective_scan_fn(u, delta, a.float(), b, c).transpose(1, 2)


def kernel_problem(device: torch.device) -> str:
    """Try mamba-ssm's kernel beside our scan. Return what is wrong with it, if anything."""
    random = torch.Generator().manual_seed(0)
    shapes = (1, 8, 16), (1, 8, 16), (16, 4), (1, 8, 4), (1, 8, 4)
    u, delta, decay, b, c = (torch.rand(shape, generator=random).to(device) for shape in shapes)
    try:
        found = kernel_scan(u, delta, -decay, b, c)
        agrees = torch.allclose(found, torch_scan(u, delta, -decay, b, c), atol=_KERNEL_TOLERANCE)
    except Exception as error:  # A broken build can raise anything, on import or on its first call.
        return f"{type(error).__name__}: {error}".splitlines()[0]
    return "" if agrees else "its answers are wrong"


@cache
def choose_scan(device: torch.device) -> Callable[..., Tensor]:
    if device.type != "cuda" or not find_spec("mamba_ssm"):
        return torch_scan
    if problem := kernel_problem(device):
        log.warning("mamba-ssm is installed but does not work (%s), so PyTorch's scan is used", problem)
        return torch_scan
    return kernel_scan


class CausalConv(nn.Conv1d):
    """A depthwise convolution over the past of (B, L, E), then SiLU."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, _KERNEL, groups=width)

    def forward(self, input: Tensor) -> Tensor:
        # Shifted products need no transpose, and fuse into one kernel.
        padded = pad(input, (0, 0, _KERNEL - 1, 0))
        taps = self.weight[:, 0].T.contiguous()
        assert self.bias is not None
        total: Tensor = self.bias
        for shift in range(_KERNEL):
            total = torch.addcmul(total, padded[:, shift : shift + input.shape[1]], taps[shift])
        return silu(total)


class MambaBlock(nn.Module):
    """A residual block on (B, L, W) and colours (B, L, C).

    The paper scans the colour too. The authors' checkpoint adds it unscanned.
    """

    def __init__(self, width: int, colours: int, state: int, *, scan_colour: bool) -> None:
        super().__init__()
        inner, rank = 2 * width, math.ceil(width / 16)
        self.scan_colour, self.splits = scan_colour, [rank, state, state]
        self.norm, self.norm_q = RMSNorm(width), nn.Identity() if scan_colour else RMSNorm(colours)
        self.in_proj = nn.Linear(width, 2 * inner, bias=False)
        self.in_proj_q = nn.Linear(colours, inner, bias=False)
        self.conv1d, self.conv1d_q = CausalConv(inner), CausalConv(inner)
        self.x_proj = nn.Linear(inner, sum(self.splits), bias=False)
        self.dt_proj = nn.Linear(rank, inner)
        self.A_log = nn.Parameter(torch.arange(1.0, state + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))
        self.out_proj = nn.Linear(inner, width, bias=False)
        nn.init.uniform_(self.dt_proj.bias, -5.0, -2.0)

    def ssm(self, u: Tensor) -> Tensor:
        delta, b, c = self.x_proj(u).split(self.splits, dim=-1)
        delta = self.dt_proj(delta)
        # The state sums many products, which can overflow fp16.
        with torch.autocast(u.device.type, enabled=False):
            u = u.float()
            scanned = choose_scan(u.device)(
                u, softplus(delta.float()), -self.A_log.exp(), b.float(), c.float()
            )
            return scanned + u * self.D

    def forward(self, x: Tensor, colours: Tensor) -> Tensor:
        u, gate = self.in_proj(self.norm(x)).chunk(2, dim=-1)
        u, tissue = self.conv1d(u), self.conv1d_q(self.in_proj_q(self.norm_q(colours)))
        u, tissue = self.ssm(torch.cat([u, tissue])).chunk(2) if self.scan_colour else (self.ssm(u), tissue)
        return x + self.out_proj(silu(gate) * (u + tissue))  # PmNet Eq. 5
