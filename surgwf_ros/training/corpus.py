"""All cases' frames as the heads see them, and balanced draws of their windows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.inference.region import locate
from surgwf_ros.inference.window import CaseContext, window_indices
from surgwf_ros.networks.specs import HeadsSpec
from surgwf_ros.ontology import Ontology
from surgwf_ros.training.features import CaseFeatures, Rows
from surgwf_ros.training.targets import frame_targets

_CHUNK = 256
_RESTART_EVERY = 150  # Frames, on average.
_RESTARTED = 0.35  # The share of drawn windows that come from the second copy.
_CUT_SHORT = 0.15  # The share of drawn windows that start late, as they do after a gap in the video.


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
        self.cases, self.ontology = cases, ontology
        self.starts = np.cumsum([0, *map(len, cases)])
        self.case_of = np.repeat(np.arange(len(cases)), np.diff(self.starts))
        self.times = np.concatenate([case.times for case in cases])
        self.windows = np.concatenate(
            [
                (start + window_indices(case.times, case.times, spec)).astype(np.int32)
                for start, case in zip(self.starts, cases, strict=False)
            ]
        )
        per_case = [frame_targets(case, ontology) for case in cases]
        self.targets = {name: np.concatenate([targets[name] for targets in per_case]) for name in per_case[0]}
        self.width = cases[0].rows["features"].shape[1]
        count, random = len(self.times), np.random.default_rng(0)
        restarts = random.random(count) < 1 / _RESTART_EVERY
        with path.open("wb") as file:
            for begins in (np.zeros(count, bool), restarts):
                begins[self.starts[:-1]] = True
                for frame, (features, colour) in enumerate(self._frames(statistics.get("region"))):
                    if begins[frame]:
                        context = CaseContext(spec, statistics)
                    file.write(context.describe(float(self.times[frame]), features, colour).data)
        self.rows = Rows(path, "f4", (2 * count, self.width + spec.extras))
        self.restarted_at = np.maximum.accumulate(np.arange(count) * restarts)

    def _frames(self, region: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each frame's features and its region's colour."""
        for case in self.cases:
            for part in chunks(np.arange(len(case))):
                features, colours = case.rows["features"][part], case.rows["colours"][part]
                cells = colours if region is None else case.rows["cells"][part]
                for i in range(len(part)):
                    yield features[i], locate(cells[i], colours[i], region)[1]

    def truth(self, target: str, windows: np.ndarray) -> np.ndarray:
        return self.targets[target][windows[:, -1] % len(self.times)]

    def frames_of(self, cases: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.case_of, cases))

    def pictures(self, window: np.ndarray) -> np.ndarray:
        window = window % len(self.times)
        case = self.case_of[window[0]]
        return self.cases[case].rows["picture"][window - self.starts[case]]


class Sampler:
    """Draw every class equally often, so that a rare one is learned and logits are likelihoods.

    Within a class, frames of its rarer activities are drawn more often too.
    """

    def __init__(self, corpus: Corpus, cases: Sequence[int]) -> None:
        self._corpus, frames = corpus, corpus.frames_of(cases)
        self.frames = len(frames)
        paths = corpus.targets.get("path", np.zeros(len(corpus.times), int)) + 1
        self._classes: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
        for name, targets in corpus.targets.items():
            members = [frames[targets[frames] == value] for value in np.unique(targets[frames]) if value >= 0]
            self._classes[name] = [(m, np.cumsum(np.bincount(paths[m])[paths[m]] ** -0.5)) for m in members]

    def classes(self, target: str) -> int:
        return len(self._classes.get(target, ()))

    def draw(self, target: str, count: int, random: np.random.Generator) -> np.ndarray:
        """Return windows of rows (count, frames) whose newest frame has `target` labelled."""
        corpus, classes = self._corpus, self._classes[target]
        chosen = (classes[index] for index in random.integers(len(classes), size=count))
        newest = [members[np.searchsorted(odds, random.random() * odds[-1])] for members, odds in chosen]
        windows, restarted = corpus.windows[newest], random.random(count) < _RESTARTED
        first = random.integers(windows.shape[1], size=count) * (random.random(count) < _CUT_SHORT)
        oldest = np.maximum(windows[np.arange(count), first], corpus.restarted_at[newest] * restarted)
        return np.maximum(windows, oldest[:, None]) + len(corpus.times) * restarted[:, None]
