"""The model families: all that differs between our own heads and the PmNet authors' checkpoint.

`HeadsSpec.family` picks one. Only `build` imports torch.
"""

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import TYPE_CHECKING

from surgwf_ros.ontology import Ontology

if TYPE_CHECKING:
    from torch import nn

    from surgwf_ros.networks.specs import HeadsSpec

_PMNET_OUTPUTS = ("phase", "blocking")
_HIERARCHY_OUTPUTS = ("gate", "path")


class Sampling(Enum):
    """How the past frames of a window are chosen."""

    TIME_GRID = auto()  # One every `stride_s`.
    TWO_RATE = auto()  # At PmLR50's two frame rates, which depend on the phase.


class Family(ABC):
    sampling: Sampling
    extras: int  # How many numbers go with each frame's features.
    sizes_inheritable: bool  # Whether `train --from` can build heads of the same sizes.

    @abstractmethod
    def build(self, spec: "HeadsSpec", ontology: Ontology, features: int) -> "nn.Module":
        """Make the untrained network."""

    @abstractmethod
    def outputs(self, spec: "HeadsSpec") -> tuple[str, ...]:
        """Name the logits that the network returns, in order."""

    @abstractmethod
    def int8_checked(self, spec: "HeadsSpec") -> bool:
        """Say whether its answers in int8 have been checked on real surgery."""


class NativeFamily(Family):
    """What `surgwf train` makes: PmNet, the hierarchy network or both, each with a linear probe."""

    sampling = Sampling.TIME_GRID
    extras = 6  # The region's log RGB, and its difference from the case's mean.
    sizes_inheritable = True

    def build(self, spec: "HeadsSpec", ontology: Ontology, features: int) -> "nn.Module":
        from surgwf_ros.networks.heads import Heads

        return Heads(spec, ontology, features)

    def outputs(self, spec: "HeadsSpec") -> tuple[str, ...]:
        names: list[str] = []
        if spec.pmnet:
            names += _PMNET_OUTPUTS
        if spec.hierarchy:
            names += _HIERARCHY_OUTPUTS
        return tuple(names)

    def int8_checked(self, spec: "HeadsSpec") -> bool:
        return spec.hierarchy is None  # Only PmNet has been checked.


class ReleasedFamily(Family):
    """What `surgwf import-pmnet` makes: the network of the authors' checkpoint, whose sizes are fixed."""

    sampling = Sampling.TWO_RATE
    extras = 4  # RGB, and the progress through the case.
    sizes_inheritable = False

    def build(self, spec: "HeadsSpec", ontology: Ontology, features: int) -> "nn.Module":
        from surgwf_ros.networks.release import ReleasedPmNet

        return ReleasedPmNet()

    def outputs(self, spec: "HeadsSpec") -> tuple[str, ...]:
        return _PMNET_OUTPUTS

    def int8_checked(self, spec: "HeadsSpec") -> bool:
        return False
