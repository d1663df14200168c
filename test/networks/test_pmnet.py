"""Each part of PmNet against its equations, on cases small enough to work by hand."""

import math

import pytest
import torch
from marks import NEEDS_CUDA
from torch.nn.functional import conv1d, silu

from surgwf_ros.networks.cps import Prototypes, separation_loss
from surgwf_ros.networks.csm import overlapping_pool, retrieve
from surgwf_ros.networks.layers import SelfAttention
from surgwf_ros.networks.mamba import CausalConv, MambaBlock, kernel_scan, torch_scan
from surgwf_ros.networks.mte import MaskedTemporalEncoding, into_clips, swap
from surgwf_ros.networks.specs import PmNetSpec, swap_count
from surgwf_ros.training.presets import load_preset

T = torch.tensor


def close(found, expected, tolerance=1e-4):
    return torch.allclose(found, torch.as_tensor(expected, dtype=found.dtype), atol=tolerance)


def test_eq_1_attention_mixes_a_clip_with_its_token():
    attention = SelfAttention(1, 1)
    attention.load_state_dict(
        {
            "qkv.weight": torch.ones(3, 1),
            "qkv.bias": torch.zeros(3),
            "proj.weight": T([[1.0]]),
            "proj.bias": T([0.0]),
        }
    )
    clip = into_clips(T([[[1.0]]]), T([[[0.0]]]))[0]
    assert close(attention(clip).flatten(), [0.5, math.e / (1 + math.e)])


def test_five_clips_swap_three_times_at_growing_distances():
    assert [swap_count(clips) for clips in (1, 2, 4, 5, 7, 8)] == [0, 1, 2, 3, 3, 4]
    clips = into_clips(torch.arange(10.0).view(1, 10, 1), torch.arange(5.0).view(5, 1, 1) + 100)
    assert swap(clips, 2)[0, :, 0, 0].tolist() == [103, 104, 100, 101, 102]
    assert torch.equal(swap(clips, 2)[:, :, 1:], clips[:, :, 1:])


def test_eq_2_prototypes_follow_true_positives_only():
    prototypes = Prototypes(2, 2, momentum=0.75)
    prototypes.vectors = T([[4.0, 0], [0, 4]])
    prototypes.update(T([[0.0, 2], [0, 6], [99, 99]]), truth=T([0, 0, 1]), predicted=T([0, 0, 0]))
    assert close(prototypes.vectors, [[3, 1], [0, 4]])
    assert "vectors" in prototypes.state_dict()


def test_eq_3_masks_the_clips_that_are_nearest_to_an_irrelevant_phase():
    mte = MaskedTemporalEncoding(PmNetSpec(width=2, attention_heads=1), 8, classes=2, relevant=[1])
    mte.prototypes.vectors = T([[2.0, 0], [0, 5]])
    assert close(mte.prototypes.relevance(T([3.0, 4])), [0.6, 0.8])
    assert mte.keep(T([[[3.0, 4], [4, 3]]])).tolist() == [[1, 0]]


@pytest.mark.parametrize("masked", [False, True])
def test_every_clip_reaches_the_newest_unless_its_token_is_masked(masked):
    torch.manual_seed(0)
    mte = MaskedTemporalEncoding(PmNetSpec(width=8), 20, classes=2, relevant=[1])
    frames = (torch.randn(1, 20, 8) + 9 * torch.eye(8)[0]).requires_grad_()
    mte.prototypes.vectors = torch.eye(8)[:1] * T([[1.0], [-1.0]]) * (1 if masked else -1)
    mte(frames)[0][0, -1].square().sum().backward()
    assert (frames.grad.view(5, -1).abs().sum(1) > 0).tolist() == [not masked] * 4 + [True]


def test_eq_4_pools_with_overlap():
    assert overlapping_pool(torch.arange(8.0).view(1, 8, 1), 4).flatten().tolist() == [1.5, 3.5, 5.5]


def test_the_scan_follows_its_recurrence():
    u, ones = T([[[1.0], [2], [4]]]), torch.ones(1, 3, 1)
    assert close(torch_scan(u, ones, T([[-math.log(2)]]), ones, 2 * ones).flatten(), [2, 5, 10.5])


def test_the_convolution_is_a_causal_conv1d():
    layer, x = CausalConv(3), torch.randn(2, 6, 3)
    expected = silu(conv1d(x.transpose(1, 2), layer.weight, layer.bias, padding=3, groups=3)[..., :6])
    assert close(layer(x), expected.transpose(1, 2))


def test_eq_5_gates_the_sum_of_both_scans():
    block, x, colours = MambaBlock(4, 3, 2, scan_colour=True), torch.randn(2, 5, 4), torch.randn(2, 5, 3)
    projected, gate = block.in_proj(block.norm(x)).chunk(2, -1)
    scans = block.ssm(block.conv1d(projected)) + block.ssm(block.conv1d_q(block.in_proj_q(colours)))
    assert close(block(x, colours), x + block.out_proj(silu(gate) * scans))


def test_eq_6_retrieves_by_cosine():
    near = math.e / (1 + math.e)
    assert close(retrieve(T([[[3.0, 0]]]), T([[[2.0, 0], [0, 5]]])).flatten(), [3 + 2 * near, 5 * (1 - near)])


def test_eq_8_counts_only_errors_within_the_pair():
    prototypes, features = T([[0.0, 0], [1, 0], [9, 9]]), T([[0.75, 0], [5, 5], [7, 7]])
    loss = separation_loss(features, prototypes, truth=T([0, 0, 2]), predicted=T([1, 0, 0]), pair=[0, 1])
    assert close(loss, 0.75**2 / 2 + (1 - 0.25) ** 2 / 2)


def test_the_paper_presets_have_the_papers_sizes():
    pmnet, rlls = load_preset("pmnet-paper"), load_preset("rlls-paper")
    assert (pmnet.encoder.name, pmnet.encoder.height, pmnet.encoder.width) == (
        "efficientnet_b3.ra2_in1k",
        256,
        256,
    )
    assert (pmnet.heads.frames, pmnet.heads.pmnet.clip, pmnet.heads.pmnet.attention_layers) == (20, 4, 4)
    assert (rlls.encoder.name, rlls.encoder.height, rlls.encoder.width) == ("resnet50.a1_in1k", 256, 320)


@NEEDS_CUDA
def test_cuda_kernel_agrees_with_the_torch_scan():
    pytest.importorskip("mamba_ssm")
    u, delta, a, b, c = (
        torch.rand(*shape, device="cuda") for shape in [(2, 9, 64)] * 2 + [(64, 16)] + [(2, 9, 16)] * 2
    )
    assert torch.allclose(kernel_scan(u, delta, -a, b, c), torch_scan(u, delta, -a, b, c), atol=1e-3)
