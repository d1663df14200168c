"""The image encoder: one or more timm backbones that take uint8 pictures."""

import hashlib
from collections.abc import Iterator

import torch
from timm.layers import SelectAdaptivePool2d
from torch import Tensor, nn
from torch.nn import functional

from surgwf_ros.errors import InputError
from surgwf_ros.networks.backbones import create_backbone, published_config
from surgwf_ros.networks.codebook import Codebook
from surgwf_ros.networks.specs import GRID, IMAGENET, EncoderSpec, Layout, Normalisation

_TIMM_POOLING = {"mean": "fast_avg", "max": "fast_max"}  # The fast layers are plain reductions.


class Encoder(nn.Module):
    """(B, H, W, 3) uint8 RGB to pooled features (B, D) and a coarse map (B, GRID, GRID, C)."""

    mean: Tensor
    std: Tensor

    def __init__(self, spec: EncoderSpec, *, pretrained: bool) -> None:
        super().__init__()
        self.spec = spec
        self.backbone = create_backbone(spec, pretrained=pretrained)
        self.others = nn.ModuleList(Encoder(other, pretrained=pretrained) for other in spec.also)
        self.pool = None
        if spec.pooling != "head":
            self.pool = SelectAdaptivePool2d(pool_type=_TIMM_POOLING[spec.pooling], flatten=True)
        self.codebook = None
        if spec.centres:
            self.codebook = Codebook(self.backbone.num_features, spec.centres)  # type: ignore[arg-type]
        mean, std = spec.normalisation or IMAGENET
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1), persistent=False)
        self.eval()

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        return self.encode(self.channels_first(pictures))

    def channels_first(self, pictures: Tensor) -> Tensor:
        return pictures.permute(0, 3, 1, 2).to(self.mean.dtype)

    def encode(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Do as `forward`, for (B, 3, H, W) from 0 to 255."""
        features = []
        middles = []
        for member, resized in self.members(pictures):
            last, middle = member.maps(resized)
            features += member.describe(last)
            middles.append(middle)
        return torch.cat(features, dim=1), functional.adaptive_avg_pool2d(middles[0], GRID).permute(
            0, 2, 3, 1
        )

    def members(self, pictures: Tensor) -> Iterator[tuple["Encoder", Tensor]]:
        """Yield this encoder and the further ones, in the order of their features, each with its pictures."""
        yield self, pictures
        for other in self.others:
            assert isinstance(other, Encoder)
            resized = functional.interpolate(pictures, (other.spec.height, other.spec.width), mode="bilinear")
            yield from other.members(resized)

    def maps(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Take (B, 3, H, W) from 0 to 255 to the last stage, in its layout, and the one before (B, C, h, w)."""
        x = (pictures - self.mean) / self.std
        last, (middle,) = self.backbone.forward_intermediates(x, indices=[-2])  # type: ignore[operator]
        return last, middle

    def describe(self, last: Tensor) -> list[Tensor]:
        """Turn the last stage into its pooled features and, if there are centres, its likeness to each."""
        if self.pool is None:
            pooled = self.backbone.forward_head(last, pre_logits=True)  # type: ignore[operator]
        else:
            pooled = self.pool(self._as_map(last))
        if self.codebook is None:
            return [pooled]
        return [pooled, self.codebook(self.patches(last))]

    def patches(self, last: Tensor) -> Tensor:
        """Return the last stage's features at each place, (B, L, C)."""
        return self._as_map(last).flatten(2).transpose(1, 2)

    def _as_map(self, last: Tensor) -> Tensor:
        if self.spec.layout == "NLC":
            patches = last[:, getattr(self.backbone, "num_prefix_tokens", 0) :]
            return patches.transpose(1, 2)[..., None]
        if self.spec.layout == "NHWC":
            return last.permute(0, 3, 1, 2)
        return last

    def digest(self) -> str:
        """Hash the weights."""
        digest = hashlib.sha256()
        for _, tensor in sorted(self.state_dict().items()):
            if tensor.is_floating_point():
                digest.update(tensor.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()


def complete_spec(spec: EncoderSpec) -> EncoderSpec:
    """Try the encoder on one picture, and record how it must be run. Refuse one that cannot be."""
    others = tuple(map(complete_spec, spec.also))
    config = published_config(spec.name)
    normalisation = spec.normalisation or Normalisation._make([tuple(config.mean), tuple(config.std)])
    own_size = config.input_size[1:]
    spec = spec.model_copy(
        update={
            "normalisation": None if normalisation == IMAGENET else normalisation,
            "also": (),
            "fixed_size": config.fixed_input_size and own_size != (spec.height, spec.width),
        }
    )
    try:
        with torch.no_grad():
            encoder = Encoder(spec, pretrained=False)
            last, middle = encoder.maps(torch.zeros(1, 3, spec.height, spec.width))
    except InputError:
        raise
    except Exception:  # timm's networks fail in many ways at a size that does not suit them.
        advice = "choose another"
        if own_size != (spec.height, spec.width):
            advice = f"try its own size: --set encoder.height={own_size[0]} --set encoder.width={own_size[1]}"
        raise InputError(
            f"the encoder {spec.name} does not run at {spec.height} by {spec.width}; {advice}"
        ) from None
    layout = _layout(last, encoder.backbone.num_features)
    if layout is None or not isinstance(middle, Tensor) or middle.ndim != 4:
        raise InputError(
            f"the feature maps of the encoder {spec.name} have an unknown layout; choose another"
        )
    return spec.model_copy(update={"layout": layout, "also": others})


def _layout(last: object, channels: object) -> Layout | None:
    """Tell the order of the axes by which of them has the network's number of channels."""
    if not isinstance(last, Tensor):
        return None
    if last.ndim == 4 and last.shape[1] == channels:
        return "NCHW"
    if last.ndim == 4 and last.shape[3] == channels:
        return "NHWC"
    if last.ndim == 3 and last.shape[2] == channels:
        return "NLC"
    return None
