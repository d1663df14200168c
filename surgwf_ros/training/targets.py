"""What each cached frame is labelled as. -1 stands for not labelled, and such frames teach nothing."""

import logging

import numpy as np

from surgwf_ros.ontology import Ontology
from surgwf_ros.training.features import CaseFeatures

log = logging.getLogger(__name__)
Targets = dict[str, np.ndarray]


def frame_targets(features: CaseFeatures, ontology: Ontology) -> Targets:
    """Return a class for every frame: for each level, and for `blocking`, `gate` and `path`."""
    case, times = features.case, features.times

    def classes(track: str, names: list[str]) -> np.ndarray:
        lookup = {name: index for index, name in enumerate(names)}
        found = case.labels[track].at(times) if track in case.labels else [""] * len(times)
        return np.array([lookup.get(name, -1) for name in found])

    targets = {level: classes(level, ontology.names(level)) for level in ontology.levels}
    grey = features.rows["geometry"][:, -1] > 0
    targets["blocking"] = np.where(grey, -1, classes("blocking", ["effective", "ineffective"]))
    targets["gate"] = classes("effective", ["no", "yes"])
    if ontology.hierarchy:
        typed = np.stack(
            [np.where(targets["gate"] == 0, -1, targets[level]) for level in ontology.hierarchy], 1
        )
        combinations, inverse = np.unique(typed, axis=0, return_inverse=True)
        fits = ((combinations[:, None] == np.array(ontology.path_ids)) | (combinations[:, None] < 0)).all(
            axis=2
        )
        paths = np.where((fits.sum(1) == 1) & (combinations >= 0).any(1), fits.argmax(1), -1)
        invalid = ~fits.any(1)[inverse.ravel()]
        if invalid.any():
            log.warning(
                "case %s: the levels form no valid path in %d frames, the first at %.1f s; they are ignored",
                *(case.id, invalid.sum(), times[invalid][0]),
            )
        targets["path"] = paths[inverse.ravel()]
        targets |= {level: np.where(invalid, -1, typed[:, i]) for i, level in enumerate(ontology.hierarchy)}
    return targets
