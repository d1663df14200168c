"""Choose the cases to hold out."""

from collections.abc import Sequence

from surgwf_ros.bundles.manifest import SeenCase
from surgwf_ros.data.dataset import Case
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold


def make_folds(cases: Sequence[Case], count: int) -> list[list[int]]:
    """Deal the cases into at most `count` folds. A surgeon's cases stay together if there are several surgeons."""
    # A case with no surgeon is a group of its own. The space keeps its key apart from any folded name.
    keys = [fold(case.entry.group) or f" {case.id}" for case in cases]
    if len(set(keys)) < 2:
        keys = [case.id for case in cases]
    groups = list(dict.fromkeys(keys))
    if len(groups) < 2:
        raise InputError(
            "at least two train or val cases are needed, because thresholds are fitted on a held-out one"
        )
    folds: list[list[int]] = [[] for _ in range(min(count, len(groups)))]
    for index, key in enumerate(keys):
        folds[groups.index(key) % len(folds)].append(index)
    return folds


def seen(case: Case, split: str) -> SeenCase:
    return SeenCase(id=case.id, split=split, recording=case.fingerprint, labels=case.labels_fingerprint)
