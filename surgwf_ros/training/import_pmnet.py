"""`surgwf import-pmnet`: turn the PmNet authors' checkpoint into a bundle."""

import re
from pathlib import Path

import numpy as np
import torch

from surgwf_ros.bundles.bundle import Bundle, file_digest, save_bundle
from surgwf_ros.bundles.manifest import BlockingSpec, FilterSpec, Manifest, Provenance
from surgwf_ros.bundles.modules import to_arrays
from surgwf_ros.errors import InputError
from surgwf_ros.inference.filter import learn_dynamics
from surgwf_ros.inference.two_rate import KNOTTING
from surgwf_ros.networks import release
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.specs import EncoderSpec, HeadsSpec
from surgwf_ros.ontology import load_ontology
from surgwf_ros.training.checkpoint import read_checkpoint

ENCODER = EncoderSpec(name="efficientnet_b3.ra2_in1k", height=224, width=224, smooth=False)
_BLOCKING_OFFSET = 2.45  # The authors add this to the ineffective logit.
# With no labels to learn from, the filter gets a typical operation of two clamp cycles.
_TYPICAL_PHASES = (0, 1, 2, 3, 2, 1, 2, 3, 4)
_TYPICAL_SECONDS = (600, 16, 900, 10, 300, 16, 900, 10, 600)
# Those durations are a guess, so the filter assumes no typical length and is open to other transitions.
_FILTER = FilterSpec(stages=1, unseen=0.1)
# timm's name for a layer of a block, and torchvision's. The first stage has no expansion layer.
_LAYERS = {
    "conv_pw": "0.0",
    "bn1": "0.1",
    "conv_dw": "1.0",
    "bn2": "1.1",
    "se": "2",
    "conv_pwl": "3.0",
    "bn3": "3.1",
}
_FIRST_STAGE = {"conv_dw": "0.0", "bn1": "0.1", "se": "1", "conv_pw": "2.0", "bn2": "2.1"}
_ENDS = {"conv_stem": "0.0", "bn1": "0.1", "conv_head": "8.0", "bn2": "8.1"}


def encoder_name(ours: str) -> str:
    """Return the checkpoint's name for a tensor of our encoder."""
    _, first, *rest = ours.split(".")
    if first != "blocks":
        return f"backbone.0.{_ENDS[first]}.{rest[0]}"
    stage, block, layer, *tail = rest
    tensor = ".".join(tail).replace("conv_reduce", "fc1").replace("conv_expand", "fc2")
    layers = _FIRST_STAGE if stage == "0" else _LAYERS
    return f"backbone.0.{int(stage) + 1}.{block}.block.{layers[layer]}.{tensor}"


def head_name(ours: str) -> str:
    """Return the checkpoint's name for a tensor of our heads."""
    name = re.sub(r"^ssm\.(\d)\.(?!norm)", r"ssm.\1.mixer.", ours)
    return re.sub(r"^ssm\.", "ssm.layers.", name)


def _load_networks(checkpoint: Path) -> tuple[Encoder, release.ReleasedPmNet]:
    """Check the checkpoint's tensors, and copy them into our modules."""
    tensors = read_checkpoint(checkpoint)
    encoder = Encoder(ENCODER, pretrained=False)
    heads = release.ReleasedPmNet()
    targets = {head_name(name): tensor for name, tensor in heads.state_dict().items()}
    targets |= {encoder_name(name): tensor for name, tensor in encoder.state_dict().items()}
    if missing := [name for name in targets if name not in tensors]:
        examples = ", ".join(missing[:3])
        raise InputError(
            f"{checkpoint} is not the authors' PmNet: it lacks {len(missing)} tensor(s): {examples}"
        )
    for name, target in targets.items():
        found = tensors[name]
        if found.shape != target.shape:
            raise InputError(f"{checkpoint}: {name} has shape {list(found.shape)}, not {list(target.shape)}")
        if not torch.isfinite(found).all():
            raise InputError(f"{checkpoint}: {name} holds values that are not finite")
        target.copy_(found)
    return encoder, heads


def import_pmnet(checkpoint: Path, out: Path) -> Bundle:
    encoder, heads = _load_networks(checkpoint)
    description = f"PmLR50, by the PmNet authors (checkpoint {file_digest(checkpoint)[:12]})"
    manifest = Manifest(
        training=Provenance(description=description, procedure="laparoscopic liver resection"),
        encoder=ENCODER,
        encoder_sha256=encoder.digest(),
        features=release.WIDTH,
        heads=HeadsSpec(frames=release.FRAMES, stride_s=1.0, released=True),
        filter=_FILTER,
        blocking=BlockingSpec(phases=(KNOTTING,)),
        calibration={"blocking": (1.0, _BLOCKING_OFFSET)},
        ontology=load_ontology("pringle"),
    )
    typical_case = np.array(_TYPICAL_PHASES), np.array(_TYPICAL_SECONDS)
    parts = {
        "heads": to_arrays(heads),
        "encoder": to_arrays(encoder),
        "statistics": {"phase_dynamics": learn_dynamics([typical_case], release.PHASES, _FILTER.unseen)},
    }
    return save_bundle(out, manifest, parts)
