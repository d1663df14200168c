"""Encode each case once, into files that are read back in pieces."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from surgwf_ros.data.dataset import Case
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.usability import Condition
from surgwf_ros.inference.features import FeatureExtractor, FrameFeatures
from surgwf_ros.runtimes.encoding import FrameEncoder

_LAYOUT_VERSION = 1  # Raise it when the files, the view or the usability rules change.
OnSight = Callable[[FrameFeatures, float], None]


class Rows:
    """An array on disk. It is mapped for each read alone, so memory does not grow with its length."""

    def __init__(self, path: Path, dtype: str, shape: tuple[int, ...]) -> None:
        self.path, self._dtype, self.shape = path, dtype, shape

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(np.memmap(self.path, self._dtype, "r", shape=self.shape)[index])


class CaseFeatures:
    """One case's usable frames. `geometry` is the view's box, the source's size, and whether it is grey."""

    def __init__(self, case: Case, folder: Path) -> None:
        layout = json.loads((folder / "layout.json").read_text())
        self.case = case
        self.rows = {
            name: Rows(folder / name, dtype, tuple(shape)) for name, (dtype, shape) in layout.items()
        }
        self.times = self.rows["times"][:]

    def __len__(self) -> int:
        return len(self.times)

    def sample(self, count: int) -> np.ndarray:
        """Return the positions of up to `count` frames, evenly spread."""
        return np.unique(np.linspace(0, len(self) - 1, max(1, count)).astype(int))


class FeatureCache:
    """Keep `features` and `colours`, and any of `cells` and `picture` that `extras` names."""

    def __init__(self, root: Path, key: str, *, sample_hz: float, extras: tuple[str, ...] = ()) -> None:
        self._root, self._sample_hz, self._extras = root, sample_hz, extras
        self._key = repr((_LAYOUT_VERSION, key, sample_hz, extras))

    def folder(self, case: Case) -> Path:
        files = sorted(case.path.iterdir()) if case.path.is_dir() else [case.path]
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        identity = (self._key, case.fingerprint, stamps, case.timing, case.entry.topic, case.entry.stereo)
        return self._root / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]

    def load(self, case: Case) -> CaseFeatures:
        return CaseFeatures(case, self.folder(case))

    def fill(self, case: Case, encoder: FrameEncoder) -> None:
        self.store(case, FeatureExtractor({self._key: encoder}, case.entry.stereo))

    def store(self, case: Case, eye: FeatureExtractor, on_sight: OnSight | None = None) -> None:
        """Keep what an eye with one encoder sees in a case, and tell `on_sight` of each frame that is kept."""
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self._root) as scratch:
            staged = Path(scratch, "case")
            staged.mkdir()
            self._write(case, eye, on_sight, staged)
            with suppress(OSError):  # Another run got there first.
                staged.rename(self.folder(case))

    def _write(self, case: Case, eye: FeatureExtractor, on_sight: OnSight | None, folder: Path) -> None:
        files: dict[str, IO[bytes]] = {}
        counts: dict[str, int] = defaultdict(int)
        row: dict[str, np.ndarray] = {}
        with ExitStack() as stack:
            recording = case.open()
            reached = stack.enter_context(recording.progress(f"encoding {case.id}"))
            for time_s, sight in eye.extract_all(recording.pictures(self._sample_hz)):
                reached(time_s)
                if isinstance(sight, FrameError) or not sight.condition.usable:
                    continue
                if on_sight:
                    on_sight(sight, time_s)
                view, condition, (frame,) = sight.view, sight.condition, sight.frames.values()
                optional = {"cells": frame.cells, "picture": frame.picture}
                row = {
                    "times": np.array(time_s, np.float64),
                    "geometry": np.array(
                        [*view.box, *view.source_size, condition is Condition.GREY], np.float32
                    ),
                    "features": frame.features,
                    "colours": frame.colours,
                    **{name: optional[name] for name in self._extras},
                }
                for name, values in row.items():
                    files[name] = files.get(name) or stack.enter_context((folder / name).open("wb"))
                    files[name].write(values.tobytes())
                    counts[name] += 1
        if not row:
            raise InputError(
                f"case {case.id}: no frame of {case.path} is usable: all are black, frozen or show no tissue"
            )
        layout = {name: (values.dtype.str, (counts[name], *values.shape)) for name, values in row.items()}
        (folder / "layout.json").write_text(json.dumps(layout))
