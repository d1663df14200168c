"""Pair true label files with predicted ones, by their cases' names."""

from collections.abc import Mapping
from pathlib import Path

from surgwf_ros.data.recordings.open import is_bag
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.predictions import read_bag_cases
from surgwf_ros.outputs.files import PROGRESS
from surgwf_ros.outputs.timeline import Timeline

Prediction = Path | Timeline  # The cases of a bag are read together.
_LABEL_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json")


def pair_files(truth: Path, predicted: Path) -> dict[str, tuple[Path, Prediction]]:
    """Return the true and the predicted file of each case. A bag of several cases counts as a folder of them."""
    if true_case := _one_case(truth):
        predicted_case = _one_case(predicted)
        if predicted_case is None and not is_bag(predicted):  # A bag may have lost its metadata.yaml.
            raise InputError(f"{truth} is one case, but {predicted} is a folder of them")
        return {truth.stem: (true_case, predicted_case or predicted)}
    truths = _cases_in(truth)
    predictions: Mapping[str, Prediction]
    if predicted.exists() and is_bag(predicted) and _one_case(predicted):
        predictions = read_bag_cases(predicted)
    elif predicted.is_dir():
        predictions = _cases_in(predicted)
    else:
        raise InputError(f"{truth} is a folder of cases, but {predicted} is not")
    if unpaired := sorted(truths.keys() ^ predictions.keys()):
        raise InputError(f"{unpaired[0]} is in only one of {truth} and {predicted}")
    return {name: (path, predictions[name]) for name, path in truths.items()}


def _one_case(path: Path) -> Path | None:
    """Return the file or bag, if `path` is one case and not a folder of them."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if (path / "timeline.csv").is_file():
        return path / "timeline.csv"
    return path if path.is_file() or (path / "metadata.yaml").exists() else None


def _cases_in(folder: Path) -> dict[str, Path]:
    cases: dict[str, Path] = {}
    is_archive = any(folder.glob(f"*/{PROGRESS}"))  # The files beside its folders are tables across cases.
    for path in sorted(folder.glob("[!.~]*")):  # Not hidden files, nor a spreadsheet's lock files.
        case = None if is_archive and path.is_file() else _one_case(path)
        if case and (case.suffix.lower() in _LABEL_SUFFIXES or is_bag(case)):
            name = path.stem if path.is_file() else path.name
            if name in cases:
                raise InputError(f"{folder} has two files for the case {name}")
            cases[name] = case
    if not cases:
        raise InputError(f"{folder} holds no label files")
    return cases
