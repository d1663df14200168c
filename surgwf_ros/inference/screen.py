"""Decide whether one bundle may answer a frame."""

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.frames.usability import Condition
from surgwf_ros.frames.view import View
from surgwf_ros.inference.domain import Domain
from surgwf_ros.inference.procedure import CaseDistance


class Screen:
    """The checks of one case: each view's colours, each frame's features, and those of the last minute."""

    def __init__(self, bundle: Bundle) -> None:
        manifest = bundle.manifest
        statistics = bundle.statistics
        self._palette = bundle.palette
        self._domain = Domain(statistics) if bundle.validated else None
        self._frame_threshold = manifest.domain_threshold or 0.0
        self._case = None
        if bundle.validated and "procedure_threshold" in statistics:
            self._case = CaseDistance(statistics)
            self._case_threshold = statistics["procedure_threshold"].item()
        self._training_data = f"the training data of {bundle.folder.name}"
        if manifest.training.simulated:
            self._training_data += ", which knows only the simulator"
        elif manifest.training.procedure:
            self._training_data += f", which knows only {manifest.training.procedure}"

    def refusal(
        self, time_s: float, view: View, features: np.ndarray, condition: Condition
    ) -> Workflow | None:
        """Return the answer to give in place of labels, if there is one."""
        if condition is Condition.NOT_RED and not self._palette.accepts(view.thumbnail):
            # Another bundle knows these colours.
            return Workflow(Status.UNUSABLE_VIEW, Condition.OUT_OF_BODY.value)
        # A frame that fails on its own is not counted, so that a spell of smoke does not outlast itself.
        if self._domain and not self._domain.distance(features) <= self._frame_threshold:
            reason = f"the view is unlike {self._training_data}"
        elif self._case and self._case.update(time_s, features) > self._case_threshold:
            reason = f"this may be another procedure: the recent video is unlike {self._training_data}"
        else:
            return None
        return Workflow(Status.OUT_OF_DOMAIN, f"{reason}; {condition.value}" if condition.value else reason)
