"""`surgwf import-pmnet`: turn the PmNet authors' checkpoint into a bundle."""

import argparse
import re
from pathlib import Path

import numpy as np
import torch
from torch import nn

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

ENCODER = EncoderSpec(name="efficientnet_b3.ra2_in1k", height=224, width=224, smooth=False)
_BLOCKING_OFFSET = 2.45  # The authors add this to the ineffective logit.
# With no labels to learn from, the filter gets a typical operation: phases and their seconds.
_TYPICAL_CASE = ((0, 1, 2, 3, 2, 1, 2, 3, 4), (600, 16, 900, 10, 300, 16, 900, 10, 600))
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
    return f"backbone.0.{int(stage) + 1}.{block}.block.{(_FIRST_STAGE if stage == '0' else _LAYERS)[layer]}.{tensor}"


def head_name(ours: str) -> str:
    name = re.sub(r"^ssm\.(\d)\.(?!norm)", r"ssm.\1.mixer.", ours)
    return re.sub(r"^ssm\.", "ssm.layers.", name)


class _Inert:
    """Stands in for each object that a checkpoint keeps beside its tensors, so that none of their code runs."""

    def __init__(self, *_: object, **__: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


def read_checkpoint(path: Path) -> dict[str, torch.Tensor]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):
            names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
            # Each name needs a class of its own, and only harmless kinds of object are passed over.
            harmless = [name for name in names if name.startswith(("deepspeed.", "numpy.", "pathlib."))]
            if refused := sorted(set(names) - set(harmless)):
                raise InputError(f"{path} would run code when loaded ({refused[0]}), so it is refused")
            with torch.serialization.safe_globals(
                [(type("Inert", (_Inert,), {}), name) for name in harmless]
            ):
                saved = torch.load(path, map_location="cpu", weights_only=True)
    except InputError:
        raise
    except Exception as error:  # zipfile, pickle and torch each have their own.
        raise InputError(f"{path} is not a readable PyTorch checkpoint ({type(error).__name__})") from None
    tensors = saved.get("model", saved.get("module", saved)) if isinstance(saved, dict) else None
    if not isinstance(tensors, dict) or not any(torch.is_tensor(value) for value in tensors.values()):
        raise InputError(f"{path} has no tensors under `model` or `module`")
    return {
        str(name).removeprefix("module."): value for name, value in tensors.items() if torch.is_tensor(value)
    }


def import_pmnet(checkpoint: Path, out: Path) -> Bundle:
    tensors = read_checkpoint(checkpoint)
    encoder, heads = Encoder(ENCODER, pretrained=False), release.ReleasedPmNet()
    wanted: list[tuple[nn.Module, dict[str, str]]] = [
        (heads, {name: head_name(name) for name in heads.state_dict()}),
        (encoder, {name: encoder_name(name) for name in encoder.state_dict()}),
    ]
    if missing := [theirs for _, names in wanted for theirs in names.values() if theirs not in tensors]:
        raise InputError(
            f"{checkpoint} is not the authors' PmNet: it lacks {len(missing)} tensor(s): {', '.join(missing[:3])}"
        )
    for module, names in wanted:
        for ours, expected in module.state_dict().items():
            found = tensors[names[ours]]
            if found.shape != expected.shape:
                raise InputError(
                    f"{checkpoint}: {names[ours]} has shape {list(found.shape)}, not {list(expected.shape)}"
                )
            if not torch.isfinite(found).all():
                raise InputError(f"{checkpoint}: {names[ours]} holds values that are not finite")
            expected.copy_(found)
    spec = FilterSpec(stages=1, unseen=0.1)
    manifest = Manifest(
        training=Provenance(
            description=f"PmLR50, by the PmNet authors (checkpoint {file_digest(checkpoint)[:12]})"
        ),
        encoder=ENCODER,
        encoder_sha256=encoder.digest(),
        features=release.WIDTH,
        heads=HeadsSpec(frames=release.FRAMES, stride_s=1.0, released=True),
        filter=spec,
        blocking=BlockingSpec(phases=(KNOTTING,)),
        calibration={"blocking": (1.0, _BLOCKING_OFFSET)},
        ontology=load_ontology("pringle"),
    )
    dynamics = learn_dynamics(
        [(np.array(_TYPICAL_CASE[0]), np.array(_TYPICAL_CASE[1]))], release.PHASES, spec.unseen
    )
    parts = {
        "heads": to_arrays(heads),
        "encoder": to_arrays(encoder),
        "statistics": {"phase_dynamics": dynamics},
    }
    return save_bundle(out, manifest, parts)
