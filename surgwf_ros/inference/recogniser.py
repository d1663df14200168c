"""One bundle at work on one case."""

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.frames.usability import Condition
from surgwf_ros.frames.view import Box, View
from surgwf_ros.inference.decoder import Decoder
from surgwf_ros.inference.domain import Domain
from surgwf_ros.inference.two_rate import TwoRateHistory
from surgwf_ros.inference.window import GridHistory
from surgwf_ros.pringle.evidence import Evidence, Region, RegionSource
from surgwf_ros.runtimes.encoding import Encoded, Runner


class Recogniser:
    def __init__(self, bundle: Bundle, heads: Runner, *, rate_hz: float, region_box: Box | None) -> None:
        self.manifest = manifest = bundle.manifest
        self._heads, self._region_box = heads, region_box
        self._spacing_s = max(1 / rate_hz, manifest.heads.stride_s)
        self._domain = Domain(bundle.statistics) if bundle.validated else None
        self._history = (
            TwoRateHistory() if manifest.heads.released else GridHistory(manifest.heads, bundle.statistics)
        )
        self._decoder = Decoder(manifest, bundle.statistics)
        self._source = RegionSource.LEARNED if "region" in bundle.statistics else RegionSource.FIXED
        self._unfamiliar = f"the view is unlike the training data of {bundle.folder.name}" + (
            ", which knows only the simulator" if manifest.training.simulated else ""
        )
        self._handled_s: float | None = None  # Since when the network has seen the clamp being handled.
        self.logits: dict[str, np.ndarray] = {}  # Of the last frame that was in domain.

    def step(
        self, time_s: float, view: View, frame: Encoded, condition: Condition
    ) -> tuple[Workflow, Evidence | None]:
        """Recognise a usable frame. One that is out of domain leaves no trace."""
        manifest = self.manifest
        if self._domain and not self._domain.distance(frame.features) <= (manifest.domain_threshold or 0):
            return Workflow(
                Status.OUT_OF_DOMAIN, "; ".join(filter(None, (self._unfamiliar, condition.value)))
            ), None
        window, box, colour = self._history.push(
            time_s, frame, self._region_box and view.from_source(self._region_box)
        )
        outputs = self._heads(window[None, :, : manifest.features], window[None, :, manifest.features :])
        self.logits = {name: output[0] for name, output in zip(manifest.heads.outputs, outputs, strict=True)}
        if not all(np.isfinite(logits).all() for logits in self.logits.values()):
            raise FloatingPointError("the network's output is not finite")
        workflow = self._decoder.update(time_s, self.logits)
        phase = workflow.label("phase")
        self._history.note(phase.id)
        if manifest.ontology.clamp is None:
            return workflow, None
        if int(self.logits["phase"].argmax()) not in manifest.ontology.manoeuvres:
            self._handled_s = None
        elif self._handled_s is None:
            self._handled_s = time_s
        grey = condition is Condition.GREY
        untaught = "" if manifest.blocking else "the model has not seen both good and failed clamps"
        return workflow, Evidence(
            role=manifest.ontology.roles.get(phase.id),
            confidence=phase.confidence,
            ineffective=None if grey else self._decoder.ineffective(phase.id, self.logits["blocking"]),
            no_verdict=untaught or condition.value,
            settle_s=manifest.blocking.settle_s if manifest.blocking else 0.0,
            region=None if grey else Region(self._source, view.to_source(box), tuple(colour.tolist())),
            lag_s=0.0 if self._handled_s is None else time_s - self._handled_s,
            spacing_s=self._spacing_s,
        )
