"""`surgwf score`: compare two label files, or two folders of them."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from surgwf_ros.data.labels.resolve import Labels, read_labels, resolve
from surgwf_ros.data.labels.tracks import NeedsFps, RawLabels
from surgwf_ros.data.recordings.open import is_bag
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.evaluation.predictions import read_prediction
from surgwf_ros.evaluation.scores import Scores
from surgwf_ros.ontology import LEVELS, Ontology, fold, load_ontology
from surgwf_ros.pringle.limits import Limits

T = TypeVar("T")
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json")


def _one_case(path: Path) -> Path | None:
    """Return the file or bag, if `path` is one case and not a folder of them."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if (path / "timeline.csv").is_file():
        return path / "timeline.csv"
    return path if path.is_file() or (path / "metadata.yaml").exists() else None


def _cases(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.~]*")):
        if (case := _one_case(path)) and (case.suffix.lower() in _SUFFIXES or is_bag(case)):
            name = path.stem if path.is_file() else path.name
            if found.setdefault(name, case) != case:
                raise InputError(f"{folder} has two files for the case {name}")
    if not found:
        raise InputError(f"{folder} holds no label files")
    return found


def _pairs(truth: Path, predicted: Path) -> dict[str, tuple[Path, Path]]:
    if true_case := _one_case(truth):
        case = _one_case(predicted) or (predicted if is_bag(predicted) else None)
        if case is None:
            raise InputError(f"{truth} is one case, but {predicted} is a folder of them")
        return {truth.stem: (true_case, case)}
    if predicted.is_file() or not predicted.exists():
        raise InputError(f"{truth} is a folder of cases, but {predicted} is not")
    truths, predictions = _cases(truth), _cases(predicted)
    if lonely := sorted(truths.keys() ^ predictions.keys()):
        raise InputError(f"{lonely[0]} is in only one of {truth} and {predicted}")
    return {name: (path, predictions[name]) for name, path in truths.items()}


def _shipped_ontology(truths: list[Labels]) -> Ontology | None:
    """Return the shipped ontology whose names the truth uses, if there is one."""
    used = {(level, s.label) for labels in truths for level in LEVELS for s in labels.get(level, ())}
    shipped = load_ontology("pringle", "rlls")
    if used and all(not label.isdigit() and shipped.find(level, label) is not None for level, label in used):
        levels = {level for level, _ in used}
        return shipped.only(phases="phase" in levels, hierarchy=levels != {"phase"})
    return None


def _name_levels(labels: Labels, other: Labels) -> None:
    """Let a column with no name stand for the other side's first level."""
    if "label" in labels:
        labels[next((level for level in LEVELS if other.get(level)), "phase")] = labels.pop("label")


def _unify(case: Comparison, ontology: Ontology | None, spellings: dict[str, str]) -> None:
    """Spell each class one way on both sides."""
    truth, predicted = case.truth, case.timeline.tracks
    for level in LEVELS:
        if not truth.get(level) or not predicted.get(level):
            continue
        numbered = [all(s.label.isdigit() for s in side[level]) for side in (truth, predicted)]
        if ontology and level in ontology.levels:
            for side in (truth, predicted):
                side[level] = resolve([RawLabels({level: side[level].segments})], ontology)[level]
        elif numbered == [True, False] and f"{level}_id" in predicted:
            predicted[level] = predicted[f"{level}_id"]
        elif numbered[0] != numbered[1]:
            raise InputError(
                f"{case.id}: one side gives the {level} by number and one by name; pass --ontology"
            )
        else:
            for side in (truth, predicted):
                side[level] = side[level].map(lambda s: spellings.setdefault(fold(s.label), s.label))


def _read(reader: Callable[[Path, float | None], T], path: Path, fps: float | None) -> tuple[T, bool]:
    """Read a file, and say whether its time had to be left in frames."""
    try:
        return reader(path, fps), False
    except NeedsFps:
        return reader(path, 1.0), True


def score(
    truth: Path,
    predicted: Path,
    *,
    fps: float | None,
    background: str | None,
    ontology: Ontology | None,
    limits: Limits,
) -> Scores:
    cases = []
    for name, (true_path, predicted_path) in _pairs(truth, predicted).items():
        raw, in_frames = _read(read_labels, true_path, fps)
        timeline, also_in_frames = _read(read_prediction, predicted_path, fps)
        if in_frames != also_in_frames:
            raise InputError(f"only one of {true_path} and {predicted_path} counts frames; pass --fps")
        end_s = max(
            (s.end_s if s.end_s < math.inf else s.start_s for t in timeline.tracks.values() for s in t),
            default=0.0,
        )
        labels = resolve([raw], None)
        for track in labels.values():  # A last row with no end lasts as long as the prediction.
            track.segments[-1:] = [
                s._replace(end_s=max(end_s, s.start_s)) if s.end_s == math.inf else s
                for s in track.segments[-1:]
            ]
        _name_levels(labels, timeline.tracks)
        _name_levels(timeline.tracks, labels)
        cases.append(Comparison(name, labels, timeline))
    answered = {level for case in cases for level in case.timeline.tracks if level in LEVELS}
    for case in cases:
        for level in set(LEVELS) - answered if answered else ():
            case.truth.pop(level, None)
        if "activity" not in case.truth and not case.truth.keys() & {"step", "task"}:
            case.truth.pop("effective", None)
    ontology = ontology or _shipped_ontology([case.truth for case in cases])
    spellings: dict[str, str] = {}
    for case in cases:
        _unify(case, ontology, spellings)
    if background is not None:
        known = (
            [
                ontology.names(level)[i]
                for level in ontology.levels
                if (i := ontology.find(level, background)) is not None
            ]
            if ontology
            else []
        )
        background = known[0] if known else spellings.get(fold(background), background)
    return compute_metrics(cases, ontology, limits, background) | {
        "delay_unit": "frames" if in_frames else "s"
    }
