"""The pipeline: a frame and its time in, the state out. It joins the models to a running case."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np

from surgwf_ros.case.running import RunningCase
from surgwf_ros.case.state import Observation, State
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.view import Stereo
from surgwf_ros.inference.hindsight import Hindsight
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.options import Options


class Pipeline:
    """Call `load`, then `process` for each frame in order, or `process_all` for a whole recording.

    The node holds the same two parts, an observer and a running case, but on two threads.
    """

    def __init__(self, options: Options, *, offline: bool = False, models: Models | None = None) -> None:
        """Check the options and the bundles. `offline` makes `process_all` faster and `process` slower."""
        self.options = options
        self.models = models or Models(options, offline=offline)

    def load(self) -> Self:
        """Compile the networks, and start a case."""
        self.new_case()
        return self

    def new_case(self, case_id: str = "", *, stereo: Stereo | None = None, origin_s: float = 0.0) -> None:
        """Start again with no history. `origin_s` is the Unix time of the recording's start, if known."""
        self._observer = self.models.new_observer(stereo)
        self.hindsight = [Hindsight(bundle) for bundle in self.models.bundles]  # `process_all` fills these.
        self._case = RunningCase(
            self.options,
            case_id=case_id,
            watches_clamp=self.models.ontology.clamp is not None,
            stamp=lambda case_s: origin_s + case_s,
        )

    def process(self, rgb: np.ndarray, time_s: float) -> State:
        """Take the next (height, width, 3) uint8 RGB frame."""
        return self._take(self._observer.observe(rgb, time_s))

    def process_all(self, pictures: Iterable[tuple[float, np.ndarray | FrameError]]) -> Iterator[State]:
        """Take timed frames in order, encoding the next ones while the caller works on this state."""
        for time_s, features in self._observer.extractor.extract_all(pictures):
            observation = self._observer.recognise(features, time_s)
            for hindsight, logits in zip(self.hindsight, self._observer.logits, strict=True):
                hindsight.add(time_s, logits)
            yield self._take(observation)

    def _take(self, observation: Observation) -> State:
        self._case.observe(observation)
        return self._case.take_state()
