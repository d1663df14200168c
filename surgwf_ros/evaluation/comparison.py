"""One case's truth beside its prediction."""

from dataclasses import dataclass, field

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.evaluation.alignment import Aligned, align, pieces
from surgwf_ros.evaluation.presence_scores import FrameScores
from surgwf_ros.ontology import HIERARCHY, LEVELS, TRIPLET, Ontology, Term
from surgwf_ros.outputs.timeline import Timeline

UNDER_EFFECTIVE = "under-effective"


@dataclass(frozen=True)
class Comparison:
    id: str
    truth: Labels
    timeline: Timeline
    hindsight: Labels = field(default_factory=dict, kw_only=True)
    presence: dict[str, FrameScores] = field(default_factory=dict, kw_only=True)

    def with_hindsight(self) -> "Comparison":
        """Put hindsight's labels in place of the live ones."""
        return Comparison(self.id, self.truth, Timeline(tracks=self.hindsight))

    def aligned(self, ontology: Ontology | None) -> dict[str, Aligned]:
        """Align all that is labelled. Step, task and activity count on the truly effective frames."""
        levels = {name: self.level(name) for name in _answered(ontology) if self.truth.get(name)}
        if "activity" in levels:
            levels |= _triplet_parts(levels["activity"], ontology)
        return {name: aligned for name, aligned in levels.items() if not aligned.is_empty}

    def level(self, name: str, *, by_frame: bool = False, pauses: str = "") -> Aligned:
        """Align one track. With `pauses`, under-effective time is a class of that name on both sides."""
        truth = self.truth.get(name, Track())
        predicted = self.timeline.tracks.get(name, Track())
        if name in HIERARCHY:
            truth = _relabel_pauses(truth, self.truth.get("effective"), pauses)
            if pauses:
                predicted = _relabel_pauses(predicted, self.timeline.tracks.get("effective"), pauses)
        frames = self.timeline.frame_times if by_frame else ()
        return align(truth, predicted, self.timeline.confidences.get(name), frames)


def _answered(ontology: Ontology | None) -> tuple[str, ...]:
    """Name the tracks that a model of this ontology predicts."""
    if ontology is None:
        return (*LEVELS, "effective")
    if ontology.activities:
        return (*ontology.levels, "effective")
    return ontology.levels


def _triplet_parts(activity: Aligned, ontology: Ontology | None) -> dict[str, Aligned]:
    """Split activities into instrument, verb and target, provided that each has a triplet."""
    terms = {term.name: term for term in ontology.activities} if ontology else {}
    triplets = {"": ("", "", "")}  # An unanswered activity leaves its parts unanswered.
    for name in {*activity.truth, *activity.predicted} - {""}:
        term = terms.get(name) or Term.model_validate(name)
        if term.triplet is None:
            return {}
        triplets[name] = term.triplet
    return {
        part: activity._replace(
            truth=np.array([triplets[name][index] for name in activity.truth], dtype=object),
            predicted=np.array([triplets[name][index] for name in activity.predicted], dtype=object),
            confidence=np.full_like(activity.confidence, np.nan),
        )
        for index, part in enumerate(TRIPLET)
    }


def _relabel_pauses(track: Track[str], effective: Track[str] | None, pause: str) -> Track[str]:
    """Give under-effective time the label `pause`. An empty one leaves that time out."""
    if not effective:
        return track
    starts, lengths = pieces(track, effective)
    middles = starts + lengths / 2
    labels = np.where(effective.at(middles) == "no", pause, track.at(middles))
    relabelled = Track[str]()
    for start_s, length_s, label in zip(starts.tolist(), lengths.tolist(), labels, strict=True):
        relabelled.add(start_s, start_s + length_s, label)
    return relabelled
