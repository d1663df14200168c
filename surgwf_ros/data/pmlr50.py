"""The PmLR50 data set, in the folders that its authors ship."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from surgwf_ros.data.dataset import Case, CaseEntry, Dataset, Split
from surgwf_ros.data.labels.formats import read_file
from surgwf_ros.data.labels.resolve import Annotations, resolve, resolve_annotations
from surgwf_ros.data.labels.tools.pmlr50 import read_column
from surgwf_ros.data.labels.tracks import UNLABELLED, Hints, RawLabels
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.folder import Folder, numbered_pictures
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import load_ontology

# The published splits, by case number.
_VALIDATION_CASES = (34, 35, 36, 37, 48)
_TEST_CASES = range(38, 48)
# The authors sampled the two short phases more densely than the rest.
_DENSE_PHASES = ("Knotting", "Releasing")
_DENSE_PERIOD_S = 1 / 3
_SPARSE_PERIOD_S = 3.0


class PmLR50Case(Case):
    """A case whose frames are unevenly spaced, so that their times must be rebuilt from its phases."""

    @cached_property
    def _to_seconds(self) -> Callable[[float], float]:
        numbers = np.array(list(numbered_pictures(self.path)))
        phase_file = _read_in_frames(self.label_paths[0])
        phases = resolve([phase_file], self.ontology)["phase"].at(numbers)
        periods = np.where(np.isin(phases, _DENSE_PHASES), _DENSE_PERIOD_S, _SPARSE_PERIOD_S)
        edge_times = np.cumsum([0, *periods])
        edge_numbers = np.append(numbers, numbers[-1] + 1)
        return lambda number: float(np.interp(number, edge_numbers, edge_times))

    @property
    def timing(self) -> object:
        return self.labels_fingerprint

    def open(self) -> Recording:
        return Folder(self.path, self._to_seconds)

    @cached_property
    def annotations(self) -> Annotations:
        files = [_read_in_frames(path).retimed(self._to_seconds) for path in self.label_paths]
        for raw in files:
            if (
                "blocking_ineffective" in raw.columns
            ):  # It means something only in Knotting, so hide the rest.
                phases = resolve(files[:1], self.ontology)["phase"]
                raw.columns["blocking_ineffective"] += [
                    phase._replace(label=UNLABELLED) for phase in phases if phase.label != "Knotting"
                ]
        return resolve_annotations(files, self.ontology)


def _read_in_frames(path: Path) -> RawLabels:
    raw = read_column(path) if path.suffix == ".txt" else read_file(path, Hints(fps=1))
    raw.frame_s = 0.0  # A frame has no one length here.
    return raw


def is_pmlr50(folder: Path) -> bool:
    return (folder / "phase_annotations").is_dir()


def load_pmlr50(folder: Path) -> Dataset:
    ontology = load_ontology("pringle")
    phase_files = sorted((folder / "phase_annotations").glob("[0-9]*.txt"))
    if not phase_files:
        raise InputError(f"{folder / 'phase_annotations'} holds no label files")
    cases: list[Case] = [PmLR50Case(_entry(folder, file.stem), folder, ontology) for file in phase_files]
    return Dataset(folder, ontology, cases)


def _entry(folder: Path, name: str) -> CaseEntry:
    frames = Path("frames", name)
    if not (folder / frames).is_dir():
        raise InputError(f"{folder / frames} is missing")
    labels = [Path("phase_annotations", f"{name}.txt")]
    for optional in (Path("blocking_annotations", f"{name}.txt"), Path("bbox_annotations", f"{name}.json")):
        if (folder / optional).exists():
            labels.append(optional)
    return CaseEntry(id=name, recording=(frames,), labels=tuple(labels), split=_published_split(int(name)))


def _published_split(number: int) -> Split:
    if number in _VALIDATION_CASES:
        return "val"
    return "test" if number in _TEST_CASES else "train"
