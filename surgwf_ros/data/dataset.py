"""A data set: an ontology, and cases that each have a recording, labels and a split."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from surgwf_ros.data.labels.documents import read_json
from surgwf_ros.data.labels.resolve import Labels, read_labels, resolve
from surgwf_ros.data.labels.sheets import readings
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.view import Stereo
from surgwf_ros.ontology import PLURALS, Ontology, fold, merge
from surgwf_ros.resources import shipped_or_path
from surgwf_ros.settings import Settings, read_yaml, validate

_SPLIT_WORDS = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}
_Word = BeforeValidator(lambda value: _SPLIT_WORDS.get(fold(str(value)), fold(str(value))))
_Slashed = BeforeValidator(
    lambda value: value.strip().replace("\\", "/") if isinstance(value, str) else value
)
_File = Annotated[Path, _Slashed]


class CaseEntry(Settings):
    id: str = Field(min_length=1)
    recording: _File
    labels: Annotated[tuple[_File, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
    split: Annotated[Literal["train", "val", "test"], _Word] = "train"
    fps: float | None = Field(None, gt=0)
    topic: str | None = None
    stereo: Annotated[Stereo, _Word] = "none"
    group: str = ""
    first_label: int = Field(0, ge=0, le=1)  # The integer label that means the ontology's first class.


class DatasetFile(Settings):
    ontology: Any
    cases: list[CaseEntry] = Field(min_length=1)
    simulated: bool = False


class Case:
    def __init__(self, entry: CaseEntry, folder: Path, ontology: Ontology) -> None:
        self.entry, self.id, self.split, self.ontology = entry, entry.id, entry.split, ontology
        self.path = folder / entry.recording.expanduser()
        self.label_paths = [folder / path.expanduser() for path in entry.labels]

    def open(self) -> Recording:
        return open_recording(self.path, topic=self.entry.topic, fps=self.entry.fps)

    @cached_property
    def labels(self) -> Labels:
        files = [read_labels(path, self.entry.fps, self.path.name) for path in self.label_paths]
        labels = resolve(
            files, self.ontology, duration_s=self.open().duration_s, first_label=self.entry.first_label
        )
        if not any(labels.get(level) for level in self.ontology.levels):
            raise InputError(
                f"{self.label_paths[0]} labels no {' or '.join(self.ontology.levels)} within the recording"
            )
        return labels

    @cached_property
    def fingerprint(self) -> str:
        """Identify the recording by a sample of its content, whatever it is called."""
        return _sample_digest(sorted(self.path.iterdir()) if self.path.is_dir() else [self.path])

    @property
    def timing(self) -> object:
        """What, beside the recording, decides its frames' times."""
        return self.entry.fps

    @property
    def labels_fingerprint(self) -> str:
        return _sample_digest(self.label_paths)


@dataclass(frozen=True)
class Dataset:
    path: Path
    ontology: Ontology
    cases: list[Case]
    simulated: bool = False

    def split(self, *names: str) -> list[Case]:
        return [case for case in self.cases if case.split in names]


def _sample_digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths[:: max(1, len(paths) // 16)]:
        if path.is_file():
            with path.open("rb") as file:
                for share in (0, 0.5):
                    digest.update(b"%d" % file.seek(int(share * path.stat().st_size)) + file.read(1 << 18))
    return digest.hexdigest()[:16]


def load_dataset(path: Path) -> Dataset:
    """Read a dataset.yaml, a folder that holds one, or PmLR50's folder."""
    if (path / "phase_annotations").is_dir() and not (path / "dataset.yaml").exists():
        from surgwf_ros.data.pmlr50 import load_pmlr50

        return load_pmlr50(path)
    path = path / "dataset.yaml" if path.is_dir() else path
    file = validate(DatasetFile, _tidy(read_yaml(path, as_text=True)), path)
    parts = file.ontology if isinstance(file.ontology, list) else [file.ontology]
    ontology = merge((_ontology_part(part, path) for part in parts), f"{path}: ontology")
    cases = [Case(entry, path.parent, ontology) for entry in file.cases]
    for case in cases:
        for needed in (case.path, *case.label_paths):
            if not needed.exists():
                raise InputError(f"{path}: case {case.id}: {needed} does not exist")
    _refuse_shared(path, cases, "the id", lambda case: case.id, within_split=True)
    _refuse_shared(path, cases, "the recording", lambda case: case.fingerprint)
    _refuse_shared(path, cases, "the group", lambda case: fold(case.entry.group))
    return Dataset(path, ontology, cases, file.simulated)


def _tidy(node: Any, *, names: bool = False) -> Any:
    """Lower the keys' case, and drop the keys that were left empty. Phase names keep their case."""
    if isinstance(node, list):
        return [_tidy(item) for item in node]
    if not isinstance(node, dict):
        return node
    kept = {
        key if names else key.strip().lower(): value
        for key, value in node.items()
        if value not in ("", "~", "null")
    }
    return {key: _tidy(value, names=key == "transitions") for key, value in kept.items()}


def _refuse_shared(
    path: Path, cases: list[Case], what: str, key: Callable[[Case], str], *, within_split: bool = False
) -> None:
    seen: dict[str, Case] = {}
    for case in cases:
        other = seen.setdefault(key(case), case)
        if key(case) and other is not case and (within_split or other.split != case.split):
            raise InputError(
                f"{path}: cases {other.id} ({other.split}) and {case.id} ({case.split}) share {what}; "
                "a case or surgeon belongs to one split, once"
            )


def _ontology_part(part: Any, dataset: Path) -> dict[str, Any]:
    if isinstance(part, str):
        return read_yaml(shipped_or_path("ontologies", part, dataset.parent), as_text=True)
    if not isinstance(part, dict):
        raise InputError(f"{dataset}: ontology must be a name, a path, a mapping or a list of these")
    return {
        key: _names_from(dataset.parent / value, key)
        if key in PLURALS.values() and isinstance(value, str)
        else value
        for key, value in part.items()
    }


def _names_from(path: Path, plural: str) -> list[str]:
    """Read a level's names from a table with a `name` column, or from a CholecT50 label file."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; `{plural}` takes a list of names, or a file of them")
    if path.suffix.lower() == ".json":
        try:
            names = read_json(path)["categories"]["phase" if plural == "phases" else "triplet"]
            return [names[key] for key in sorted(names, key=int)]
        except (KeyError, TypeError):
            raise InputError(f"{path} has no CholecT50 `categories`") from None
    for rows in readings(path):
        for _, row in rows:
            if "name" in (header := [cell.lower() for cell in row]):
                table = [dict(zip(header, row, strict=False)) for _, row in rows if any(row)]
                if all(entry.get("id", "").isdigit() for entry in table):
                    table.sort(key=lambda entry: int(entry["id"]))
                return [entry.get("name", "") for entry in table]
    raise InputError(f"{path} has no `name` column")
