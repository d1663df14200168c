"""The pipeline: a frame and its time in, the state out. Every interface of the package calls it."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.usability import Condition
from surgwf_ros.frames.view import Box, Stereo, View
from surgwf_ros.inference.features import FeatureExtractor, FrameFeatures
from surgwf_ros.inference.recogniser import Recogniser
from surgwf_ros.ontology import merge
from surgwf_ros.pringle.alerts import Alert
from surgwf_ros.pringle.evidence import Evidence
from surgwf_ros.pringle.limits import Limits
from surgwf_ros.pringle.monitor import PringleMonitor, PringleState
from surgwf_ros.runtimes.backends import Backend, Precision, encoder_key
from surgwf_ros.runtimes.encoding import FrameEncoder, Runner

Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Options(Limits):
    """How the pipeline runs. These are the node's parameters of the same names."""

    model: str = ""
    device: str = "auto"
    precision: Annotated[Precision, Lower] = "auto"
    rate_hz: float = Field(5.0, gt=0, le=120)
    stereo: Annotated[Stereo, Lower] = "none"
    region_box: Box | None = None

    @field_validator("region_box", mode="before")
    @classmethod
    def _box(cls, value: Any) -> Any:
        if not value:
            return None
        box = [float(part) for part in (value.split(",") if isinstance(value, str) else value)]
        if len(box) != 4 or not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
            raise ValueError("give x1, y1, x2, y2 as fractions of the frame")
        return box


@dataclass(frozen=True)
class Observation:
    """What was recognised in one frame."""

    time_s: float
    workflow: Workflow
    evidence: Evidence | None = None
    view: View | None = None  # Only if it is known to be inside the body, and so safe to show.
    stage_s: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class State:
    observation: Observation
    pringle: PringleState
    alerts: list[Alert]  # Those that changed.


class Pipeline:
    """Call `process` for each frame, in order. The node calls its two halves on two sides of a lock."""

    def __init__(self, options: Options, *, offline: bool = False) -> None:
        """Check the options and the bundles. This is quick, and `load` does the rest.

        `offline` shares the cores out for `eye.watch`, which makes a single `process` slower.
        """
        self.options = options
        self.bundles = [load_bundle(name.strip()) for name in options.model.strip(", ").split(",")]
        self.backend = Backend.choose(options.device, options.precision, offline=offline)
        levels = Counter(level for bundle in self.bundles for level in bundle.manifest.ontology.levels)
        if twice := [level for level, count in levels.items() if count > 1]:
            raise InputError(f"model: more than one of {options.model} answers the {twice[0]}; keep one")
        self.ontology = merge((bundle.manifest.ontology.model_dump() for bundle in self.bundles), "model")
        self.model_id = ",".join(bundle.id for bundle in self.bundles)
        self.validated = all(bundle.validated for bundle in self.bundles)
        self.monitor = PringleMonitor(options)
        self.recognisers: list[Recogniser] = []
        self._keys = [encoder_key(b.manifest.encoder, b.manifest.encoder_sha256) for b in self.bundles]
        self.encoders: dict[str, FrameEncoder] = {}
        self._heads: list[Runner] = []

    def load(self) -> "Pipeline":
        """Compile the networks, once, and start with no history."""
        if not self._heads:
            owners = dict(zip(self._keys, self.bundles, strict=True))
            self.encoders = {key: self.backend.bundle_encoder(bundle) for key, bundle in owners.items()}
            self._heads = [self.backend.bundle_heads(bundle) for bundle in self.bundles]
        self.forget()
        return self

    def forget(self) -> None:
        """Drop all that the recognisers remember."""
        self.eye = FeatureExtractor(self.encoders, self.options.stereo)
        self.recognisers = [
            Recogniser(bundle, heads, rate_hz=self.options.rate_hz, region_box=self.options.region_box)
            for bundle, heads in zip(self.bundles, self._heads, strict=True)
        ]

    def new_case(self, *, stereo: Stereo | None = None) -> None:
        self.options = self.options.model_copy(update={"stereo": stereo or self.options.stereo})
        self.forget()
        self.monitor = PringleMonitor(self.options)

    def process(self, rgb: np.ndarray, time_s: float) -> State:
        return self.commit(self.recognise(rgb, time_s))

    def recognise(self, rgb: np.ndarray, time_s: float) -> Observation:
        """Look at one (height, width, 3) uint8 frame."""
        return self.interpret(self.eye.see(rgb, time_s), time_s)

    def interpret(self, sight: FrameFeatures | FrameError, time_s: float) -> Observation:
        """Recognise the next thing that `eye` has seen."""
        if isinstance(sight, FrameError):
            return Observation(time_s, Workflow(Status.UNUSABLE_VIEW, str(sight)))
        view, condition, frames, stages = sight
        if not condition.usable:
            return Observation(time_s, Workflow(Status.UNUSABLE_VIEW, condition.value))
        started_s = time.perf_counter()
        answers = [
            recogniser.step(time_s, view, frames[key], condition)
            for key, recogniser in zip(self._keys, self.recognisers, strict=True)
        ]
        workflow = _join([workflow for workflow, _ in answers])
        evidence = next((evidence for _, evidence in answers if evidence), None)
        # Colour cannot vouch for a grey view, so only a fitted domain check does.
        inside = condition is Condition.GOOD or (self.validated and workflow.status is Status.OK)
        stages = stages | {"heads": time.perf_counter() - started_s}
        return Observation(time_s, workflow, evidence, view if inside else None, stages)

    def commit(self, observation: Observation) -> State:
        """Give an observation to the clamp clock."""
        monitor = self.monitor
        gap_s = observation.time_s - monitor.case.now_s
        if gap_s > 1.5:  # Offline there is no timer, yet an alert that falls due in a gap must be on time.
            for now_s in np.linspace(monitor.case.now_s, observation.time_s, min(int(gap_s) + 2, 3600))[1:-1]:
                monitor.tick(float(now_s))
        if self.ontology.clamp:
            monitor.observe(observation.time_s, observation.evidence, observation.workflow.reason)
        else:
            monitor.tick(observation.time_s)
        return State(observation, monitor.state(), monitor.take_changes())


def _join(answers: list[Workflow]) -> Workflow:
    """Join the bundles' answers. Each blanks only its own labels, but any can spoil the status."""
    if len(answers) == 1:
        return answers[0]
    return Workflow(
        max(answer.status for answer in answers),
        "; ".join(answer.reason for answer in answers if answer.reason),
        {level: label for answer in answers for level, label in answer.labels.items()},
        max(answer.triplet for answer in answers),
        max(answer.effective for answer in answers),
    )
