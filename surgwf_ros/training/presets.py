"""Presets: the networks' sizes and how to train them."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from surgwf_ros.bundles.manifest import FilterSpec
from surgwf_ros.errors import InputError
from surgwf_ros.networks.specs import EncoderSpec, HeadsSpec
from surgwf_ros.resources import shipped_or_path
from surgwf_ros.settings import Settings, read_yaml, validate


class Tuning(Settings):
    """How to fine-tune the encoders that are marked as `tuned`."""

    epochs: float = Field(4.0, gt=0)
    max_steps: int = Field(400, ge=1)
    batch: int = Field(16, ge=1)  # Frames a step.
    learning_rate: float = Field(0.00025, gt=0)

    def steps(self, frames: int) -> int:
        return min(self.max_steps, ceil(self.epochs * frames / self.batch))


class Recipe(Settings):
    mode: Literal["heads", "end-to-end"]
    sample_hz: float = Field(gt=0)
    epochs: float = Field(gt=0)
    min_steps: int = Field(1, ge=1)
    max_steps: int | None = Field(None, ge=1)
    batch: int = Field(ge=1)  # Windows a step for each recogniser, over all processes.
    optimiser: Literal["adam", "adamw", "sgd"]
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    decay_per_epoch: float | None = Field(None, gt=0, le=1)  # None warms up, then falls on a cosine.
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    mixed_precision: Literal["auto", "off", "bf16", "fp16"] = "auto"
    folds: int = Field(4, ge=2)  # For held-out predictions, where there is no val split.
    # The linear probe's share of the evidence is the one of these that does best on held-out cases.
    probe_shares: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field((0.0,), min_length=1)
    # For `phase` and `path`: multiples of filter.evidence that are tried on held-out cases too.
    evidence_factors: dict[Literal["phase", "path"], tuple[Annotated[float, Field(gt=0, le=32)], ...]] = (
        Field(default_factory=dict)
    )
    probe_shrinkage: float = Field(16.0, gt=0)  # Added to the diagonal of the probe's covariance.
    # The share of the phase probe that goes by the predicted instruments, where cases label them.
    instrument_share: float = Field(0.5, ge=0, le=1)
    tuning: Tuning = Field(default_factory=Tuning)
    checkpoint_every_s: float = Field(30.0, ge=0)
    colour_jitter: float = Field(0.0, ge=0, lt=1)  # These three apply end to end only.
    flip: bool = False
    crop: float = Field(1.0, gt=0, le=1)

    def steps(self, frames: int) -> int:
        steps = max(self.min_steps, round(self.epochs * frames / self.batch))
        return min(steps, self.max_steps or steps)


class Preset(Settings):
    encoder: EncoderSpec
    heads: HeadsSpec
    filter: FilterSpec = Field(default_factory=FilterSpec)
    recipe: Recipe

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.heads.released:
            raise ValueError("heads.released cannot be trained; `surgwf import-pmnet` makes that network")
        if all(member.tuned for member in self.encoder.members):
            raise ValueError(
                "held-out trials need an encoder that is not tuned; list the tuned one under encoder.also"
            )
        return self


def load_preset(name: str, overrides: Sequence[str] = ()) -> Preset:
    """Load a shipped preset or a YAML file. Each override reads `recipe.batch=4`."""
    path = shipped_or_path("presets", name)
    values = read_yaml(path)
    _anchor_weights(values.get("encoder"), path.parent)
    for override in overrides:
        _apply_override(values, override)
    _anchor_weights(values.get("encoder"), Path.cwd())
    return validate(Preset, values, f"preset {name}")


def _anchor_weights(encoder: object, folder: Path) -> None:
    """Make the paths of weights files absolute. Validation refuses whatever has another shape."""
    if not isinstance(encoder, dict):
        return
    if encoder.get("weights"):
        encoder["weights"] = str(folder.absolute() / Path(str(encoder["weights"])).expanduser())
    if isinstance(encoder.get("also"), list):
        for other in encoder["also"]:
            _anchor_weights(other, folder)


def _apply_override(values: dict[str, Any], override: str) -> None:
    malformed = InputError(f"--set {override}: write it as section.key=value")
    key, equals, text = override.partition("=")
    if not equals:
        raise malformed
    *parents, leaf = key.strip().split(".")
    try:
        for parent in parents:
            values = values.setdefault(parent, {})
        values[leaf] = text if text == "off" else yaml.safe_load(text)  # YAML would read `off` as false.
    except (AttributeError, TypeError, yaml.YAMLError):
        raise malformed from None
