"""Pair true label files with predicted ones, by their cases' names."""

from pathlib import Path

from surgwf_ros.data.recordings.open import is_bag
from surgwf_ros.errors import InputError

_LABEL_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json")


def pair_files(truth: Path, predicted: Path) -> dict[str, tuple[Path, Path]]:
    """Return the true and the predicted file of each case. Both paths are one case, or both are folders of them."""
    if true_case := _one_case(truth):
        predicted_case = _one_case(predicted)
        if predicted_case is None and not is_bag(predicted):  # A bag may have lost its metadata.yaml.
            raise InputError(f"{truth} is one case, but {predicted} is a folder of them")
        return {truth.stem: (true_case, predicted_case or predicted)}
    if predicted.is_file() or not predicted.exists():
        raise InputError(f"{truth} is a folder of cases, but {predicted} is not")
    truths = _cases_in(truth)
    predictions = _cases_in(predicted)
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
    for path in sorted(folder.glob("[!.~]*")):  # Not hidden files, nor a spreadsheet's lock files.
        case = _one_case(path)
        if case and (case.suffix.lower() in _LABEL_SUFFIXES or is_bag(case)):
            name = path.stem if path.is_file() else path.name
            if name in cases:
                raise InputError(f"{folder} has two files for the case {name}")
            cases[name] = case
    if not cases:
        raise InputError(f"{folder} holds no label files")
    return cases
