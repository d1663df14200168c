"""Start training from another bundle."""

import torch

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.networks.heads import Heads
from surgwf_ros.ontology import Ontology
from surgwf_ros.training.presets import Preset

# Parts of the names of the tensors that have a row for each class.
_PER_CLASS = ("prototypes.", "phase_head.3.", "hierarchy.heads.", "probes.")


def inherit_sizes(preset: Preset, source: Bundle) -> Preset:
    """Take the source's encoder, and the sizes of those networks that it has."""
    heads = preset.heads
    inherited = source.manifest.heads
    if inherited.family.sizes_inheritable:
        networks = {
            "pmnet": inherited.pmnet or heads.pmnet,
            "hierarchy": inherited.hierarchy or heads.hierarchy,
        }
        heads = inherited.model_copy(update=networks)
    return preset.model_copy(update={"encoder": source.manifest.encoder, "heads": heads})


def inherit_weights(heads: Heads, ontology: Ontology, source: Bundle) -> None:
    """Copy every tensor that fits, but none that stands for a class if the classes differ."""
    same_classes = ontology.model_dump() == source.manifest.ontology.model_dump()
    current = heads.state_dict()
    inherited = {}
    for name, array in (source.weights("heads") or {}).items():
        fits = name in current and current[name].shape == array.shape
        per_class = any(part in name for part in _PER_CLASS)
        if fits and (same_classes or not per_class):
            inherited[name] = torch.from_numpy(array)
    heads.load_state_dict(inherited, strict=False)
