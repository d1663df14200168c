"""Start training from another bundle."""

import torch

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.networks.heads import Heads
from surgwf_ros.ontology import Ontology
from surgwf_ros.training.presets import Preset

_PER_CLASS = ("prototypes.", "phase_head.3.", "hierarchy.heads.", "probes.")


def inherit_sizes(preset: Preset, source: Bundle) -> Preset:
    """Take the source's encoder, and the sizes of those networks that it has."""
    theirs, ours = source.manifest.heads, preset.heads
    if not theirs.released:
        ours = theirs.model_copy(
            update={"pmnet": theirs.pmnet or ours.pmnet, "hierarchy": theirs.hierarchy or ours.hierarchy}
        )
    return preset.model_copy(update={"encoder": source.manifest.encoder, "heads": ours})


def inherit_weights(heads: Heads, ontology: Ontology, source: Bundle) -> None:
    """Copy every tensor that fits, but none that stands for a class if the classes differ."""
    same_classes, ours = ontology.model_dump() == source.manifest.ontology.model_dump(), heads.state_dict()
    weights = {
        name: torch.from_numpy(array)
        for name, array in (source.weights("heads") or {}).items()
        if name in ours
        and ours[name].shape == array.shape
        and (same_classes or not any(part in name for part in _PER_CLASS))
    }
    heads.load_state_dict(weights, strict=False)
