"""PmNet's class prototypes and Contrastive Prototype Separation."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from surgwf_ros.networks.layers import unit

CPS_WEIGHT = 0.1  # Eq. 10
_MARGIN = 1  # How far Eq. 8 pushes a sample from the wrong class's prototype.


class Prototypes(nn.Module):
    """A running mean (K, W) of each class's true positives. It is saved with the model."""

    vectors: Tensor

    def __init__(self, classes: int, width: int, momentum: float = 0.9) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("vectors", torch.zeros(classes, width))

    @torch.no_grad()
    def update(self, features: Tensor, truth: Tensor, predicted: Tensor) -> None:
        hits = truth == predicted
        members = one_hot(truth[hits], len(self.vectors)).T.float()
        counts = members.sum(1, keepdim=True)
        means = members @ features[hits].float() / counts.clamp(min=1)
        moved = (1 - self.momentum) * means + self.momentum * self.vectors  # Eq. 2
        self.vectors = torch.where(counts > 0, moved, self.vectors)

    def relevance(self, features: Tensor) -> Tensor:
        """(..., W) to the cosine with each prototype, (..., K)."""
        return unit(features) @ unit(self.vectors).T  # Eq. 3


def separation_loss(
    features: Tensor, prototypes: Tensor, truth: Tensor, predicted: Tensor, pair: Sequence[int]
) -> Tensor:
    """Average Eq. 8 over the samples confused within `pair`, or over all errors if it is empty."""
    confused = (truth != predicted) & (truth >= 0)
    if pair:
        classes = truth.new_tensor(pair)
        confused &= torch.isin(truth, classes) & torch.isin(predicted, classes)
    features = features[confused]
    pull = (features - prototypes[truth[confused]]).norm(dim=-1)  # Eq. 7
    push = (_MARGIN - (features - prototypes[predicted[confused]]).norm(dim=-1)).clamp(min=0)
    return (pull.square() + push.square()).sum() / 2 / max(1, len(features))  # Eq. 8
