"""Fine-tune a member of an encoder on single labelled frames, before any feature is cached."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from timm.models import group_parameters
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout
from torchvision.transforms import v2
from tqdm import trange

from surgwf_ros.errors import InputError
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.layers import Standardise
from surgwf_ros.training.logbook import progress
from surgwf_ros.training.loop import warm_cosine
from surgwf_ros.training.presets import Tuning
from surgwf_ros.training.tuning_frames import LabelledFrames

_HEAD_FRAMES = (
    512  # The head first learns from these alone, so that its early errors do not spoil the network.
)
_HEAD_STEPS = 150
_HEAD_BATCH = 64
_HEAD_LEARNING_RATE = 5e-4
_HEAD_GAIN = 0.3  # Keeps the first steps small, with over a thousand inputs.
_DROPOUT = 0.3
_WEIGHT_DECAY = 0.02
_MAX_GRADIENT_NORM = 2.0
_REPORT_EVERY = 50  # Steps.

# What differs between endoscopes, patients and moments, and says nothing of the work.
_AUGMENT = v2.Compose(
    [
        v2.RandomHorizontalFlip(),
        v2.RandomAffine(
            30, translate=(0.07, 0.07), scale=(0.85, 1.3), interpolation=v2.InterpolationMode.BILINEAR
        ),
        v2.ColorJitter(brightness=0.3, contrast=0.3, saturation=0.3),
    ]
)
_WHITE_BALANCE = 0.08  # Each channel's gain varies by this much.


class _Head(nn.Module):
    """Score each group's classes from pooled features (B, D). It is dropped after tuning."""

    def __init__(self, samples: Tensor, frames: LabelledFrames) -> None:
        super().__init__()
        self._groups = frames.groups
        self.standardise = Standardise(samples.shape[1])
        self.standardise.fit(samples.cpu())
        self.linear = nn.Linear(samples.shape[1], sum(group.present.shape[1] for group in self._groups))
        nn.init.zeros_(self.linear.weight)

    def loss(self, features: Tensor, chosen: Tensor) -> Tensor:
        """Sum each group's mean loss, over those of the chosen frames that it labels."""
        logits = self.linear(_HEAD_GAIN * dropout(self.standardise(features), _DROPOUT))
        sizes = [group.present.shape[1] for group in self._groups]
        losses = []
        for group, part in zip(self._groups, logits.split(sizes, dim=1), strict=True):
            present, labelled = (torch.from_numpy(flags[chosen.numpy()]).to(part) for flags in group)
            by_frame = binary_cross_entropy_with_logits(part, present, reduction="none").mean(1)
            losses.append((by_frame * labelled).mean())
        return torch.stack(losses).sum()


class _Batches(NamedTuple):
    encoder: Encoder
    member: Encoder
    frames: LabelledFrames

    def draw(self, count: int) -> tuple[Tensor, Tensor]:
        """Return the member's features of some frames, each changed at random, and which frames they are."""
        chosen = torch.multinomial(torch.from_numpy(self.frames.weights), count, replacement=True)
        pictures = [
            torch.from_numpy(self.frames.pictures[index]).permute(2, 0, 1) for index in chosen.tolist()
        ]
        changed = torch.stack([_AUGMENT(picture) for picture in pictures])
        gains = torch.empty(count, 3, 1, 1).uniform_(1 - _WHITE_BALANCE, 1 + _WHITE_BALANCE)
        balanced = (changed * gains).clamp(max=255).to(self.member.mean.device)
        resized = dict(self.encoder.members(balanced))[self.member]
        last, _ = self.member.maps(resized.contiguous(memory_format=torch.channels_last))
        return self.member.describe(last)[0], chosen


def tune_encoder(
    encoder: Encoder, frames: LabelledFrames, tuning: Tuning, *, device: torch.device, seed: int
) -> None:
    """Tune in place each member that is marked as `tuned`. Batch norm stays frozen, since batches are small."""
    torch.manual_seed(seed)
    for member in encoder.modules():
        if isinstance(member, Encoder) and member.spec.tuned:
            member.to(device)
            _tune(_Batches(encoder, member, frames), tuning)
            member.zero_grad()
            member.requires_grad_().cpu()


def _tune(batches: _Batches, tuning: Tuning) -> None:
    name = batches.member.spec.name
    head = _fit_head(batches, tuning.batch)
    weights = _freeze_first_half(batches.member.backbone)
    rates = [
        {"params": weights, "lr": tuning.learning_rate},
        {"params": head.parameters(), "lr": _HEAD_LEARNING_RATE},
    ]
    optimiser = torch.optim.AdamW(rates, weight_decay=_WEIGHT_DECAY)
    steps = tuning.steps(len(batches.frames.pictures))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: warm_cosine(step, steps))
    for step in trange(steps, desc=f"tuning {name}", disable=None):
        loss = head.loss(*batches.draw(tuning.batch))
        if not torch.isfinite(loss):
            raise InputError(f"the loss is not finite at step {step}; lower recipe.tuning.learning_rate")
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()
        if step % _REPORT_EVERY == 0:
            progress.info("tuning %s: step %d of %d, loss %.3f", name, step + 1, steps, loss.item())


def _fit_head(batches: _Batches, batch: int) -> _Head:
    with torch.no_grad():
        drawn = [batches.draw(batch) for _ in range(math.ceil(_HEAD_FRAMES / batch))]
    features, chosen = map(torch.cat, zip(*drawn, strict=True))
    head = _Head(features, batches.frames).to(features.device)
    optimiser = torch.optim.AdamW(head.parameters())
    for _ in range(_HEAD_STEPS):
        part = torch.randint(len(chosen), (_HEAD_BATCH,))
        optimiser.zero_grad()
        head.loss(features[part], chosen[part]).backward()
        optimiser.step()
    return head


def _freeze_first_half(backbone: nn.Module) -> Sequence[nn.Parameter]:
    """Return the weights of the later stages. The earlier ones cost the most, and need to change the least."""
    matcher = backbone.group_matcher(coarse=True)  # type: ignore[operator]
    stages = list(group_parameters(backbone, matcher).values())
    later = [backbone.get_parameter(name) for stage in stages[len(stages) // 2 :] for name in stage]
    backbone.requires_grad_(False)
    for weights in later:
        weights.requires_grad_()
    return later
