"""The pictures that an encoder is fine-tuned on, with all that their labels say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

import numpy as np

from surgwf_ros.data.dataset import Case
from surgwf_ros.data.labels.presence import PresenceFrames
from surgwf_ros.data.labels.tracks import PresenceKind
from surgwf_ros.errors import InputError
from surgwf_ros.inference.factors import factor_matrices
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.ontology import Ontology, Term
from surgwf_ros.training.adaptation import sample_pictures
from surgwf_ros.training.logbook import progress
from surgwf_ros.training.targets import UNLABELLED, track_classes

_MOST_BYTES = 800_000_000  # The pictures stay in memory: about 4,000 at 256 by 256.
# Frames of one case with the same labels are drawn less often the more of them there are. At 1, a single
# mislabelled frame would be drawn as often as a whole phase.
_BALANCE_POWER = 0.6


class LabelledFrames(NamedTuple):
    pictures: list[np.ndarray]  # Each is (H, W, 3).
    groups: list[PresenceFrames]  # Such as the phases, the instruments or the verbs.
    weights: np.ndarray  # How often to draw each frame.


def read_labelled_frames(
    cases: Sequence[Case], ontology: Ontology, spec: EncoderSpec, most_hz: float
) -> LabelledFrames:
    """Sample the cases at one rate, which is as high as memory allows."""
    most_frames = _MOST_BYTES / (3 * spec.height * spec.width)
    duration_s = sum(case.open().duration_s for case in cases)
    rate_hz = most_hz if duration_s * most_hz <= most_frames else most_frames / duration_s
    pictures: list[np.ndarray] = []
    times = []
    for case in cases:
        progress.info("reading case %s to tune the encoder", case.id)
        sampled = dict(sample_pictures(case, spec, rate_hz))
        pictures += sampled.values()
        times.append(np.array(list(sampled)))
    groups = list(_groups(cases, times, ontology))
    labelled = np.any([group.labelled for group in groups], axis=0)
    if not labelled.any():
        raise InputError("no sampled frame has a label to tune the encoder on; run `surgwf check`")
    case_of = np.repeat(np.arange(len(cases)), list(map(len, times)))
    labels = np.column_stack([case_of, *(group.present for group in groups)])
    _, combination, counts = np.unique(labels, axis=0, return_inverse=True, return_counts=True)
    return LabelledFrames(pictures, groups, labelled * counts[combination.ravel()] ** -_BALANCE_POWER)


def _groups(
    cases: Sequence[Case], times: Sequence[np.ndarray], ontology: Ontology
) -> Iterator[PresenceFrames]:
    sampled = list(zip(cases, times, strict=True))
    for level in ontology.levels:
        names = ontology.names(level)
        classes = np.concatenate([track_classes(case, level, names, at) for case, at in sampled])
        frames = PresenceFrames(classes[:, None] == np.arange(len(names)), classes != UNLABELLED)
        yield from _by_factors(frames, ontology.terms(level))
    for kind in get_args(PresenceKind):
        if known := [case.presence[kind].names for case in cases if kind in case.presence]:
            parts = [_presence(case, kind, known[0], at) for case, at in sampled]
            frames = PresenceFrames(*map(np.concatenate, zip(*parts, strict=True)))
            yield from _by_factors(frames, [Term.model_validate(name) for name in known[0]])


def _presence(case: Case, kind: PresenceKind, names: Sequence[str], times: np.ndarray) -> PresenceFrames:
    if kind in case.presence:
        return case.presence[kind].at(times, names)
    return PresenceFrames(np.zeros((len(times), len(names)), bool), np.zeros(len(times), bool))


def _by_factors(frames: PresenceFrames, terms: Sequence[Term]) -> list[PresenceFrames]:
    """Turn triplets, most of which are rare, into their instruments, verbs and targets."""
    factors = factor_matrices(terms)
    return [frames._replace(present=frames.present @ factor) for factor in factors] or [frames]
