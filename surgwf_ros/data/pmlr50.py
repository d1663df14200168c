"""The PmLR50 data set, in the folders that its authors ship."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np

from surgwf_ros.data.dataset import Case, CaseEntry, Dataset
from surgwf_ros.data.labels.resolve import Labels, read_labels, resolve
from surgwf_ros.data.labels.tracks import RawLabels
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.folder import Folder, numbered_pictures
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import load_ontology

_SPLITS = {**dict.fromkeys((34, 35, 36, 37, 48), "val"), **dict.fromkeys(range(38, 48), "test")}


class PmLR50Case(Case):
    """Frames are 1/3 s apart in Knotting and Releasing, and 3 s apart elsewhere."""

    def _read(self, path: Path) -> RawLabels:
        raw = read_labels(path, fps=1)
        if path.suffix == ".txt":  # Whatever its header says, the folder names the column.
            raw.columns = {path.parent.name.removesuffix("_annotations"): next(iter(raw.columns.values()))}
        return raw

    @cached_property
    def _to_seconds(self) -> Callable[[float], float]:
        numbers = np.array(list(numbered_pictures(self.path)))
        phases = resolve([self._read(self.label_paths[0])], self.ontology)["phase"].at(numbers)
        times = np.cumsum([0, *np.where(np.isin(phases, ("Knotting", "Releasing")), 1 / 3, 3.0)])
        numbers = np.append(numbers, numbers[-1] + 1)
        return lambda number: float(np.interp(number, numbers, times))

    @property
    def timing(self) -> object:
        return self.labels_fingerprint

    def open(self) -> Recording:
        return Folder(self.path, self._to_seconds)

    @cached_property
    def labels(self) -> Labels:
        files = [self._read(path).warped(self._to_seconds) for path in self.label_paths]
        for raw in files:  # Only in Knotting do the blocking files' values mean anything.
            if "blocking" in raw.columns:
                others = [s for s in resolve(files[:1], self.ontology)["phase"] if s.label != "Knotting"]
                raw.columns["blocking"] += [s._replace(label="?") for s in others]
        return resolve(files, self.ontology)


def load_pmlr50(folder: Path) -> Dataset:
    ontology, cases = load_ontology("pringle"), list[Case]()
    for phases in sorted((folder / "phase_annotations").glob("[0-9]*.txt")):
        name = phases.stem
        if not (folder / "frames" / name).is_dir():
            raise InputError(f"{folder / 'frames' / name} is missing")
        optional = [Path("blocking_annotations", f"{name}.txt"), Path("bbox_annotations", f"{name}.json")]
        entry = CaseEntry(
            id=name,
            recording=Path("frames", name),
            labels=(phases.relative_to(folder), *(path for path in optional if (folder / path).exists())),
            split=_SPLITS.get(int(name), "train"),  # type: ignore[arg-type]
        )
        cases.append(PmLR50Case(entry, folder, ontology))
    if not cases:
        raise InputError(f"{folder / 'phase_annotations'} holds no label files")
    return Dataset(folder, ontology, cases)
