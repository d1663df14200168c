"""One training step's losses, on cached features or through the encoder."""

from collections.abc import Callable, Collection
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint
from torchvision.transforms import v2

from surgwf_ros.networks.cps import CPS_WEIGHT
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.heads import Heads
from surgwf_ros.networks.layers import WindowDropout
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.training.corpus import Corpus, Sampler
from surgwf_ros.training.presets import Recipe
from surgwf_ros.training.targets import UNLABELLED

LEVEL_WEIGHTS = {"step": 0.25, "task": 0.5, "activity": 1.0}  # Finer levels count for more.
_BINARY_SHARE = 1 / 3  # Of a batch, for blocking or the gate.


class _Batch(NamedTuple):
    windows: np.ndarray  # (B, frames)
    main: slice  # Those drawn for the phase or the levels.
    binary: slice  # Those drawn for blocking or the gate.


def augmentation(recipe: Recipe, spec: EncoderSpec) -> Callable[[Tensor], Tensor]:
    """Return a change that is the same for all frames (N, 3, H, W) of a window."""
    jitter = recipe.colour_jitter
    steps: list[nn.Module] = [
        v2.RandomHorizontalFlip(0.5 if recipe.flip else 0.0),
        v2.ColorJitter(brightness=jitter, contrast=jitter, saturation=jitter),
    ]
    if recipe.crop < 1:
        aspect = spec.width / spec.height
        steps.append(
            v2.RandomResizedCrop((spec.height, spec.width), scale=(recipe.crop, 1), ratio=(aspect, aspect))
        )
    return v2.Compose(steps)


class Objective(nn.Module):
    """Draw a batch and return the losses of the named networks. The encoder, if given, is trained too."""

    def __init__(
        self,
        heads: Heads,
        networks: Collection[str],
        encoder: Encoder | None,
        corpus: Corpus,
        sampler: Sampler,
        recipe: Recipe,
        spec: EncoderSpec,
    ) -> None:
        super().__init__()
        self.features = heads.features
        self.colours = heads.colours
        self.pmnet = heads.pmnet if "pmnet" in networks else None
        self.hierarchy = heads.hierarchy if "hierarchy" in networks else None
        self.encoder = encoder
        self._corpus = corpus
        self._sampler = sampler
        self._smoothing = recipe.label_smoothing
        self._augment = augmentation(recipe, spec)
        self._dropouts = [layer for layer in self.modules() if isinstance(layer, WindowDropout)]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.encoder:
            self.encoder.eval()  # Its batch norm stays frozen: its batches hold later frames.
        return self

    def forward(self, batch: int, random: np.random.Generator) -> dict[str, Tensor]:
        seed = int(random.integers(2**31))
        for layer in self._dropouts:
            layer.generator = torch.Generator(self._device).manual_seed(seed)
        if self.encoder:
            torch.manual_seed(seed)  # For the augmentation.
        losses = {}
        if pmnet := self.pmnet:
            windows, main, binary = self._draw(["phase"], "blocking", batch, random)
            output = pmnet(*self._inputs(windows))
            truth = self._truth("phase", windows)
            losses["phase"] = self._loss(output.phase[main], truth[main])  # PmNet Eq. 9
            losses["blocking"] = self._loss(output.blocking[binary], self._truth("blocking", windows[binary]))
            cps_weight = CPS_WEIGHT if pmnet.spec.cps else 0.0  # The prototypes are updated either way.
            losses["cps"] = cps_weight * pmnet.separate(output, truth)  # Eq. 10
        if hierarchy := self.hierarchy:
            levels = self._corpus.ontology.hierarchy
            windows, main, binary = self._draw(["path", *levels], "gate", batch, random)
            features, _ = self._inputs(windows)
            output = hierarchy(features)
            losses["gate"] = self._loss(output.gate[binary], self._truth("gate", windows[binary]))
            for level, logits in zip(levels, output.levels, strict=True):
                truth = self._truth(level, windows[main])
                losses[level] = LEVEL_WEIGHTS[level] * self._loss(logits[main], truth)
        return losses

    def _draw(self, main: list[str], binary: str, batch: int, random: np.random.Generator) -> _Batch:
        """Draw for the main targets, then for the binary one if both its classes occur."""
        sampler = self._sampler
        binary_count = 0
        if sampler.classes(binary) == 2:
            binary_count = int(batch * _BINARY_SHARE + random.random())  # Rounded up or down at random.
        labelled = [target for target in main if sampler.classes(target)]
        main_counts: list[int] = []
        if labelled:
            equal_shares = [1 / len(labelled)] * len(labelled)
            main_counts = random.multinomial(batch - binary_count, equal_shares).tolist()
        counts = [*zip(labelled, main_counts, strict=True), (binary, binary_count)]
        drawn = [sampler.draw(target, count, random) for target, count in counts if count]
        # A fold may have nothing labelled, but the network still needs an input.
        windows = np.concatenate(drawn) if drawn else self._corpus.windows[:1]
        boundary = sum(main_counts)
        return _Batch(windows, main=slice(boundary), binary=slice(boundary, None))

    @property
    def _device(self) -> torch.device:
        return self.features.mean.device

    def _inputs(self, windows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return standardised features (B, N, D) and colours (B, N, C)."""
        width = self._corpus.width
        rows = torch.from_numpy(self._corpus.rows[windows]).to(self._device)
        if self.encoder is None:
            features = rows[..., :width]
        else:
            features = torch.stack([self._encode(window) for window in windows]).float()
        return self.features(features), self.colours(rows[..., width:])

    def _encode(self, window: np.ndarray) -> Tensor:
        assert self.encoder is not None
        pictures = torch.from_numpy(self._corpus.pictures(window)).to(self._device)
        pictures = self._augment(pictures.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        # Recomputing in the backward pass keeps memory at one window, whatever the batch.
        features, _ = checkpoint(self.encoder, pictures, use_reentrant=False)
        return features

    def _truth(self, target: str, windows: np.ndarray) -> Tensor:
        return torch.from_numpy(self._corpus.truth(target, windows)).to(self._device)

    def _loss(self, logits: Tensor, truth: Tensor) -> Tensor:
        total = cross_entropy(
            logits.float(), truth, ignore_index=UNLABELLED, reduction="sum", label_smoothing=self._smoothing
        )
        return total / (truth >= 0).sum().clamp(min=1)
