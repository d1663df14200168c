"""Encode each case once, into files that are read back in pieces."""

import hashlib
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from surgwf_ros.data.dataset import Case
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import UNDECODABLE, FrameError
from surgwf_ros.frames.palette import EVERY_COLOUR, Palette, colour_shares
from surgwf_ros.frames.usability import Condition
from surgwf_ros.inference.features import FeatureExtractor, FrameFeatures
from surgwf_ros.runtimes.encoding import FrameEncoder

_LAYOUT_VERSION = 2  # Raise it when the files, the view or the usability rules change.
FrameCallback = Callable[[FrameFeatures, float], None]

# The columns of the file `geometry`.
_VIEW_BOX = slice(0, 4)
_SOURCE_SIZE = slice(4, 6)
_IS_GREY = 6
_IS_NOT_RED = 7


class Rows:
    """An array on disk. It is mapped for each read alone, so memory does not grow with its length."""

    def __init__(self, file: Path | BinaryIO, dtype: str, shape: tuple[int, ...]) -> None:
        self._file = file
        self.shape = shape
        self._dtype = dtype
        self._stored_shape = shape
        self._kept: np.ndarray | None = None

    def keep(self, rows: np.ndarray) -> None:
        """Hide all the other rows of the file."""
        self._kept = rows
        self.shape = (len(rows), *self.shape[1:])

    def __getitem__(self, index: Any) -> np.ndarray:
        if self._kept is not None:
            index = self._kept[index]
        rows = np.memmap(self._file, self._dtype, "r", shape=self._stored_shape)[index]
        return np.require(rows, requirements=["ENSUREARRAY", "WRITEABLE"])  # Copies what is still mapped.


class CaseFeatures:
    """One case's usable frames."""

    def __init__(self, case: Case, folder: Path, unnamed: Mapping[str, BinaryIO]) -> None:
        layout = json.loads((folder / "layout.json").read_text())
        self.case = case
        self.rows = {
            name: Rows(unnamed.get(name, folder / name), dtype, tuple(shape))
            for name, (dtype, shape) in layout.items()
        }
        self.times = self.rows["times"][:]
        left_out = json.loads((folder / "left_out.json").read_text())
        self.left_out = {reason: np.array(times) for reason, times in left_out.items()}  # Their times.

    def __len__(self) -> int:
        return len(self.times)

    def is_grey(self) -> np.ndarray:
        """Flag the frames that lack the colours of tissue, by which blocking is judged."""
        return (self.rows["geometry"][:][:, _IS_GREY] > 0) | self.is_not_red()

    def is_not_red(self) -> np.ndarray:
        return self.rows["geometry"][:][:, _IS_NOT_RED] > 0

    def drop_outside(self, palette: Palette) -> None:
        """Leave out the frames that have neither the colours of tissue nor the palette's. Call it once."""
        outside = self.is_not_red() & ~palette.covers(self.rows["colour_shares"][:])
        self.left_out[Condition.OUT_OF_BODY.value] = self.times[outside]
        self.times = self.times[~outside]
        for rows in self.rows.values():
            rows.keep(np.flatnonzero(~outside))

    def box_in_view(self, frame: int, corners: np.ndarray) -> np.ndarray:
        """Turn corners (2, 2) in a source frame, as fractions or pixels, into fractions of its view."""
        geometry = self.rows["geometry"][frame]
        if corners.max() > 1:
            corners = corners / geometry[_SOURCE_SIZE]
        top_left, bottom_right = geometry[_VIEW_BOX].reshape(2, 2)
        return (corners - top_left) / (bottom_right - top_left)

    def sample(self, count: int) -> np.ndarray:
        """Return the positions of up to `count` frames, evenly spread."""
        return np.unique(np.linspace(0, len(self) - 1, max(1, count)).astype(int))


