"""The sizes of the networks, as presets and bundles state them."""

import math
from typing import Literal, NamedTuple, Self

from pydantic import Field, PositiveFloat, model_validator

from surgwf_ros.networks.families import Family, NativeFamily, ReleasedFamily
from surgwf_ros.settings import Extensible, Settings

GRID = 8  # The region is located on GRID x GRID cells.


class Normalisation(NamedTuple):
    """The mean and standard deviation of R, G and B that an encoder expects, on a scale of 0 to 1."""

    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]


# Part of the bundle format, and needed without torch, so it is not imported from timm.
IMAGENET = Normalisation(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


Layout = Literal["NCHW", "NHWC", "NLC"]  # In timm's terms: channels first, channels last, or tokens.


class EncoderSpec(Extensible):
    later_keys = ("normalisation", "weights", "also", "centres", "tuned", "layout", "fixed_size")

    name: str = Field(pattern=r"^\w[\w.]*$")  # A timm name. Prefixes that point elsewhere are refused.
    height: int = Field(256, ge=64, le=1024)
    width: int = Field(256, ge=64, le=1024)
    pooling: Literal["mean", "max", "head"] = "mean"  # `head` is what the network's own classifier sees.
    smooth: bool = True  # False resizes bilinearly, with aliasing, as the PmNet authors do.
    normalisation: Normalisation | None = None  # None is ImageNet's. Training sets any other from timm.
    weights: str = ""  # A file to train from, in place of the published weights.
    also: tuple["EncoderSpec", ...] = Field((), max_length=7)  # Their features follow this one's.
    centres: int = Field(0, ge=0, le=4096)  # How many kinds of patch to learn from the training cases.
    tuned: bool = False  # Whether training first fine-tunes it on the labelled frames.
    # Training sets these two.
    layout: Layout = "NCHW"  # Of the last stage.
    fixed_size: bool = False  # Whether timm must rebuild the network for this height and width.

    @property
    def members(self) -> list["EncoderSpec"]:
        """List this encoder and the further ones, in the order of their features."""
        return [self, *(member for other in self.also for member in other.members)]

    @property
    def reads_a_file(self) -> bool:
        return any(member.weights for member in self.members)

    @property
    def has_centres(self) -> bool:
        return any(member.centres for member in self.members)

    @property
    def has_tuned(self) -> bool:
        return any(member.tuned for member in self.members)


class PmNetSpec(Settings):
    width: int = Field(gt=0, le=4096)
    attention_heads: int = Field(4, gt=0)
    attention_layers: int = Field(4, gt=0, le=16)
    clip: int = Field(4, gt=1)  # Frames in a clip.
    ssm_blocks: int = Field(2, gt=0, le=16)
    ssm_state: int = Field(16, gt=0, le=256)
    dropout: float = Field(0.0, ge=0, lt=1)
    mte: bool = True  # Masked Temporal Encoding
    csm: bool = True  # Compressed Sequence Modeling
    cps: bool = True  # Contrastive Prototype Separation

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % self.attention_heads:
            raise ValueError("width must be a multiple of attention_heads")
        return self


class HierarchySpec(Settings):
    width: int = Field(gt=0, le=4096)
    min_affinity: float = Field(0.3, ge=0, lt=1)  # Frames with a lower cosine are not joined.
    dropout: float = Field(0.0, ge=0, lt=1)
    gate: bool = True
    graph: bool = True


def swap_count(clips: int) -> int:
    """Count the token swaps that let every clip reach every other: the least n with 1 + … + n >= clips - 1."""
    return math.ceil((math.sqrt(8 * clips - 7) - 1) / 2)


class HeadsSpec(Settings):
    """Everything that follows the encoder."""

    frames: int = Field(20, gt=1, le=256)
    stride_s: float = Field(1.0, gt=0)
    centre: float = Field(0.0, ge=0, le=1)  # How much of the case's running mean feature is subtracted.
    pmnet: PmNetSpec | None = None
    hierarchy: HierarchySpec | None = None
    released: bool = False  # How format 1 stores the family. Code asks `family` instead.

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.pmnet and self.frames % self.pmnet.clip:
            raise ValueError("frames must be a multiple of pmnet.clip")
        return self

    @property
    def family(self) -> Family:
        return ReleasedFamily() if self.released else NativeFamily()

    @property
    def extras(self) -> int:
        """Count the numbers that go with each frame's features."""
        return self.family.extras

    @property
    def outputs(self) -> tuple[str, ...]:
        """Name the logits that the heads return, in order."""
        return self.family.outputs(self)
