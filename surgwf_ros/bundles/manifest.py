"""What bundle.yaml holds."""

import hashlib
from typing import Self

import numpy as np
import yaml
from pydantic import Field, FiniteFloat, model_validator

from surgwf_ros.networks.specs import EncoderSpec, HeadsSpec
from surgwf_ros.ontology import Ontology
from surgwf_ros.settings import Extensible, Settings

FORMAT_VERSION = 2
_Triple = tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class FilterSpec(Settings):
    enabled: bool = True
    stages: int = Field(3, ge=1, le=16)  # A phase is a chain of this many states, so it has a typical length.
    evidence: float = Field(1.0, gt=0)  # The weight of one stride of evidence.
    # Added to every probability, so that no one frame is decisive. Bundles and presets call it `doubt`.
    likelihood_floor: float = Field(0.02, gt=0, alias="doubt")
    margin: float = Field(0.3, ge=0, lt=1)  # The lead in probability that another class needs to be shown.
    unseen: float = Field(1e-3, gt=0)  # How often a transition that no label shows is taken to have occurred.


class BlockingSpec(Settings):
    phases: tuple[int, ...]  # Those in which blocking was labelled. It is judged in no other.
    settle_s: float = Field(0.0, ge=0)  # How long after Knotting the network's verdict starts to count.


class DarkeningSpec(Settings):
    """How the liver's contrast with other tissue changes under a good clamp, in log RGB."""

    shift: _Triple
    noise: tuple[_Triple, _Triple, _Triple]  # The covariance of a clear frame's change.

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(self.shift) or np.linalg.eigvalsh(self.noise).min() <= 0:
            raise ValueError("shift must not be zero, and noise must be a covariance")
        return self


class SeenCase(Settings):
    """A case that shaped the bundle."""

    id: str
    split: str
    recording: str  # Fingerprints, by which `evaluate` knows the case again.
    labels: str


class Provenance(Extensible):
    later_keys = ("procedure", "held_out", "fold_sizes", "learning_curve")

    description: str
    procedure: str = ""  # The operation that the cases show, for people.
    simulated: bool = False
    preset: str = ""
    seed: int = 0
    probe_shares: dict[str, float] = Field(default_factory=dict)  # For the record; the weights hold them.
    held_out: dict[str, dict[str, float]] = Field(default_factory=dict)  # Accuracy by level and case.
    fold_sizes: tuple[
        int, ...
    ] = ()  # How many cases each trial model had. None if the bundle itself was tried.
    learning_curve: dict[str, dict[int, float]] = Field(default_factory=dict)  # By level and number of cases.
    cases: tuple[SeenCase, ...] = ()


class Manifest(Extensible):
    later_keys = ("darkening", "filters", "in_view")

    format_version: int = FORMAT_VERSION
    training: Provenance
    scores: dict[str, float] = Field(default_factory=dict)  # On held-out cases, in percent.
    encoder: EncoderSpec
    encoder_sha256: str
    features: int = Field(gt=0)
    heads: HeadsSpec
    filter: FilterSpec
    # For `phase` or `path`, in place of `filter`.
    filters: dict[str, FilterSpec] = Field(default_factory=dict)
    blocking: BlockingSpec | None = None  # None unless both good and failed clamps were seen.
    darkening: DarkeningSpec | None = None  # With it, colour judges blocking. Without it, the network does.
    gated: bool = False  # Whether both effective and under-effective frames were seen.
    calibration: dict[str, tuple[float, float]] = Field(default_factory=dict)  # Scale and offset of log odds.
    domain_threshold: float | None = None
    ontology: Ontology
    # The classes of `instrument` and `triplet`.
    in_view: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    sha256: dict[str, str] = Field(default_factory=dict)  # Of heads, statistics and, if embedded, encoder.

    def digest(self) -> str:
        """Hash the stored keys and values. Through `sha256`, that covers the weights too."""
        unversioned = self.model_copy(update={"format_version": 1})  # A migration must not rename a model.
        return hashlib.sha256(unversioned.model_dump_json(by_alias=True).encode()).hexdigest()

    def to_yaml(self) -> str:
        values = self.model_dump(mode="json", by_alias=True)
        return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)
