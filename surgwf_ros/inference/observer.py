"""From one case's frames to observations."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.frames.usability import Condition
from surgwf_ros.inference.features import FeatureExtractor, FrameFeatures
from surgwf_ros.inference.forecast import choose_forecast
from surgwf_ros.inference.recogniser import Recogniser


class Observer:
    """The recognisers of one case, with their history. `encoder_keys` names each one's encoder."""

    def __init__(
        self,
        extractor: FeatureExtractor,
        recognisers: Sequence[Recogniser],
        encoder_keys: Sequence[str],
        *,
        validated: bool,
        procedure: str,
    ) -> None:
        self.extractor = extractor
        self.recognisers = recognisers
        self._encoder_keys = encoder_keys
        self._validated = validated
        self._procedure = procedure
        # Each recogniser's logits for the last frame, if it answered. They are valid until the next frame.
        self.logits: list[Mapping[str, np.ndarray] | None] = []

    def observe(self, rgb: np.ndarray, time_s: float) -> Observation:
        """Recognise the next (height, width, 3) uint8 frame."""
        return self.recognise(self.extractor.extract(rgb, time_s), time_s)

    def recognise(self, features: FrameFeatures | FrameError, time_s: float) -> Observation:
        """Recognise the next frame from what `extractor` made of it."""
        observation = self._recognise(features, time_s)
        return replace(observation, procedure=self._procedure) if self._procedure else observation

    def _recognise(self, features: FrameFeatures | FrameError, time_s: float) -> Observation:
        self.logits = [None] * len(self.recognisers)
        if isinstance(features, FrameError):
            return Observation(time_s, Workflow(Status.UNUSABLE_VIEW, str(features)))
        condition = features.condition
        if not condition.usable:
            return Observation(time_s, Workflow(Status.UNUSABLE_VIEW, condition.value))
        started_s = time.perf_counter()
        answers = [
            recogniser.step(time_s, features.view, features.frames[key], condition)
            for key, recogniser in zip(self._encoder_keys, self.recognisers, strict=True)
        ]
        for index, (answer, _) in enumerate(answers):
            if answer.status is Status.OK:
                self.logits[index] = self.recognisers[index].logits
        workflow = _join([workflow for workflow, _ in answers])
        evidence = next((evidence for _, evidence in answers if evidence), None)
        stage_s = features.stage_s | {"heads": time.perf_counter() - started_s}
        return Observation(
            time_s,
            workflow,
            evidence,
            features.view if self._may_show(condition, workflow) else None,
            stage_s,
        )

    def _may_show(self, condition: Condition, workflow: Workflow) -> bool:
        """Say if the view is known not to be of the theatre. Where red cannot vouch for it, a domain check must."""
        if condition is Condition.GOOD:
            return True
        if condition is Condition.NOT_RED and not all(one.palette.is_usual for one in self.recognisers):
            return False
        return self._validated and workflow.status is Status.OK


def _join(answers: list[Workflow]) -> Workflow:
    """Join the bundles' answers. Each blanks only its own labels, but any can spoil the status."""
    if len(answers) == 1:
        return answers[0]
    return Workflow(
        status=max(answer.status for answer in answers),
        reason="; ".join(answer.reason for answer in answers if answer.reason),
        labels={level: label for answer in answers for level, label in answer.labels.items()},
        in_view={kind: found for answer in answers for kind, found in answer.in_view.items()},
        # At most one bundle answers these two, and unknown is the least value.
        triplet=max(answer.triplet for answer in answers),
        effective=max(answer.effective for answer in answers),
        forecast=choose_forecast(answer.forecast for answer in answers),
    )
