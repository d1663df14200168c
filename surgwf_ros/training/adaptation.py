"""Adapt an encoder to the lab's video by fitting its codebooks. That needs no labels.

Each fold of cases gives its own share of the centres. A trial leaves out the share of the cases that
it is tried on, so one encoding serves all the trials, and none is flattered by having seen its cases.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil

import numpy as np
import torch
from torch import Tensor

from surgwf_ros.data.dataset import Case
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.view import find_view, resize
from surgwf_ros.networks.codebook import Codebook
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.training.logbook import progress
from surgwf_ros.training.statistics import typical_directions

Folds = Sequence[Sequence[Case]]

_FRAMES_PER_FOLD = 384  # Enough for several to show an instrument that is seldom used.
_PATCHES_PER_FOLD = 12_000  # Some tens for each centre.
# Full whitening, 0.5, would raise noise. With none, the centres go to the scene and not to its small parts.
_WHITENING_POWER = 0.3
_VARIANCE_FLOOR_SHARE = 0.1  # Of the mean variance.
_LEAST_VARIANCE = 1e-12  # For a video in which nothing differs.
_SHORTEST_CASE_S = 1.0  # A single picture has no duration.


def _shares(centres: int, folds: Folds) -> list[np.ndarray]:
    """Return the positions of each fold's centres."""
    return np.array_split(np.arange(centres), len(folds))


class FeatureSources:
    """Which member of an encoder gives each feature, and which cases shape it.

    `folds` give the centres. The cases in `tuned_on` shape every feature of a tuned member.
    """

    @torch.no_grad()
    def __init__(self, encoder: Encoder, folds: Folds, tuned_on: Iterable[Case] = ()) -> None:
        self._shaped: list[tuple[set[str], np.ndarray]] = []  # Case ids, and the positions of features.
        self.members: list[slice] = []  # Each one's features.
        self._specs = encoder.spec.members
        self._width = 0
        tuning_ids = {case.id for case in tuned_on}
        for member, picture in encoder.members(torch.zeros(1, 3, encoder.spec.height, encoder.spec.width)):
            start = self._width
            self._width += sum(part.shape[1] for part in member.describe(member.maps(picture)[0]))
            self.members.append(slice(start, self._width))
            if member.spec.tuned:
                self._shaped.append((tuning_ids, np.arange(start, self._width)))
            if folds:
                first_centre = self._width - member.spec.centres
                for fold, share in zip(folds, _shares(member.spec.centres, folds), strict=True):
                    self._shaped.append(({case.id for case in fold}, first_centre + share))

    def independent_of(self, cases: Iterable[Case]) -> np.ndarray:
        """Flag the features (D,) that none of these cases shaped."""
        ids = {case.id for case in cases}
        independent = np.ones(self._width, bool)
        for sources, features in self._shaped:
            if sources & ids:
                independent[features] = False
        return independent

    def members_without(self, cases: Iterable[Case]) -> list[np.ndarray]:
        """Return the positions of each member's features, less those that these cases shaped."""
        independent = self.independent_of(cases)
        return [member.start + np.flatnonzero(independent[member]) for member in self.members]

    def probed(self, held_out: Iterable[Case]) -> list[int]:
        """Choose the members that give evidence, in a model that is to be tried on these cases.

        A tuned member takes the place of the same network untuned, unless it was tuned on any of them.
        """
        features = self.members_without(held_out)
        usable = {member: spec for member, spec in enumerate(self._specs) if len(features[member])}
        replaced = {(spec.name, spec.weights) for spec in usable.values() if spec.tuned}
        return [
            member
            for member, spec in usable.items()
            if spec.tuned or (spec.name, spec.weights) not in replaced
        ]


@torch.no_grad()
def fit_codebooks(encoder: Encoder, folds: Folds) -> None:
    """Fit every member's codebook in place."""
    by_fold = [_sample_patches(encoder, fold) for fold in folds]
    for codebook in by_fold[0]:
        samples = [patches[codebook] for patches in by_fold]
        _fit_whitening(codebook, torch.cat(samples))
        for patches, share in zip(samples, _shares(len(codebook.centres), folds), strict=True):
            if len(share):
                centres = typical_directions(codebook.directions(patches).numpy(), len(share))
                codebook.centres[share] = torch.from_numpy(centres[np.arange(len(share)) % len(centres)])


def _fit_whitening(codebook: Codebook, patches: Tensor) -> None:
    variances, axes = torch.linalg.eigh(torch.cov(patches.T))
    variances += _VARIANCE_FLOOR_SHARE * variances.mean() + _LEAST_VARIANCE
    codebook.mean.copy_(patches.mean(0))
    codebook.whitening.copy_(axes * variances**-_WHITENING_POWER)


def _sample_patches(encoder: Encoder, cases: Sequence[Case]) -> dict[Codebook, Tensor]:
    """Draw patches (N, C) for each codebook, from frames spread over the cases."""
    found: dict[Codebook, list[Tensor]] = {}
    for case in cases:
        progress.info("adapting the encoder to case %s", case.id)
        rate_hz = ceil(_FRAMES_PER_FOLD / len(cases)) / max(case.open().duration_s, _SHORTEST_CASE_S)
        for _, picture in sample_pictures(case, encoder.spec, rate_hz):
            for member, resized in encoder.members(encoder.channels_first(torch.from_numpy(picture)[None])):
                if member.codebook is not None:
                    found.setdefault(member.codebook, []).append(member.patches(member.maps(resized)[0])[0])
    generator = torch.Generator().manual_seed(0)
    drawn = {}
    for codebook, frames in found.items():
        patches = torch.cat(frames)
        drawn[codebook] = patches[torch.randperm(len(patches), generator=generator)[:_PATCHES_PER_FOLD]]
    return drawn


def sample_pictures(case: Case, spec: EncoderSpec, rate_hz: float) -> Iterator[tuple[float, np.ndarray]]:
    """Yield times, each with the picture that the encoder would see."""
    for time_s, rgb in case.open().pictures(rate_hz):
        if not isinstance(rgb, FrameError):
            view = find_view(rgb, case.entry.stereo)
            yield time_s, resize(view.rgb, spec.width, spec.height, smooth=spec.smooth)
