"""`surgwf check`: how each case of a data set was understood, and what looks wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from surgwf_ros.data.dataset import Case, Dataset
from surgwf_ros.data.labels.tracks import LabelT, Reading, Track
from surgwf_ros.data.views import SampledViews, expected_palette, sample_views
from surgwf_ros.errors import InputError
from surgwf_ros.frames.palette import Palette

_LOW_SHARE = 0.5  # A case with less of it labelled or usable has probably been misread.
_ADJOINING_S = 1.0  # Across a longer gap, the phase between two others may just be unlabelled.
_MOST_SHOWN = 5


@dataclass
class CaseCheck:
    id: str
    split: str
    duration_s: float = 0.0
    files: dict[str, Reading] = field(default_factory=dict)
    class_s: dict[str, dict[str, float]] = field(default_factory=dict)  # By level or track, then by class.
    labelled: dict[str, float] = field(default_factory=dict)  # The share of the recording, by level.
    usable: float | None = None  # The share of the pictures. None if they were not looked at.
    draft: bool = False  # A model made some of its labels, and nobody has reviewed them.
    problems: list[str] = field(default_factory=list)
    error: str = ""  # Why the case cannot be used at all.


def check_cases(cases: Sequence[Case], *, pictures: bool) -> list[CaseCheck]:
    checked = [_check_case(case, pictures=pictures) for case in cases]
    palette = expected_palette([views for found, views in checked if views and found.split != "test"])
    for found, views in checked:
        if views:
            _check_views(views, palette, found)
    return [found for found, _ in checked]


def _check_case(case: Case, *, pictures: bool) -> tuple[CaseCheck, SampledViews | None]:
    found = CaseCheck(case.id, case.split)
    views = None
    try:
        recording = case.open()
        found.duration_s = recording.duration_s
        _check_labels(case, found)
        if pictures:
            views = sample_views(case, recording)
        found.problems += [f"{recording.path}: {problem}" for problem in recording.problems]
    except (InputError, OSError) as error:
        found.error = str(error)
    return found, views


def dataset_problems(dataset: Dataset, cases: list[CaseCheck]) -> list[str]:
    """Say what is wrong with the cases together."""
    problems = []
    training = [case for case in cases if case.split == "train" and not case.error]
    if not training:
        return ["no readable case has the split `train`"]
    for level in dataset.ontology.levels:
        taught = {name for case in training for name in case.class_s.get(level, ())}
        missing = [name for name in dataset.ontology.names(level) if name not in taught]
        if not taught:
            problems.append(f"no training case labels any {level}")
        elif missing:
            problems.append(f"no training case shows the {level} {_some(missing)}")
    first_with: dict[object, str] = {}
    for case in dataset.cases:
        if any(found.id == case.id and not found.error for found in cases):
            tracks = tuple(tuple(segment[:3] for segment in track) for track in case.labels.values())
            other = first_with.setdefault(tracks, case.id)
            if other != case.id:
                problems.append(f"cases {other} and {case.id} have the very same labels")
    return problems


def _check_labels(case: Case, found: CaseCheck) -> None:
    annotations = case.annotations
    found.files = {str(path): reading for path, reading in annotations.readings.items()}
    found.draft = bool(annotations.drafts)
    found.problems += annotations.drafts + annotations.problems[:_MOST_SHOWN]
    if len(annotations.problems) > _MOST_SHOWN:
        found.problems.append(f"and {len(annotations.problems) - _MOST_SHOWN} more such problems")
    for name in (*case.ontology.levels, "effective", "blocking"):
        if case.labels.get(name):
            found.class_s[name] = _time_in_classes(case.labels[name], found.duration_s)
    for kind, presence in case.presence.items():
        times: dict[str, float] = {}
        for present, time_s in _time_in_classes(presence.track, found.duration_s).items():
            for name in present:
                times[name] = times.get(name, 0.0) + time_s
        found.class_s[kind] = {name: times[name] for name in presence.names if name in times}
    for level in case.ontology.levels:
        if level in found.class_s and found.duration_s:
            # The levels below the phase leave pauses empty, and those are labelled all the same.
            pauses_s = 0.0 if level == "phase" else _unlabelled_pauses_s(case, level, found.duration_s)
            found.labelled[level] = (sum(found.class_s[level].values()) + pauses_s) / found.duration_s
    for level, share in found.labelled.items():
        if share < _LOW_SHARE:
            found.problems.append(f"only {share:.0%} of it has a {level}; check the labels' unit and fps")
    found.problems += _forbidden_changes(case)[:_MOST_SHOWN]


def _time_in_classes(track: Track[LabelT], duration_s: float) -> dict[LabelT, float]:
    times: dict[LabelT, float] = {}
    for segment in track:
        length_s = min(segment.end_s, duration_s) - segment.start_s
        if length_s > 0:
            times[segment.label] = times.get(segment.label, 0.0) + length_s
    return times


def _unlabelled_pauses_s(case: Case, level: str, duration_s: float) -> float:
    effective = case.labels.get("effective", Track())
    edges = [
        edge for track in (effective, case.labels[level]) for s in track for edge in (s.start_s, s.end_s)
    ]
    times = np.unique(np.minimum(edges, duration_s))
    middles = (times[:-1] + times[1:]) / 2
    is_pause = (effective.at(middles) == "no") & (case.labels[level].at(middles) == "")
    return float(np.diff(times)[is_pause].sum())


def _forbidden_changes(case: Case) -> list[str]:
    names = case.ontology.names("phase")
    forbidden = {(names[source], names[target]) for source, target in case.ontology.forbidden}
    return [
        f"{after.where}: the ontology does not let {after.label} follow {before.label}"
        for before, after in pairwise(case.labels.get("phase", ()))
        if (before.label, after.label) in forbidden
        and before.label != after.label
        and after.start_s - before.end_s <= _ADJOINING_S
    ]


def _check_views(views: SampledViews, palette: Palette, found: CaseCheck) -> None:
    reasons = views.left_out(palette)
    found.usable = 1 - reasons.total() / views.total
    if found.usable < _LOW_SHARE:
        reason, _ = reasons.most_common(1)[0]
        found.problems.append(f"only {found.usable:.0%} of its pictures are usable; mostly {reason}")


def _some(names: list[str]) -> str:
    more = f" or {len(names) - _MOST_SHOWN} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(map(repr, names[:_MOST_SHOWN])) + more
