"""All cases' frames as the heads see them, and balanced draws of their windows."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from surgwf_ros.inference.bundle import Arrays
from surgwf_ros.inference.region import locate
from surgwf_ros.inference.window import CaseContext, window_indices
from surgwf_ros.networks.specs import HeadsSpec
from surgwf_ros.ontology import Ontology
from surgwf_ros.training.features import CaseFeatures, Rows
from surgwf_ros.training.targets import frame_targets

_CHUNK = 256
_CUT_SHORT = 0.15  # The share of drawn windows that start late, as they do after a gap in the video.


def chunks(indices: np.ndarray) -> Iterator[np.ndarray]:
    return (indices[start : start + _CHUNK] for start in range(0, len(indices), _CHUNK))


class Corpus:
    """Frames are numbered through all cases. Their rows go to the file `path`."""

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
        region = statistics.get("region")
        with path.open("wb") as file:
            for case in cases:
                context = CaseContext(spec, statistics)
                for part in chunks(np.arange(len(case))):
                    features, colours = case.rows["features"][part], case.rows["colours"][part]
                    cells = colours if region is None else case.rows["cells"][part]
                    for i, time_s in enumerate(case.times[part].tolist()):
                        file.write(
                            context.describe(
                                time_s, features[i], locate(cells[i], colours[i], region)[1]
                            ).data
                        )
        self.rows = Rows(path, "f4", (len(self.times), self.width + spec.extras))

    def frames_of(self, cases: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.case_of, cases))

    def pictures(self, window: np.ndarray) -> np.ndarray:
        case = self.case_of[window[0]]
        return self.cases[case].rows["picture"][window - self.starts[case]]


class Sampler:
    """Draw every class equally often, so that a rare one is learned and logits are likelihoods."""

    def __init__(self, corpus: Corpus, cases: Sequence[int]) -> None:
        self._windows, frames = corpus.windows, corpus.frames_of(cases)
        self.frames = len(frames)
        self._classes = {
            name: [frames[targets[frames] == value] for value in np.unique(targets[frames]) if value >= 0]
            for name, targets in corpus.targets.items()
        }

    def classes(self, target: str) -> int:
        return len(self._classes.get(target, ()))

    def draw(self, target: str, count: int, random: np.random.Generator) -> np.ndarray:
        """Return windows (count, frames) whose newest frame has `target` labelled."""
        classes = self._classes[target]
        newest = [
            classes[c][random.integers(len(classes[c]))] for c in random.integers(len(classes), size=count)
        ]
        windows = self._windows[newest]
        first = random.integers(windows.shape[1], size=count) * (random.random(count) < _CUT_SHORT)
        return np.maximum(windows, windows[np.arange(count), first][:, None])
