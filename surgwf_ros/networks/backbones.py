"""Make a timm network with no classifier, and give it its published weights or those of a file."""

import inspect
from pathlib import Path

import timm
from huggingface_hub import try_to_load_from_cache
from timm.models import PretrainedCfg
from torch import nn

from surgwf_ros.errors import InputError, nearest
from surgwf_ros.networks.specs import EncoderSpec


def published_config(name: str) -> PretrainedCfg:
    """Return what timm knows of these weights, or refuse the name."""
    try:
        config = timm.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError:
        suggestion = nearest(name, timm.list_pretrained())
        raise InputError(f"timm has no encoder named {name!r}; the nearest is {suggestion!r}") from None
    assert config is not None
    return config


def create_backbone(spec: EncoderSpec, *, pretrained: bool) -> nn.Module:
    config = published_config(spec.name)
    sizes = {"img_size": (spec.height, spec.width)} if spec.fixed_size else {}
    if pretrained and not spec.weights:
        if not config.has_weights:
            raise InputError(f"timm has no weights for {spec.name}; give a file as encoder.weights")
        backbone = _fetch(spec.name, sizes)
    else:
        backbone = timm.create_model(spec.name, **sizes)  # type: ignore[arg-type]
    if not hasattr(backbone, "forward_intermediates"):
        raise InputError(f"timm gives no feature maps for the encoder {spec.name}; choose another")
    backbone.reset_classifier(0)  # type: ignore[operator]
    if pretrained and spec.weights:
        _load_file(backbone, spec.name, Path(spec.weights))
    return backbone


def _fetch(name: str, sizes: dict[str, tuple[int, int]]) -> nn.Module:
    # Weights that are on disk already are loaded without contacting the hub.
    cached = try_to_load_from_cache(f"timm/{name}", "model.safetensors")
    overlay = {"file": cached, "custom_load": False} if isinstance(cached, str) else None
    try:
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **sizes)  # type: ignore[arg-type]
    except Exception as error:  # The hub's client raises many kinds.
        raise InputError(
            f"the encoder {name} could not be fetched ({type(error).__name__}); run once with a network, "
            "or use a bundle trained with --embed-encoder"
        ) from None


def _load_file(backbone: nn.Module, name: str, path: Path) -> None:
    """Fill every tensor of the backbone, or refuse the file. Its classifier or decoder is ignored."""
    if not path.is_file():
        raise InputError(f"encoder.weights: there is no file {path}")
    try:
        tensors = timm.models.load_state_dict(str(path), weights_only=True)
    except Exception:  # A damaged pickle can raise anything.
        raise InputError(f"{path} is neither safetensors nor a PyTorch file of tensors alone") from None
    # timm's converter renames the tensors of other code bases, and resizes position embeddings.
    convert = getattr(inspect.getmodule(backbone), "checkpoint_filter_fn", None)
    try:
        missing, unused = backbone.load_state_dict(
            convert(tensors, backbone) if convert else tensors, strict=False
        )
    except Exception:  # Each converter fails in its own way on another network's tensors.
        raise InputError(f"{path} does not fit {name}: its tensors have other names or shapes") from None
    if missing:
        raise InputError(f"{path} does not fit {name}: it lacks {len(missing)} tensors, such as {missing[0]}")
    # A deeper network of the same family has all of this one's tensors, and more in the same stages.
    stages = {key.split(".")[0] for key in backbone.state_dict()} - {"head"}
    if extra := [key for key in unused if key.split(".")[0] in stages]:
        raise InputError(f"{path} does not fit {name}: it has {len(extra)} more tensors, such as {extra[0]}")
