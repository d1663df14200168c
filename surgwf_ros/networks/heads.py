"""Both recognisers of one bundle, on one window of features."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from surgwf_ros.networks.layers import Standardise, unit
from surgwf_ros.networks.pmnet import PmNet
from surgwf_ros.networks.specs import HeadsSpec
from surgwf_ros.ontology import Ontology

_LEAST_LOG_PROBABILITY = -12.0  # Bounds what one frame can say against a class.


def probe_input(features: Tensor) -> Tensor:
    """Scale standardised features (..., D) to a mean square of one."""
    return unit(features) * features.shape[-1] ** 0.5


def _log_probabilities(logits: Tensor) -> Tensor:
    return logits.log_softmax(-1).clamp(min=_LEAST_LOG_PROBABILITY)


class Heads(nn.Module):
    """Features (B, N, D) and colours (B, N, 6) to the logits in `HeadsSpec.outputs`.

    A linear probe on the newest frame shares the evidence with each network. It cannot see
    motion, but it overfits far less where there are few cases. Held-out cases decide its share.
    """

    def __init__(self, spec: HeadsSpec, ontology: Ontology, features: int) -> None:
        super().__init__()
        self.features = Standardise(features)
        self.colours = Standardise(spec.extras)
        self.pmnet = None
        self.hierarchy = None
        classes = {}
        if spec.pmnet:
            self.pmnet = PmNet(spec.pmnet, ontology, spec.frames, features, spec.extras)
            classes["phase"] = len(ontology.phases)
        if spec.hierarchy:
            from surgwf_ros.networks.hierarchy import HierarchyNet  # torch-geometric is slow to import.

            self.hierarchy = HierarchyNet(spec.hierarchy, ontology, spec.frames, features)
            classes["path"] = len(ontology.path_ids)
        self.probes = nn.ModuleDict({name: nn.Linear(features, count) for name, count in classes.items()})
        self.probes.requires_grad_(False)  # They are fitted in closed form.
        for probe in self.probes.values():
            probe.register_buffer("share", torch.zeros(1))

    def forward(self, features: Tensor, colours: Tensor) -> tuple[Tensor, ...]:
        features = self.features(features)
        outputs = []
        if self.pmnet:
            pmnet = self.pmnet(features, self.colours(colours))
            outputs += [self._with_probe("phase", pmnet.phase, features), pmnet.blocking]
        if self.hierarchy:
            hierarchy = self.hierarchy(features)
            outputs += [hierarchy.gate, self._with_probe("path", hierarchy.path, features)]
        return tuple(outputs)

    def set_shares(self, shares: Mapping[str, float]) -> None:
        for name, probe in self.probes.items():
            probe.get_buffer("share").fill_(shares[name])

    def probe(self, name: str, features: Tensor) -> Tensor:
        """Return a probe's log probabilities (B, K) for single frames' standardised features (B, D)."""
        return _log_probabilities(self.probes[name](probe_input(features)))

    def _with_probe(self, name: str, logits: Tensor, features: Tensor) -> Tensor:
        """Mix the log probabilities (B, K) of a network and of its probe."""
        from_network = _log_probabilities(logits)
        from_probe = self.probe(name, features[:, -1])
        return from_network + self.probes[name].get_buffer("share") * (from_probe - from_network)
