"""All cases' frames as the heads see them, and balanced draws of their windows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.inference.region import locate
from surgwf_ros.inference.window import CaseContext, window_indices
from surgwf_ros.networks.specs import HeadsSpec
from surgwf_ros.ontology import Ontology
from surgwf_ros.training.features import CaseFeatures, Rows
from surgwf_ros.training.targets import frame_targets

_CHUNK = 256  # Frames read from disk at a time.
_RESTART_EVERY = 150  # Frames, on average.
_RESTARTED_SHARE = 0.35  # The share of drawn windows that come from the second copy.
_CUT_SHORT_SHARE = 0.15  # The share of drawn windows that start late, as they do after a gap in the video.


def chunks(indices: np.ndarray) -> Iterator[np.ndarray]:
    return (indices[start : start + _CHUNK] for start in range(0, len(indices), _CHUNK))


class Corpus:
    """Frames are numbered through all cases. Their rows go to the file `path`, twice.

    The second copy is as a monitor that was restarted now and then would see them. Without it, a
    network takes a short history for a sign that the operation has just begun.
    """

    def __init__(
        self,
        cases: Sequence[CaseFeatures],
        spec: HeadsSpec,
        ontology: Ontology,
        statistics: Arrays,
        path: Path,
    ) -> None:
        self.cases = cases
        self.ontology = ontology
        self.width = cases[0].rows["features"].shape[1]
        self.starts = np.cumsum([0, *map(len, cases)])  # Each case's first frame, and then the total.
        self.case_of = np.repeat(np.arange(len(cases)), np.diff(self.starts))
        self.times = np.concatenate([case.times for case in cases])
        windows = [
            start + window_indices(case.times, case.times, spec)
            for start, case in zip(self.starts[:-1], cases, strict=True)
        ]
        self.windows = np.concatenate(windows, dtype=np.int32)  # The one that ends at each frame.
        per_case = [frame_targets(case, ontology) for case in cases]
        self.targets = {name: np.concatenate([targets[name] for targets in per_case]) for name in per_case[0]}

        count = len(self.times)
        case_starts = np.zeros(count, bool)
        case_starts[self.starts[:-1]] = True
        restarts = case_starts | (np.random.default_rng(0).random(count) < 1 / _RESTART_EVERY)
        self.last_restart = np.maximum.accumulate(np.where(restarts, np.arange(count), 0))
        with path.open("wb") as file:
            for resets in (case_starts, restarts):
                for row in self._describe(spec, statistics, resets):
                    file.write(row.data)
        self.rows = Rows(path, "f4", (2 * count, self.width + spec.extras))

    def _describe(self, spec: HeadsSpec, statistics: Arrays, resets: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each frame's row, starting the running means afresh wherever `resets` is true."""
        for frame, (features, colour) in enumerate(self._frames(statistics.get("region"))):
            if resets[frame]:
                context = CaseContext(spec, statistics)
            yield context.describe(float(self.times[frame]), features, colour)

    def _frames(self, region: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each frame's features and its region's colour."""
        for case in self.cases:
            for part in chunks(np.arange(len(case))):
                features = case.rows["features"][part]
                colours = case.rows["colours"][part]
                # With no region, cells are not cached and `locate` does not read them.
                cells = colours if region is None else case.rows["cells"][part]
                for i in range(len(part)):
                    _, colour = locate(cells[i], colours[i], region)
                    yield features[i], colour

    def truth(self, target: str, windows: np.ndarray) -> np.ndarray:
        """Return the class of each window's newest frame, in either copy."""
        return self.targets[target][windows[:, -1] % len(self.times)]

    def frames_of(self, cases: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.case_of, cases))

    def pictures(self, window: np.ndarray) -> np.ndarray:
        window = window % len(self.times)
        case = self.case_of[window[0]]
        return self.cases[case].rows["picture"][window - self.starts[case]]


class _ClassFrames(NamedTuple):
    """The frames of one class, with their weights for drawing."""

    frames: np.ndarray
    cumulative_weights: np.ndarray

    def draw(self, random: np.random.Generator) -> int:
        point = random.random() * self.cumulative_weights[-1]
        return self.frames[np.searchsorted(self.cumulative_weights, point)]


class Sampler:
    """Draw every class equally often, so that a rare one is learned and logits are likelihoods.

    Within a class, frames of its rarer activities are drawn more often too.
    """

    def __init__(self, corpus: Corpus, cases: Sequence[int]) -> None:
        self._corpus = corpus
        frames = corpus.frames_of(cases)
        self.frames = len(frames)
        paths = corpus.targets.get("path", np.zeros(len(corpus.times), int)) + 1  # 0 is unlabelled.
        self._classes: dict[str, list[_ClassFrames]] = {name: [] for name in corpus.targets}
        for name, targets in corpus.targets.items():
            labels = targets[frames]
            for label in np.unique(labels[labels >= 0]):
                members = frames[labels == label]
                frames_on_same_path = np.bincount(paths[members])[paths[members]]
                self._classes[name].append(_ClassFrames(members, np.cumsum(frames_on_same_path**-0.5)))

    def classes(self, target: str) -> int:
        return len(self._classes.get(target, ()))

    def draw(self, target: str, count: int, random: np.random.Generator) -> np.ndarray:
        """Return windows of rows (count, frames) whose newest frame has `target` labelled."""
        corpus = self._corpus
        classes = self._classes[target]
        newest = [classes[index].draw(random) for index in random.integers(len(classes), size=count)]
        windows = corpus.windows[newest]
        restarted = random.random(count) < _RESTARTED_SHARE
        cut_at = random.integers(windows.shape[1], size=count)
        cut_short = random.random(count) < _CUT_SHORT_SHARE
        # A window repeats its oldest frame in place of those before a cut or a restart.
        oldest = windows[np.arange(count), np.where(cut_short, cut_at, 0)]
        oldest = np.maximum(oldest, np.where(restarted, corpus.last_restart[newest], 0))
        first_row_of_copy = np.where(restarted, len(corpus.times), 0)
        return np.maximum(windows, oldest[:, None]) + first_row_of_copy[:, None]