class FeatureCache:
    """Keep `features` and `colours`, and any of `cells`, `thumbnail` and `picture` that `extras` names.

    Those in `unnamed` go to files with no name, which only this object reads and which end with the process.
    """

    def __init__(
        self,
        root: Path,
        key: str,
        *,
        sample_hz: float,
        extras: tuple[str, ...] = (),
        unnamed: tuple[str, ...] = (),
    ) -> None:
        self._root = root
        self._unnamed = unnamed
        self._unnamed_files: dict[Path, dict[str, BinaryIO]] = {}  # By the case's folder.
        self._sample_hz = sample_hz
        self._extras = extras
        self._key = repr((_LAYOUT_VERSION, key, sample_hz, extras))

    def folder(self, case: Case) -> Path:
        files = sorted(case.path.iterdir()) if case.path.is_dir() else [case.path]
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        identity = (self._key, case.fingerprint, stamps, case.timing, case.entry.topic, case.entry.stereo)
        return self._root / hashlib.sha256(repr(identity).encode()).hexdigest()[:32]

    def missing(self, cases: Sequence[Case]) -> list[Case]:
        return [case for case in cases if not self.folder(case).exists()]

    def load(self, case: Case) -> CaseFeatures:
        folder = self.folder(case)
        os.utime(folder)  # The cases that were used longest ago are the first to go.
        return CaseFeatures(case, folder, self._unnamed_files.get(folder, {}))

    def fill(self, case: Case, encoder: FrameEncoder) -> None:
        self.store(case, FeatureExtractor({self._key: encoder}, case.entry.stereo, [EVERY_COLOUR]))

    def store(self, case: Case, extractor: FeatureExtractor, on_frame: FrameCallback | None = None) -> None:
        """Encode a case with an extractor that has one encoder. Call `on_frame` for each frame that is kept."""
        self._root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self._root) as scratch:
            staged = Path(scratch, "case")
            staged.mkdir()
            self._write(case, extractor, on_frame, staged)
            with suppress(OSError):  # Another run got there first.
                staged.rename(self.folder(case))

    def _write(
        self, case: Case, extractor: FeatureExtractor, on_frame: FrameCallback | None, folder: Path
    ) -> None:
        unnamed: dict[str, BinaryIO] = {
            name: tempfile.TemporaryFile(dir=self._root)  # noqa: SIM115
            for name in self._unnamed
        }
        self._unnamed_files[self.folder(case)] = unnamed
        files = dict(unnamed)
        left_out = defaultdict(list)
        count = 0
        with ExitStack() as stack:
            recording = case.open()
            report_progress = stack.enter_context(recording.progress(f"encoding {case.id}"))
            for time_s, features in extractor.extract_all(recording.pictures(self._sample_hz)):
                report_progress(time_s)
                if isinstance(features, FrameError):
                    left_out[UNDECODABLE].append(time_s)
                    continue
                if not features.condition.usable:
                    left_out[features.condition.value].append(time_s)
                    continue
                if on_frame:
                    on_frame(features, time_s)
                row = self._row(features, time_s)
                for name, values in row.items():
                    if name not in files:
                        files[name] = stack.enter_context((folder / name).open("wb"))
                    files[name].write(values.tobytes())
                count += 1
        for file in unnamed.values():
            file.flush()
        if count == 0:
            raise InputError(f"case {case.id}: no frame of {case.path} is usable: {'; '.join(left_out)}")
        (folder / "left_out.json").write_text(json.dumps(left_out))
        layout = {name: (values.dtype.str, (count, *values.shape)) for name, values in row.items()}
        (folder / "layout.json").write_text(json.dumps(layout))

    def _row(self, features: FrameFeatures, time_s: float) -> dict[str, np.ndarray]:
        """Return what one frame adds to each file."""
        (encoded,) = features.frames.values()
        flags = [features.condition is Condition.GREY, features.condition is Condition.NOT_RED]
        optional = {"cells": encoded.cells, "thumbnail": features.view.thumbnail, "picture": encoded.picture}
        return {
            "times": np.array(time_s, np.float64),
            "geometry": np.array([*features.view.box, *features.view.source_size, *flags], np.float32),
            "colour_shares": colour_shares(features.view.thumbnail).astype(np.float32),
            "features": encoded.features,
            "colours": encoded.colours,
            **{name: optional[name] for name in self._extras},
        }
