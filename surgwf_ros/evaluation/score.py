"""`surgwf score`: compare two label files, or two folders of them."""

import math
from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.drafts import warn_of_drafts
from surgwf_ros.data.labels.formats import read_file
from surgwf_ros.data.labels.numbering import align_frames
from surgwf_ros.data.labels.resolve import Labels, check_unit, resolve
from surgwf_ros.data.labels.tracks import Hints, RawLabels, Track
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import Metrics, compute_metrics
from surgwf_ros.evaluation.pairing import Prediction, pair_files
from surgwf_ros.evaluation.predictions import as_timeline, read_results
from surgwf_ros.ontology import HIERARCHY, LEVELS, Ontology, fold, load_ontology
from surgwf_ros.outputs.timeline import Timeline
from surgwf_ros.pringle.limits import Limits

# What a wrong unit multiplies times by: frames at the usual rates, minutes for seconds, and milliseconds.
_UNIT_RATIOS = (24, 25, 30, 50, 60, 1000)
_RATIO_TOLERANCE = 0.05


def score(
    truth: Path,
    predicted: Path,
    *,
    fps: float | None,
    background: str | None,
    ontology: Ontology | None,
    limits: Limits,
) -> Metrics:
    cases = []
    drafts = []
    hints = Hints(fps, keep_frames=True)
    case_in: dict[str, str] = {}  # A case in each unit of time.
    for name, (true_path, prediction) in pair_files(truth, predicted).items():
        true_file = read_file(true_path, hints)
        if warn_of_drafts([true_file]):
            drafts.append(name)
        case, time_unit = _read_case(name, true_file, prediction, hints)
        cases.append(case)
        case_in[time_unit] = name
        if len(case_in) > 1:
            raise InputError(f"{case_in['frames']} counts frames but {case_in['s']} seconds; pass --fps")
    _drop_unanswered_levels(cases)
    ontology = ontology or _shipped_ontology([case.truth for case in cases])
    spellings: dict[str, str] = {}  # The first spelling seen of each folded name.
    for case in cases:
        _unify_spelling(case, ontology, spellings)
    if background is not None:
        background = _spell_background(background, ontology, spellings)
    return compute_metrics(cases, ontology, limits, background) | {
        "delay_unit": time_unit,
        "model_labelled_truth": drafts,
    }


def _read_case(name: str, truth: RawLabels, prediction: Prediction, hints: Hints) -> tuple[Comparison, str]:
    """Return the case, and the unit of its times. With no fps, frame numbers stay as they are."""
    fps = hints.fps
    if isinstance(prediction, Path):
        prediction = read_results(prediction) or prediction
    if isinstance(prediction, Path):
        truth, predicted = align_frames([truth, read_file(prediction, hints)])
        _refuse_mixed_units(truth, predicted.in_frames, str(prediction))
        _check_unit(predicted, truth.end_s, fps)
        _check_unit(truth, predicted.end_s, fps)
        timeline = as_timeline(predicted)
    else:
        timeline = prediction
        (truth,) = align_frames([truth])
        _refuse_mixed_units(truth, False, "the model's results")
        _check_unit(truth, timeline.end_s, fps)
    labels = resolve([truth], None)
    _close_open_ends(labels, _last_time_s(timeline))
    _name_unnamed_column(labels, timeline.tracks)
    _name_unnamed_column(timeline.tracks, labels)
    return Comparison(name, labels, timeline), "frames" if truth.in_frames else "s"


def _check_unit(raw: RawLabels, other_end_s: float, fps: float | None) -> None:
    """Check an inferred unit against the other side. That may stop early, so only a telling ratio counts."""
    ratios = (*_UNIT_RATIOS, fps) if fps else _UNIT_RATIOS
    end_s = raw.end_s
    if raw.rival_unit or any(math.isclose(end_s, r * other_end_s, rel_tol=_RATIO_TOLERANCE) for r in ratios):
        check_unit(raw, other_end_s)


def _refuse_mixed_units(truth: RawLabels, prediction_in_frames: bool, prediction: str) -> None:
    if truth.in_frames != prediction_in_frames:
        raise InputError(f"only one of {truth.path} and {prediction} counts frames; pass --fps")


def _last_time_s(timeline: Timeline) -> float:
    tracks: list[Track[Any]] = [*timeline.tracks.values(), *timeline.confidences.values()]
    segments = (segment for track in tracks for segment in track)
    return max((s.end_s if s.end_s < math.inf else s.start_s for s in segments), default=0.0)


def _close_open_ends(labels: Labels, end_s: float) -> None:
    """Let a last row with no end last as long as the prediction."""
    for track in labels.values():
        if track and track.segments[-1].end_s == math.inf:
            last = track.segments[-1]
            track.segments[-1] = last._replace(end_s=max(end_s, last.start_s))


def _name_unnamed_column(labels: Labels, other: Labels) -> None:
    """Let a column that names no level stand for the other side's first level."""
    if "label" in labels:
        level = next((level for level in LEVELS if other.get(level)), "phase")
        unnamed = labels.pop("label")
        labels.setdefault(level, unnamed)


def _drop_unanswered_levels(cases: list[Comparison]) -> None:
    """Score only the levels that some prediction answers. If none answers any, all count as unanswered."""
    answered = {level for case in cases for level in case.timeline.tracks if level in LEVELS}
    unanswered = set(LEVELS) - answered if answered else set()
    for case in cases:
        for level in unanswered:
            case.truth.pop(level, None)
        if not any(level in case.truth for level in HIERARCHY):
            case.truth.pop("effective", None)


def _shipped_ontology(truths: list[Labels]) -> Ontology | None:
    """Return the shipped ontology whose names the truth uses, if there is one."""
    used = {
        (level, segment.label) for labels in truths for level in LEVELS for segment in labels.get(level, ())
    }
    shipped = load_ontology("pringle", "rlls")
    if not used or any(label.isdigit() or shipped.find(level, label) is None for level, label in used):
        return None
    levels = {level for level, _ in used}
    return shipped.only(phases="phase" in levels, hierarchy=levels != {"phase"})


def _unify_spelling(case: Comparison, ontology: Ontology | None, spellings: dict[str, str]) -> None:
    """Spell each class one way on both sides."""
    truth = case.truth
    predicted = case.timeline.tracks
    for level in LEVELS:
        if not truth.get(level) or not predicted.get(level):
            continue
        truth_is_numbered = _is_numbered(truth[level])
        prediction_is_numbered = _is_numbered(predicted[level])
        if ontology and level in ontology.levels:
            for side in (truth, predicted):
                side[level] = resolve([RawLabels({level: side[level].segments})], ontology)[level]
        elif truth_is_numbered == prediction_is_numbered:
            for side in (truth, predicted):
                side[level] = side[level].map(lambda s: spellings.setdefault(fold(s.label), s.label))
        elif truth_is_numbered and f"{level}_id" in predicted:
            predicted[level] = predicted[f"{level}_id"]
        else:
            raise InputError(
                f"{case.id}: one side gives the {level} by number and one by name; pass --ontology"
            )


def _is_numbered(track: Track[str]) -> bool:
    return all(segment.label.isdigit() for segment in track)


def _spell_background(background: str, ontology: Ontology | None, spellings: dict[str, str]) -> str:
    """Spell the background's label as the cases now do."""
    if ontology:
        for level in ontology.levels:
            index = ontology.find(level, background)
            if index is not None:
                return ontology.names(level)[index]
    return spellings.get(fold(background), background)
