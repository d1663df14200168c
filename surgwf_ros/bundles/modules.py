"""Build a bundle's PyTorch modules. A run from the compiled cache never imports this."""

import numpy as np
import torch
from torch import nn

from surgwf_ros.bundles.bundle import Arrays, Bundle
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.errors import InputError
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.specs import EncoderSpec

_ERROR_LENGTH = 300  # torch lists every tensor that does not fit, which can fill pages.


def to_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Arrays) -> None:
    tensors = {name: torch.from_numpy(array) for name, array in weights.items()}
    try:
        module.load_state_dict(tensors, assign=True)
    except RuntimeError as error:
        raise InputError(f"the weights do not fit bundle.yaml: {str(error)[:_ERROR_LENGTH]}") from None


def build_encoder(spec: EncoderSpec, weights: Arrays | None, sha256: str | None = None) -> Encoder:
    """Load `weights`, or else the named encoder's, which must then have the hash `sha256`."""
    encoder = Encoder(spec, pretrained=weights is None)
    if weights is not None:
        load_weights(encoder, weights)
    elif sha256 and encoder.digest() != sha256:
        raise InputError(f"the published weights of {spec.name} are not those that the bundle was trained on")
    return encoder


def build_heads(manifest: Manifest, weights: Arrays | None) -> nn.Module:
    spec = manifest.heads
    heads = spec.family.build(spec, manifest.ontology, manifest.features)
    if weights is not None:
        load_weights(heads, weights)
    return heads.eval()


def build(bundle: Bundle, part: str) -> nn.Module:
    manifest = bundle.manifest
    if part == "encoder":
        return build_encoder(manifest.encoder, bundle.weights(part), manifest.encoder_sha256)
    return build_heads(manifest, bundle.weights(part))
