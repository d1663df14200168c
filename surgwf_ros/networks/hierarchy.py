"""The step, task and activity network: a gate, a graph over the recent past, and a head a level."""

import warnings
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from surgwf_ros.networks.layers import MAX_HIDDEN, WindowDropout, unit
from surgwf_ros.networks.specs import HierarchySpec
from surgwf_ros.ontology import Ontology

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # Of its own use of torch.jit.
    from torch_geometric.nn.dense import DenseGCNConv


class HierarchyOutput(NamedTuple):
    gate: Tensor  # (B, 2) logits: under-effective, effective.
    levels: list[Tensor]  # (B, K) logits for each level.
    path: Tensor  # (B, P) logits over the valid paths.


class HierarchyNet(nn.Module):
    """Features (B, N, D), oldest first, to the newest frame's labels.

    The paper joins frames that have the same label, which nobody knows live. Here frames are joined
    by their likeness and the predicted gate, in training too.
    """

    on_path: Tensor  # (classes of all levels, P): 1 where a class lies on a path.
    newest: Tensor  # (N,): true for the newest frame.

    def __init__(self, spec: HierarchySpec, ontology: Ontology, frames: int, features: int) -> None:
        super().__init__()
        self.spec = spec
        self.sizes = [len(ontology.terms(level)) for level in ontology.hierarchy]
        self.dropout = WindowDropout(spec.dropout)
        hidden = min(spec.width, MAX_HIDDEN)
        self.gate = nn.Sequential(nn.Linear(features, hidden), nn.GELU(), nn.Linear(hidden, 2))
        self.convolutions = nn.ModuleList()
        fused_width = features
        if spec.graph:
            self.convolutions.append(DenseGCNConv(features, spec.width))
            self.convolutions.append(DenseGCNConv(spec.width, spec.width))
            fused_width += spec.width
        self.heads = nn.Linear(fused_width, sum(self.sizes))
        paths = torch.tensor(ontology.path_ids)
        on_path = torch.cat([one_hot(paths[:, i], size) for i, size in enumerate(self.sizes)], dim=1)
        self.register_buffer("on_path", on_path.T.float(), persistent=False)
        self.register_buffer("newest", torch.arange(frames) == frames - 1, persistent=False)

    def edges(self, features: Tensor, gate: Tensor) -> Tensor:
        """Return cosine affinities (B, N, N), with earlier under-effective frames left out."""
        directions = unit(features)
        affinity = (directions @ directions.transpose(1, 2) - self.spec.min_affinity).relu()
        affinity = affinity / (1 - self.spec.min_affinity)
        if not self.spec.gate:
            return affinity
        effective = gate[..., 1] > gate[..., 0]
        included = (effective | self.newest).to(affinity.dtype)
        return affinity * included[:, None] * included[:, :, None]

    def forward(self, features: Tensor) -> HierarchyOutput:
        nodes = self.dropout(features)
        gate = self.gate(nodes)
        fused = nodes[:, -1]
        if self.spec.graph:
            edges = self.edges(features.detach(), gate)  # The diagonal is 1 already.
            for convolution in self.convolutions:
                nodes = convolution(nodes, edges, add_loop=False).relu()
            fused = torch.cat([fused, nodes[:, -1]], dim=-1)
        logits = self.heads(fused)
        return HierarchyOutput(gate[:, -1], list(logits.split(self.sizes, -1)), logits @ self.on_path)
