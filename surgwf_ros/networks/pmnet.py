"""PmNet as its paper describes it, on the encoder's features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from surgwf_ros.networks.cps import Prototypes, separation_loss
from surgwf_ros.networks.csm import CompressedSequenceModeling, retrieve
from surgwf_ros.networks.layers import MAX_HIDDEN, WindowDropout, unit
from surgwf_ros.networks.mte import MaskedTemporalEncoding
from surgwf_ros.networks.specs import PmNetSpec
from surgwf_ros.ontology import Ontology

_POSITION_INITIAL_STD = 0.2


class PmNetOutput(NamedTuple):
    phase: Tensor  # (B, K) logits for the newest frame.
    blocking: Tensor  # (B, 2) logits: effective, ineffective.
    embedding: Tensor  # (B, W): the newest clip with its memory, of length one.
    summary: Tensor  # (B, W): the newest clip as the masking sees it.


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(inputs), nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs)
    )


class PmNet(nn.Module):
    """Features (B, N, D) and the region's colours (B, N, C), oldest first, to phase and blocking."""

    def __init__(self, spec: PmNetSpec, ontology: Ontology, frames: int, features: int, colours: int) -> None:
        super().__init__()
        classes = len(ontology.phases)
        hidden = min(spec.width, MAX_HIDDEN)
        self.spec = spec
        self.pair = ontology.manoeuvres  # Knotting and Releasing, which look alike.
        self.embed = nn.Sequential(WindowDropout(spec.dropout), nn.Linear(features, spec.width))
        self.position = nn.Parameter(_POSITION_INITIAL_STD * torch.randn(frames, spec.width))
        self.mte = MaskedTemporalEncoding(spec, frames, classes, self.pair) if spec.mte else None
        self.csm = CompressedSequenceModeling(spec, colours) if spec.csm else None
        self.prototypes = Prototypes(classes, spec.width)
        self.phase_head = _mlp(spec.width, hidden, classes)
        self.blocking_head = _mlp(spec.width, hidden, 2)

    def forward(self, features: Tensor, colours: Tensor) -> PmNetOutput:
        frames = self.embed(features) + self.position
        summaries = frames
        if self.mte:
            frames, summaries = self.mte(frames)
        newest = frames[:, -self.spec.clip :]
        memory = newest
        if self.csm:
            memory = self.csm(frames, colours)
            newest = retrieve(newest, memory)
        return PmNetOutput(
            phase=self.phase_head(newest[:, -1]),
            blocking=self.blocking_head(memory[:, -1]),
            embedding=unit(newest.mean(1)),
            summary=summaries[:, -1],
        )

    def separate(self, output: PmNetOutput, truth: Tensor) -> Tensor:
        """Move the prototypes toward this batch, and return the CPS loss."""
        predicted = output.phase.argmax(-1)
        self.prototypes.update(output.embedding, truth, predicted)
        if self.mte:
            self.mte.prototypes.update(output.summary, truth, predicted)
        return separation_loss(output.embedding, self.prototypes.vectors, truth, predicted, self.pair)
