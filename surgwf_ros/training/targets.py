"""The class that each cached frame is labelled with. Losses ignore the frames that have none."""

import logging
from collections.abc import Sequence

import numpy as np

from surgwf_ros.data.dataset import Case
from surgwf_ros.ontology import Ontology
from surgwf_ros.training.features import CaseFeatures

log = logging.getLogger(__name__)
Targets = dict[str, np.ndarray]
UNLABELLED = -1


def track_classes(case: Case, track: str, names: Sequence[str], times: np.ndarray) -> np.ndarray:
    """Return the position in `names` of the label at each time."""
    lookup = {name: index for index, name in enumerate(names)}
    found = case.labels[track].at(times) if track in case.labels else [""] * len(times)
    return np.array([lookup.get(name, UNLABELLED) for name in found], int)


def frame_targets(features: CaseFeatures, ontology: Ontology) -> Targets:
    """Return a class for every frame: for each level, and for `blocking`, `gate` and `path`."""
    case = features.case
    times = features.times
    targets = {level: track_classes(case, level, ontology.names(level), times) for level in ontology.levels}
    blocking = track_classes(case, "blocking", ["effective", "ineffective"], times)
    targets["blocking"] = np.where(features.is_grey(), UNLABELLED, blocking)  # Blocking is judged by colour.
    targets["gate"] = track_classes(case, "effective", ["no", "yes"], times)
    if ontology.hierarchy:
        levels = np.stack([targets[level] for level in ontology.hierarchy], axis=1)
        paused = targets["gate"] == 0
        levels[paused] = UNLABELLED
        targets["path"], invalid = _match_paths(levels, ontology)
        if invalid.any():
            log.warning(
                "case %s: the levels form no valid path in %d frames, the first at %.1f s; they are ignored",
                case.id,
                invalid.sum(),
                times[invalid][0],
            )
        for column, level in enumerate(ontology.hierarchy):
            targets[level] = np.where(invalid, UNLABELLED, levels[:, column])
    return targets


def _match_paths(levels: np.ndarray, ontology: Ontology) -> tuple[np.ndarray, np.ndarray]:
    """Return for labels (frames, levels) each frame's path if just one fits, and whether none fits."""
    combinations, inverse = np.unique(levels, axis=0, return_inverse=True)
    combination_of_frame = inverse.ravel()
    unlabelled = combinations == UNLABELLED
    equal = combinations[:, None] == np.array(ontology.path_ids)
    fits = (equal | unlabelled[:, None]).all(axis=2)  # (combinations, paths)
    decided = (fits.sum(1) == 1) & ~unlabelled.all(1)
    paths = np.where(decided, fits.argmax(1), UNLABELLED)
    invalid = ~fits.any(1)
    return paths[combination_of_frame], invalid[combination_of_frame]
