"""One case's truth beside its prediction."""

from dataclasses import dataclass

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.evaluation.scores import Aligned, align, pieces
from surgwf_ros.ontology import HIERARCHY, LEVELS, TRIPLET, Ontology, Term
from surgwf_ros.outputs.timeline import Timeline

UNDER_EFFECTIVE = "under-effective"


@dataclass(frozen=True)
class Comparison:
    id: str
    truth: Labels
    timeline: Timeline

    def aligned(self, ontology: Ontology | None) -> dict[str, Aligned]:
        """Align all that is labelled. Step, task and activity count on the truly effective frames."""
        found = {name: self.level(name) for name in (*LEVELS, "effective") if self.truth.get(name)}
        if ontology:
            answered = (*ontology.levels, *["effective"] * bool(ontology.activities))
            found = {name: aligned for name, aligned in found.items() if name in answered}
        if activity := found.get("activity"):
            terms = {term.name: term for term in ontology.activities} if ontology else {}
            names = {*activity.truth, *activity.predicted} - {""}
            triplets = {name: (terms.get(name) or Term.model_validate(name)).triplet for name in names}
            for index, part in enumerate(TRIPLET if all(triplets.values()) else ()):
                truth, predicted = (
                    np.array(
                        [triplet[index] if (triplet := triplets.get(name)) else "" for name in side],
                        dtype=object,
                    )
                    for side in (activity.truth, activity.predicted)
                )
                found[part] = activity._replace(
                    truth=truth, predicted=predicted, confidence=activity.confidence * np.nan
                )
        return {name: aligned for name, aligned in found.items() if len(aligned.weights)}

    def level(self, name: str, *, by_frame: bool = False, pauses: str = "") -> Aligned:
        """Align one track. With `pauses`, under-effective time is a class of that name on both sides."""
        truth, predicted = self.truth.get(name, Track()), self.timeline.tracks.get(name, Track())
        if name in HIERARCHY:
            truth = _gated(truth, self.truth.get("effective"), pauses)
            predicted = (
                _gated(predicted, self.timeline.tracks.get("effective"), pauses) if pauses else predicted
            )
        frames = self.timeline.frame_times if by_frame else ()
        return align(truth, predicted, self.timeline.tracks.get(f"{name}_confidence"), frames)


def _gated(track: Track, effective: Track | None, pause: str) -> Track:
    if not effective:
        return track
    starts, lengths = pieces(track, effective)
    labels = np.where(effective.at(starts + lengths / 2) == "no", pause, track.at(starts + lengths / 2))
    gated = Track()
    for start_s, length_s, label in zip(starts.tolist(), lengths.tolist(), labels, strict=True):
        gated.add(start_s, start_s + length_s, label)
    return gated
