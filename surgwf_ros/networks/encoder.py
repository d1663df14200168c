"""The image encoder: a timm backbone that takes uint8 pictures."""

import hashlib

import timm
import torch
from huggingface_hub import try_to_load_from_cache
from timm.layers import SelectAdaptivePool2d
from torch import Tensor, nn
from torch.nn import functional

from surgwf_ros.errors import InputError
from surgwf_ros.networks.specs import GRID, IMAGENET, EncoderSpec, Normalisation

_TIMM_POOLING = {"mean": "fast_avg", "max": "fast_max"}  # The fast layers are plain reductions.


class Encoder(nn.Module):
    """(B, H, W, 3) uint8 RGB to pooled features (B, D) and a coarse map (B, GRID, GRID, C)."""

    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, *, pretrained: bool) -> None:
        super().__init__()
        self.backbone = _create_backbone(spec.name, pretrained)
        self.pool = SelectAdaptivePool2d(pool_type=_TIMM_POOLING[spec.pooling], flatten=True)
        mean, std = spec.normalisation or IMAGENET
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1), persistent=False)
        self.eval()

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        x = (pictures.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std
        last, (middle,) = self.backbone.forward_intermediates(x, indices=[-2])  # type: ignore[operator]
        cells = functional.adaptive_avg_pool2d(middle, GRID).permute(0, 2, 3, 1)
        return self.pool(last), cells

    def digest(self) -> str:
        """Hash the weights."""
        digest = hashlib.sha256()
        for _, tensor in sorted(self.state_dict().items()):
            if tensor.is_floating_point():
                digest.update(tensor.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()


def with_pretrained_normalisation(spec: EncoderSpec) -> EncoderSpec:
    """Record the normalisation that timm gives for the pretrained weights, unless `spec` has its own."""
    if spec.normalisation:
        return spec
    try:
        config = timm.get_pretrained_cfg(spec.name, allow_unregistered=False)
    except RuntimeError:  # An unknown name, which building the encoder reports.
        return spec
    assert config is not None
    normalisation = Normalisation._make([tuple(config.mean), tuple(config.std)])
    if normalisation == IMAGENET:
        return spec
    return spec.model_copy(update={"normalisation": normalisation})


def _create_backbone(name: str, pretrained: bool) -> nn.Module:
    if not timm.is_model(name):
        raise InputError(f"timm has no encoder named {name!r}")
    # Weights that are on disk already are loaded without contacting the hub.
    cached = try_to_load_from_cache(f"timm/{name}", "model.safetensors") if pretrained else None
    try:
        overlay = {"file": cached} if isinstance(cached, str) else None
        backbone = timm.create_model(name, pretrained=pretrained, pretrained_cfg_overlay=overlay)
    except Exception as error:  # The hub's client raises many kinds.
        raise InputError(
            f"the encoder {name} could not be fetched ({type(error).__name__}); run once with a network, "
            "or use a bundle trained with --embed-encoder"
        ) from None
    if not hasattr(backbone, "forward_intermediates"):
        raise InputError(f"the encoder {name} gives no feature maps; choose a convolutional one")
    backbone.reset_classifier(0)  # type: ignore[operator]
    return backbone
