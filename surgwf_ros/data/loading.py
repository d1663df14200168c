"""Load a data set from its dataset.yaml, or from PmLR50's folder."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from surgwf_ros.data.dataset import Case, CaseEntry, Dataset, UnrecordedCase
from surgwf_ros.data.labels.files import read_json
from surgwf_ros.data.labels.formats import sheets_of
from surgwf_ros.data.labels.sheets import Row
from surgwf_ros.data.labels.tools import cholect50
from surgwf_ros.data.pmlr50 import is_pmlr50, load_pmlr50
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import PLURALS, Ontology, fold, merge
from surgwf_ros.resources import shipped_or_path
from surgwf_ros.settings import Settings, read_yaml, validate

_YAML_NULLS = ("", "~", "null")  # The file is read as text, so these arrive as typed.
CaseT = TypeVar("CaseT", bound=Case | UnrecordedCase)


class DatasetFile(Settings):
    ontology: Any
    cases: list[CaseEntry] = Field(min_length=1)
    simulated: bool = False


def load_dataset(path: Path, *, allow_drafts: bool = False) -> Dataset:
    """Read a dataset.yaml, a folder that holds one, or PmLR50's folder.

    Without `allow_drafts`, reading a case's labels fails if a model made them and nobody has reviewed them.
    """
    if is_pmlr50(path) and not (path / "dataset.yaml").exists():
        return load_pmlr50(path)
    if path.is_dir():
        path = path / "dataset.yaml"
    file = validate(DatasetFile, _normalise_keys(read_yaml(path, as_text=True)), path)
    ontology = _load_ontology(file.ontology, path)
    cases = [
        Case(entry, path.parent, ontology, allow_drafts=allow_drafts)
        for entry in file.cases
        if entry.recording
    ]
    unrecorded = [
        UnrecordedCase(entry, path.parent, ontology, allow_drafts=allow_drafts)
        for entry in file.cases
        if not entry.recording
    ]
    for case in unrecorded:
        if case.split != "train":
            raise InputError(f"{path}: case {case.id} needs a `recording` to be in the {case.split} split")
    listed: list[Case | UnrecordedCase] = [*cases, *unrecorded]
    _refuse_missing_files(path, listed)
    _refuse_shared(path, listed, "the id", lambda case: [case.id], within_split=True)
    _refuse_shared(path, cases, "the recording", lambda case: case.part_fingerprints)
    _refuse_shared(path, listed, "the group", lambda case: [fold(case.entry.group)])
    return Dataset(path, ontology, cases, file.simulated, unrecorded)


def _normalise_keys(node: Any, *, keys_are_phases: bool = False) -> Any:
    """Lower the keys' case, and drop the keys that were left empty. Phase names keep their case."""
    if isinstance(node, list):
        return [_normalise_keys(item) for item in node]
    if not isinstance(node, dict):
        return node
    normalised = {}
    for typed_key, value in node.items():
        if value not in _YAML_NULLS:
            key = typed_key if keys_are_phases else typed_key.strip().lower()
            normalised[key] = _normalise_keys(value, keys_are_phases=key == "transitions")
    return normalised


def _refuse_missing_files(path: Path, cases: list[Case | UnrecordedCase]) -> None:
    for case in cases:
        for needed in (*case.paths, *case.label_paths):
            if not needed.exists():
                raise InputError(f"{path}: case {case.id}: {needed} does not exist")


def _refuse_shared(
    path: Path,
    cases: list[CaseT],
    what: str,
    key: Callable[[CaseT], Iterable[str]],
    *,
    within_split: bool = False,
) -> None:
    """Refuse two cases that have a `key` in common in different splits, or with `within_split` in any."""
    seen: dict[str, CaseT] = {}
    keyed = [(case, value) for case in cases for value in key(case)]
    for case, value in keyed:
        other = seen.setdefault(value, case)
        if not value or other is case:
            continue
        if within_split or other.split != case.split:
            raise InputError(
                f"{path}: cases {other.id} ({other.split}) and {case.id} ({case.split}) share {what}; "
                "a case or surgeon belongs to one split, once"
            )


def _load_ontology(given: Any, dataset: Path) -> Ontology:
    parts = given if isinstance(given, list) else [given]
    return merge((_ontology_part(part, dataset) for part in parts), f"{dataset}: ontology")


def _ontology_part(part: Any, dataset: Path) -> dict[str, Any]:
    if isinstance(part, str):
        return read_yaml(shipped_or_path("ontologies", part, dataset.parent), as_text=True)
    if not isinstance(part, dict):
        raise InputError(f"{dataset}: ontology must be a name, a path, a mapping or a list of these")
    loaded = dict(part)
    for key, value in part.items():
        if key in PLURALS.values() and isinstance(value, str):
            loaded[key] = _read_class_names(dataset.parent / value, key)
    return loaded


def _read_class_names(path: Path, plural: str) -> list[str]:
    """Read a level's names from a table with a `name` column, or from a CholecT50 label file."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; `{plural}` takes a list of names, or a file of them")
    if path.suffix.lower() == ".json":
        return _cholect50_names(path, "phase" if plural == "phases" else "triplet")
    for sheet in sheets_of(path):
        for row in sheet.top:
            header = [cell.lower() for cell in row.cells]
            if "name" in header:
                return _name_column(header, sheet.rows(row.number + 1, len(header)))
    raise InputError(f"{path} has no `name` column")


def _cholect50_names(path: Path, category: str) -> list[str]:
    try:
        return cholect50.class_names(read_json(path), category)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} has no CholecT50 `categories`") from None


def _name_column(header: list[str], rows: Iterable[Row]) -> list[str]:
    """Return the names, ordered by the `id` column if every row has a number there."""
    entries = [dict(zip(header, row.cells, strict=False)) for row in rows]
    if all(entry.get("id", "").isdigit() for entry in entries):
        entries.sort(key=lambda entry: int(entry["id"]))
    return [entry.get("name", "") for entry in entries]
