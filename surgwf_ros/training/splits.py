"""Choose the cases to hold out."""

from collections.abc import Sequence

from surgwf_ros.bundles.manifest import SeenCase
from surgwf_ros.data.dataset import Case
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold


def make_folds(cases: Sequence[Case], count: int) -> list[list[int]]:
    """Deal the cases into at most `count` folds. A surgeon's cases stay together if there are several surgeons."""
    keys = [fold(case.entry.group) or f" {case.id}" for case in cases]
    keys = keys if len(set(keys)) > 1 else [case.id for case in cases]
    groups = list(dict.fromkeys(keys))
    if len(groups) < 2:
        raise InputError(
            "at least two train or val cases are needed, because thresholds are fitted on a held-out one"
        )
    count = min(count, len(groups))
    return [
        [index for index, key in enumerate(keys) if groups.index(key) % count == number]
        for number in range(count)
    ]


def seen(case: Case, split: str) -> SeenCase:
    return SeenCase(id=case.id, split=split, recording=case.fingerprint, labels=case.labels_fingerprint)
