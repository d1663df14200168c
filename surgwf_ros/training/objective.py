"""One training step's losses, on cached features or through the encoder."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint
from torchvision.transforms import v2

from surgwf_ros.networks.cps import CPS_WEIGHT
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.heads import Heads
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.training.corpus import Corpus, Sampler
from surgwf_ros.training.presets import Recipe

LEVEL_WEIGHTS = {"step": 0.25, "task": 0.5, "activity": 1.0}  # Finer levels count for more.
_SECOND_SHARE = 1 / 3  # Of a batch, for blocking or the gate.


def augmentation(recipe: Recipe, spec: EncoderSpec) -> Callable[[Tensor], Tensor]:
    """Return a change that is the same for all frames (N, 3, H, W) of a window."""
    steps: list[nn.Module] = [
        v2.RandomHorizontalFlip(0.5 * recipe.flip),
        v2.ColorJitter(*[recipe.colour_jitter] * 3),
    ]
    if recipe.crop < 1:
        shape = spec.width / spec.height
        steps.append(v2.RandomResizedCrop((spec.height, spec.width), (recipe.crop, 1), (shape, shape)))
    return v2.Compose(steps)


class Objective(nn.Module):
    """Draw a batch and return its losses by name. The encoder, if given, is trained too."""

    def __init__(
        self,
        heads: Heads,
        encoder: Encoder | None,
        corpus: Corpus,
        sampler: Sampler,
        recipe: Recipe,
        spec: EncoderSpec,
    ) -> None:
        super().__init__()
        self.heads, self.encoder = heads, encoder
        self._corpus, self._sampler, self._smoothing = corpus, sampler, recipe.label_smoothing
        self._augment = augmentation(recipe, spec)

    def forward(self, batch: int, random: np.random.Generator) -> dict[str, Tensor]:
        losses = {}
        if pmnet := self.heads.pmnet:
            windows, first = self._draw(["phase"], "blocking", batch, random)
            output = pmnet(*self._inputs(windows))
            truth = self._truth("phase", windows)
            losses["phase"] = self._loss(output.phase[:first], truth[:first])  # PmNet Eq. 9
            losses["blocking"] = self._loss(output.blocking[first:], self._truth("blocking", windows[first:]))
            losses["cps"] = CPS_WEIGHT * pmnet.spec.cps * pmnet.separate(output, truth)  # Eq. 10
        if hierarchy := self.heads.hierarchy:
            levels = self._corpus.ontology.hierarchy
            windows, first = self._draw(["path", *levels], "gate", batch, random)
            found = hierarchy(self._inputs(windows)[0])
            losses["gate"] = self._loss(found.gate[first:], self._truth("gate", windows[first:]))
            for level, logits in zip(levels, found.levels, strict=True):
                losses[level] = LEVEL_WEIGHTS[level] * self._loss(
                    logits[:first], self._truth(level, windows[:first])
                )
        return losses

    def _draw(
        self, main: list[str], second: str, batch: int, random: np.random.Generator
    ) -> tuple[np.ndarray, int]:
        """Draw for the main targets, then for the second if both its classes occur. Count the former."""
        sampler = self._sampler
        extra = int(batch * _SECOND_SHARE + random.random()) if sampler.classes(second) == 2 else 0
        labelled = [target for target in main if sampler.classes(target)]
        counts: Sequence[int] = (
            random.multinomial(batch - extra, [1 / len(labelled)] * len(labelled)).tolist()
            if labelled
            else []
        )
        plan = [*zip(labelled, counts, strict=True), (second, extra)]
        drawn = [sampler.draw(target, count, random) for target, count in plan if count]
        return np.concatenate(drawn or [self._corpus.windows[:1]]), int(sum(counts))

    def _inputs(self, windows: np.ndarray) -> tuple[Tensor, Tensor]:
        device, width = self.heads.features.mean.device, self._corpus.width
        rows = torch.from_numpy(self._corpus.rows[windows]).to(device)
        features = rows[..., :width]
        if self.encoder is not None:
            encoded = []
            for window in windows:
                pictures = torch.from_numpy(self._corpus.pictures(window)).to(device).permute(0, 3, 1, 2)
                # Recomputing in the backward pass keeps memory at one window, whatever the batch.
                encoded.append(
                    checkpoint(
                        self.encoder, self._augment(pictures).permute(0, 2, 3, 1), use_reentrant=False
                    )[0]
                )
            features = torch.stack(encoded).float()
        return self.heads.features(features), self.heads.colours(rows[..., width:])

    def _truth(self, target: str, windows: np.ndarray) -> Tensor:
        return torch.from_numpy(self._corpus.truth(target, windows)).to(self.heads.features.mean.device)

    def _loss(self, logits: Tensor, truth: Tensor) -> Tensor:
        total = cross_entropy(
            logits.float(), truth, ignore_index=-1, reduction="sum", label_smoothing=self._smoothing
        )
        return total / (truth >= 0).sum().clamp(min=1)
